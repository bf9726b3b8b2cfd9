//! A map that is ordered by its keys, and compiles to little code.
//!
//! A `BTreeMap` takes some 15 kB for each pair of types, and a profile has two dozen of those.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::ops::Index;
use std::{fmt, slice, vec};

use crate::sorting::{order_of, permute};

/// Its methods are those of a `BTreeMap`. A new key moves a word for each greater one, which is quick up to some
/// 100,000 keys. Collecting an iterator takes one sort, for any number.
#[derive(Clone)]
pub struct SortedMap<K, V> {
    /// In any order.
    entries: Vec<(K, V)>,
    /// The positions of the entries, by ascending key.
    order: Vec<usize>,
}

/// The place in `order` of the entry for which `compare` gives `Equal`, or else where that belongs.
#[inline(never)]
fn search(order: &[usize], compare: &dyn Fn(usize) -> Ordering) -> Result<usize, usize> {
    order.binary_search_by(|&at| compare(at))
}

#[inline(never)]
fn insert(order: &mut Vec<usize>, place: usize) {
    order.insert(place, order.len());
}

/// The positions below `len` in ascending order, and the number of distinct keys. Of equal keys, all but the last go
/// to the end.
#[inline(never)]
fn order_with_repeats_last(
    len: usize,
    compare: &dyn Fn(usize, usize) -> Ordering,
) -> (Vec<usize>, usize) {
    let (mut order, mut distinct) = (order_of(len, &mut |first, second| compare(first, second)), 0);
    for at in 0..len {
        if at + 1 == len || compare(order[at], order[at + 1]).is_ne() {
            order.swap(distinct, at);
            distinct += 1;
        }
    }
    (order, distinct)
}

/// The place of a key in a [`SortedMap`].
pub struct Entry<'a, K, V> {
    map: &'a mut SortedMap<K, V>,
    key: K,
}

/// The entries of a [`SortedMap`], by ascending key.
pub struct Iter<'a, K, V> {
    entries: &'a [(K, V)],
    order: slice::Iter<'a, usize>,
}

#[allow(missing_docs, reason = "they are those of a `BTreeMap`")]
impl<K, V> SortedMap<K, V> {
    #[must_use]
    pub const fn new() -> Self {
        Self { entries: Vec::new(), order: Vec::new() }
    }

    #[must_use]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> Iter<'_, K, V> {
        Iter { entries: &self.entries, order: self.order.iter() }
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&K, &mut V)> {
        self.sorted().iter_mut().map(|(key, value)| (&*key, value))
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &K> + Clone {
        self.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl Iterator<Item = &V> + Clone {
        self.iter().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.sorted().iter_mut().map(|(_, value)| value)
    }

    pub fn into_values(self) -> impl Iterator<Item = V> {
        self.into_iter().map(|(_, value)| value)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        self.sorted().retain_mut(|(key, value)| keep(key, value));
        self.order.truncate(self.entries.len());
    }

    pub fn clear(&mut self) {
        *self = Self::new();
    }

    pub fn pop_last(&mut self) -> Option<(K, V)> {
        let last = self.sorted().pop();
        self.order.pop();
        last
    }

    /// Puts the entries themselves in order.
    #[inline(never)]
    fn sorted(&mut self) -> &mut Vec<(K, V)> {
        permute(&mut self.order, &mut |first, second| self.entries.swap(first, second));
        &mut self.entries
    }

    fn search<Q: Ord + ?Sized>(&self, key: &Q) -> Result<usize, usize>
    where
        K: Borrow<Q>,
    {
        search(&self.order, &|at| self.entries[at].0.borrow().cmp(key))
    }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        Some(&self.entries[self.order[self.search(key).ok()?]].1)
    }

    pub fn get_mut<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        let at = self.order[self.search(key).ok()?];
        Some(&mut self.entries[at].1)
    }

    pub fn contains_key<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.search(key).is_ok()
    }
}

#[allow(missing_docs, reason = "they are those of a `BTreeMap`")]
impl<K: Ord, V> SortedMap<K, V> {
    pub fn entry(&mut self, key: K) -> Entry<'_, K, V> {
        Entry { map: self, key }
    }

    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        let mut value = Some(value);
        let place = self.entry(key).or_insert_with(|| value.take().expect("it is taken once"));
        value.map(|value| std::mem::replace(place, value))
    }

    /// Lets `change` put any entries in any order. Of equal keys, the last stands.
    pub(crate) fn change_entries<R>(&mut self, change: impl FnOnce(&mut Vec<(K, V)>) -> R) -> R {
        let result = change(&mut self.entries);
        let compare =
            |first: usize, second: usize| self.entries[first].0.cmp(&self.entries[second].0);
        let (order, distinct) = order_with_repeats_last(self.entries.len(), &compare);
        self.order = order;
        self.sorted().truncate(distinct);
        self.order.truncate(distinct);
        result
    }

    /// The entries whose keys are `first` or greater.
    pub fn iter_from(&self, first: &K) -> Iter<'_, K, V> {
        let (Ok(from) | Err(from)) = self.search(first);
        Iter { entries: &self.entries, order: self.order[from..].iter() }
    }
}

