//! Sorting, in code that a program holds once.
//!
//! The standard library compiles a sort of some 10 kB for each type and each closure, and the crates that users
//! link sort in dozens of places. These functions sort positions instead, through a comparison that is not generic.

use std::cmp::Ordering;

/// Stable sorts for slices that are no part of a hot path.
pub trait Arrange<T> {
    /// As `sort_by`.
    fn arrange_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering);

    /// As `sort_by_key`.
    fn arrange_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        self.arrange_by(|first, second| key(first).cmp(&key(second)));
    }

    /// As `sort_by_cached_key`.
    fn arrange_by_cached_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K);

    /// As `sort`.
    fn arrange(&mut self)
    where
        T: Ord,
    {
        self.arrange_by(T::cmp);
    }
}

impl<T> Arrange<T> for [T] {
    fn arrange_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        let mut order =
            order_of(self.len(), &mut |first, second| compare(&self[first], &self[second]));
        permute(&mut order, &mut |first, second| self.swap(first, second));
    }

    fn arrange_by_cached_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        let keys: Vec<K> = self.iter().map(key).collect();
        let mut order = order_of(self.len(), &mut |first, second| keys[first].cmp(&keys[second]));
        permute(&mut order, &mut |first, second| self.swap(first, second));
    }
}

/// The positions below `len`, in ascending order of their items.
#[inline(never)]
pub(crate) fn order_of(
    len: usize,
    compare: &mut dyn FnMut(usize, usize) -> Ordering,
) -> Vec<usize> {
    let mut order: Vec<usize> = (0..len).collect();
    order.sort_by(|&first, &second| compare(first, second));
    order
}

/// Brings the item at `order[at]` to `at`, for each position. That leaves `order` counting up from zero.
#[inline(never)]
pub(crate) fn permute(order: &mut [usize], swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..order.len() {
        let mut at = start;
        while order[at] != start {
            let from = std::mem::replace(&mut order[at], at);
            swap(at, from);
            at = from;
        }
        order[at] = at;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_that_of_a_stable_sort() {
        for mut rng in (0..200).map(fastrand::Rng::with_seed) {
            let items: Vec<_> = (0..rng.usize(..60)).map(|at| (rng.u8(..10), at)).collect();
            let [mut expected, mut plain, mut cached] = [(); 3].map(|()| items.clone());
            expected.sort_by_key(|item| item.0);
            plain.arrange_by_key(|item| item.0);
            cached.arrange_by_cached_key(|item| item.0);
            assert_eq!([plain, cached], [expected.clone(), expected]);
        }
    }
}
