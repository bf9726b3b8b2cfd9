//! The table in which each bridge finds what it has made of another tool's name. It is no stable interface.
//!
//! A look-up comes with every call, on any thread, so it takes no lock. Entries are never moved or removed, so an
//! entry's *place* can serve as a handle that the other tool keeps.

#![forbid(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// It has `N` places, which is a power of two, and fills half of them.
pub struct Table<T, const N: usize> {
    places: [OnceLock<(u64, T)>; N],
    count: AtomicUsize,
}

impl<T, const N: usize> Table<T, N> {
    /// An empty one, for a `static`.
    #[allow(clippy::new_without_default, reason = "it is too large for a stack")]
    pub const fn new() -> Self {
        Self { places: [const { OnceLock::new() }; N], count: AtomicUsize::new(0) }
    }

    #[inline(always)]
    fn first_place(key: u64) -> usize {
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - N.ilog2())) as usize
    }

    /// How many entries it has.
    pub fn count(&self) -> usize {
        self.count.load(Relaxed)
    }

    /// The entry at a place, which may be any number.
    #[inline(always)]
    pub fn at(&self, place: usize) -> Option<&T> {
        self.places.get(place)?.get().map(|(_, entry)| entry)
    }

    /// The entry with `key` that `is_it`, and its place. A key is an address, or the hash of a name.
    #[inline(always)]
    pub fn find(&self, key: u64, is_it: impl Fn(&T) -> bool) -> Option<(usize, &T)> {
        let mut place = Self::first_place(key);
        loop {
            match self.places[place].get()? {
                (own, entry) if *own == key && is_it(entry) => return Some((place, entry)),
                _ => place = (place + 1) % N,
            }
        }
    }

    /// Adds an entry, unless the table is full. If two threads add the same at once, each gets a place.
    pub fn add(&self, key: u64, entry: T) -> Option<(usize, &T)> {
        self.count
            .fetch_update(Relaxed, Relaxed, |count| (count < N / 2).then_some(count + 1))
            .ok()?;
        let (mut place, mut entry) = (Self::first_place(key), (key, entry));
        while let Err(back) = self.places[place].set(entry) {
            (place, entry) = ((place + 1) % N, back);
        }
        Some((place, self.at(place)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_with_one_key_stay_apart_until_half_the_places_are_taken() {
        let table = Table::<u32, 16>::new();
        let places: Vec<_> =
            (0..9).map(|entry| table.add(7, entry).map(|(place, _)| place)).collect();
        assert_eq!((places[8], table.count(), table.at(usize::MAX)), (None, 8, None));
        for (entry, place) in (0..).zip(places) {
            assert_eq!(table.find(7, |&own| own == entry).map(|(place, _)| place), place);
        }
    }
}
