//! A node's table from keys to the nodes that they lead to.
//!
//! It is open-addressed, and indexed by the low bits of the state's id. The hot path looks only at a
//! key's first slot, so the table grows until no two states share one, within a bound.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::{self, NonNull};

use super::node::Node;
use crate::key::{Key, STATE_SHIFT};

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Entry {
    key: Key,
    /// `None` just where the key is that of `VACANT`.
    node: Option<NonNull<Node>>,
}

const _: () = assert!(size_of::<Entry>() == 1 << STATE_SHIFT);

/// A table has at most this many slots for each key. Two states then share one about once in as many.
const MAX_SLOTS_EACH: usize = 64;

/// No real key has all bits set.
const VACANT: Entry = Entry { key: Key(u64::MAX), node: None };
/// The table of every node that has no children. It is never written to.
const EMPTY: NonNull<Entry> = NonNull::new(ptr::from_ref(&VACANT).cast_mut()).unwrap();

/// For the owning thread alone.
pub(super) struct Children {
    /// A boxed slice of a power of two of entries, or `EMPTY` while `len` is zero.
    table: Cell<NonNull<Entry>>,
    /// The offset in bytes of the last entry.
    mask: Cell<u32>,
    len: Cell<u32>,
}

impl Children {
    pub(super) const fn new() -> Self {
        Self { table: Cell::new(EMPTY), mask: Cell::new(0), len: Cell::new(0) }
    }

    /// The node of `key`, if that is in its first slot.
    #[inline(always)]
    pub(super) fn first(&self, key: Key) -> Option<&Node> {
        // SAFETY: the mask keeps the offset on an entry of the table, and an entry that has a real
        // key has a node. That is in the same cache as the one that `self` is borrowed from.
        unsafe {
            let entry = self.table.get().byte_add((key.0 as u32 & self.mask.get()) as usize).read();
            (entry.key == key).then(|| entry.node.unwrap_unchecked().as_ref())
        }
    }

    /// The node of `key`, wherever it is. It allocates nothing.
    #[inline]
    pub(super) fn find(&self, key: Key) -> Option<&Node> {
        let entries = self.entries();
        let (first, found) = slots(entries, key)?;
        let node = entries[found].get().node?;
        // A state's key changes with the budget, and then the new one is to be found first.
        if entries[first].get().key.place() == key.place() {
            entries[first].swap(&entries[found]);
        }
        // SAFETY: as in `first`.
        Some(unsafe { node.as_ref() })
    }

    /// Adds a key that is not here yet.
    pub(super) fn insert(&self, key: Key, node: &Node) {
        let (len, size) = (self.len.get() as usize + 1, self.entries().len());
        let rival = slots(self.entries(), key)
            .map(|(first, _)| self.entries()[first].get())
            .filter(|entry| entry.node.is_some());
        // The size at which the two get different slots.
        let apart =
            rival.map_or(0, |rival| 2_u64 << (rival.key.place() ^ key.place()).trailing_zeros());
        let apart = usize::try_from(apart).ok().filter(|&apart| apart <= MAX_SLOTS_EACH * len);
        let wanted = (2 * len).next_power_of_two().max(apart.unwrap_or(0));
        if size < wanted {
            let old: Vec<Entry> =
                self.entries().iter().map(Cell::get).filter(|entry| entry.node.is_some()).collect();
            self.clear();
            self.mask.set(((wanted - 1) << STATE_SHIFT) as u32);
            self.table
                .set(NonNull::from(Box::leak(vec![VACANT; wanted].into_boxed_slice())).cast());
            self.len.set(len as u32);
            old.into_iter().for_each(|entry| self.put(entry));
        }
        self.len.set(len as u32);
        self.put(Entry { key, node: Some(node.into()) });
    }

    /// Puts a key in its first slot. Whatever was there moves on, and is still found.
    fn put(&self, entry: Entry) {
        let entries = self.entries();
        if let Some((first, free)) = slots(entries, entry.key) {
            entries[free].set(entry);
            entries[first].swap(&entries[free]);
        }
    }

    pub(super) fn clear(&self) {
        let table = ptr::slice_from_raw_parts_mut(self.table.get().as_ptr(), self.entries().len());
        if self.len.take() > 0 {
            // SAFETY: `insert` leaked this box, and no borrow of its entries outlives a method.
            drop(unsafe { Box::from_raw(table) });
        }
        self.table.set(EMPTY);
        self.mask.set(0);
    }

    fn entries(&self) -> &[Cell<Entry>] {
        let size = if self.len.get() == 0 { 0 } else { (self.mask.get() >> STATE_SHIFT) + 1 };
        // SAFETY: the table has that many entries, and a `Cell` has the layout of its content.
        unsafe { std::slice::from_raw_parts(self.table.get().cast().as_ptr(), size as usize) }
    }
}

/// The first slot of `key`, and the one that holds it or else is vacant. `None` if there are no slots.
#[inline(always)]
fn slots(entries: &[Cell<Entry>], key: Key) -> Option<(usize, usize)> {
    let last = entries.len().checked_sub(1)?;
    let first = (key.0 >> STATE_SHIFT) as usize & last;
    // At most half of the slots are in use, so this ends.
    let mut at = first;
    while ![key, VACANT.key].contains(&entries[at & last].get().key) {
        at += 1;
    }
    Some((first, at & last))
}

impl Drop for Children {
    fn drop(&mut self) {
        self.clear();
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use timed_state_profile::StateId;

    use super::super::node::{OwnedNode, Timing};
    use super::*;
    use crate::key::Extent;
    use crate::times::PathIndex;

    fn table(keys: &[Key]) -> (Children, Vec<OwnedNode>) {
        let node = |&key| OwnedNode::new(key, Timing::Exact, PathIndex::ROOT, None);
        let (children, nodes) = (Children::new(), keys.iter().map(node).collect::<Vec<_>>());
        nodes.iter().for_each(|node| children.insert(node.key, node));
        (children, nodes)
    }

    #[test]
    fn every_key_is_found_and_the_table_stays_small() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let stride = 1 << rng.u32(..20);
            let mut keys: Vec<_> = (0..rng.u32(1..200))
                .map(|_| Key::of(StateId(rng.u32(..100) * stride)).sampled(rng.bool()))
                .collect();
            keys.sort_by_key(|key| key.0);
            keys.dedup();
            rng.shuffle(&mut keys);
            let (children, nodes) = table(&keys);
            for node in &nodes {
                assert!(children.first(node.key).is_none_or(|found| ptr::eq(found, &**node)));
                assert!(children.find(node.key).is_some_and(|found| ptr::eq(found, &**node)));
                assert!(children.find(node.key.within(Extent::Span)).is_none());
            }
            assert!(children.entries().len() <= MAX_SLOTS_EACH * keys.len());
        }
    }

    #[test]
    fn siblings_with_neighbouring_ids_are_all_on_the_hot_path() {
        let keys: Vec<_> = (0..128).map(|id| Key::of(StateId(1000 + 3 * id))).collect();
        let (children, nodes) = table(&keys);
        assert!(
            nodes
                .iter()
                .all(|node| children.first(node.key).is_some_and(|found| ptr::eq(found, &**node)))
        );
    }
}