#[allow(missing_docs, reason = "they are those of a `BTreeMap`")]
impl<'a, K: Ord, V> Entry<'a, K, V> {
    pub fn or_insert_with(self, make: impl FnOnce() -> V) -> &'a mut V {
        let Self { map, key } = self;
        let found = map.search(&key);
        let (Ok(place) | Err(place)) = found;
        if found.is_err() {
            map.entries.push((key, make()));
            insert(&mut map.order, place);
        }
        &mut map.entries[map.order[place]].1
    }

    pub fn or_default(self) -> &'a mut V
    where
        V: Default,
    {
        self.or_insert_with(V::default)
    }
}

/// Of equal keys, the last stands.
impl<K: Ord, V> From<Vec<(K, V)>> for SortedMap<K, V> {
    fn from(entries: Vec<(K, V)>) -> Self {
        let mut map = Self::new();
        map.change_entries(|empty| *empty = entries);
        map
    }
}

impl<K: Ord, V, const N: usize> From<[(K, V); N]> for SortedMap<K, V> {
    fn from(entries: [(K, V); N]) -> Self {
        Vec::from(entries).into()
    }
}

impl<K: Ord, V> FromIterator<(K, V)> for SortedMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Vec::from_iter(entries).into()
    }
}

impl<K: Ord, V> Extend<(K, V)> for SortedMap<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<K, V> IntoIterator for SortedMap<K, V> {
    type Item = (K, V);
    type IntoIter = vec::IntoIter<(K, V)>;

    fn into_iter(mut self) -> Self::IntoIter {
        std::mem::take(self.sorted()).into_iter()
    }
}

impl<'a, K, V> IntoIterator for &'a SortedMap<K, V> {
    type Item = (&'a K, &'a V);
    type IntoIter = Iter<'a, K, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, K, V> Iterator for Iter<'a, K, V> {
    type Item = (&'a K, &'a V);

    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = &self.entries[*self.order.next()?];
        Some((key, value))
    }
}

impl<K, V> DoubleEndedIterator for Iter<'_, K, V> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let (key, value) = &self.entries[*self.order.next_back()?];
        Some((key, value))
    }
}

impl<K, V> Clone for Iter<'_, K, V> {
    fn clone(&self) -> Self {
        Self { entries: self.entries, order: self.order.clone() }
    }
}

impl<K: Borrow<Q>, Q: Ord + ?Sized, V> Index<&Q> for SortedMap<K, V> {
    type Output = V;

    fn index(&self, key: &Q) -> &V {
        self.get(key).expect("the map has the key")
    }
}

impl<K, V> Default for SortedMap<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: PartialEq, V: PartialEq> PartialEq for SortedMap<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other)
    }
}

impl<K: Eq, V: Eq> Eq for SortedMap<K, V> {}

impl<K: fmt::Debug, V: fmt::Debug> fmt::Debug for SortedMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_does_what_a_b_tree_does() {
        for mut rng in (0..200).map(fastrand::Rng::with_seed) {
            let start: Vec<_> = (0..rng.u32(..20)).map(|value| (rng.u8(..30), value)).collect();
            let (mut ours, mut tree) = (SortedMap::from(start.clone()), BTreeMap::from_iter(start));
            for value in 0..50 {
                let key = rng.u8(..30);
                match rng.u8(..8) {
                    0 => {
                        ours.retain(|own, _| own % 7 != key % 7);
                        tree.retain(|own, _| own % 7 != key % 7);
                    }
                    1..4 => assert_eq!(ours.insert(key, value), tree.insert(key, value)),
                    _ => assert_eq!(ours.entry(key).or_default(), tree.entry(key).or_default()),
                }
                assert!(ours.iter().eq(&tree) && ours.iter_from(&key).eq(tree.range(key..)));
                assert_eq!(ours.get(&(key / 2)), tree.get(&(key / 2)));
            }
            assert!(ours.into_iter().eq(tree));
        }
    }
}
