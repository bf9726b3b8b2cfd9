//! A quick hash of a few integers. A deep recursion can make a new node for every tenth call, and the
//! standard library's hash would then take much of the time.

use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher};

pub type Map<K, V> = std::collections::HashMap<K, V, BuildHasherDefault<Mix>>;
pub(crate) type Set<T> = std::collections::HashSet<T, BuildHasherDefault<Mix>>;

/// Good enough in all 64 bits to stand for the value.
pub fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<Mix>::new().hash_one(value)
}

#[derive(Default)]
pub struct Mix(u64);

impl Hasher for Mix {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(8) {
            let word = chunk.iter().rev().fold(0, |word, &byte| (word << 8) | u64::from(byte));
            // Each step can be undone, so values that differ in just one word never collide.
            let mixed = (self.0 ^ word).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let mixed = (mixed ^ (mixed >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
            self.0 = mixed ^ (mixed >> 32);
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
