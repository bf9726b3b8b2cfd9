//! Which states had allocated the memory that was in use at the heap's peak.
//!
//! A header on each block would change the program's use of memory, and a table of all blocks would
//! cost more than allocating them. So the table lists every block of [`SPACING`] bytes or more, and a
//! smaller one with a chance that is its size over that. Such a sample stands for `SPACING` bytes. The
//! choice depends only on the address and the size, so that freeing an unlisted block needs no look-up.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use timed_state_profile::{SortedMap, StateId};

const SPACING: u64 = 1 << 16;
/// A smaller heap has too few samples to name an owner.
const LEAST_PEAK: u64 = 8 * SPACING;

/// The state that allocated a block, if any did.
pub(crate) type Owner = Option<StateId>;

#[derive(Clone, Copy, Default)]
struct Holding {
    now: u64,
    /// The bytes held at the peak with the number `peak`. If there has been a later peak, `now` is
    /// the figure for that one.
    at_peak: u64,
    peak: u64,
}

/// A new peak only increments `peaks`, so it costs the same for any number of owners. An owner's
/// bytes at that peak are saved just before they next change.
///
/// What changes `blocks` is `#[inline]`, so that only a program with a `TimedAlloc` compiles it.
struct Table {
    blocks: BTreeMap<usize, (Owner, u64)>,
    owners: SortedMap<Owner, Holding>,
    in_use: u64,
    highest: u64,
    peaks: u64,
}

static TABLE: Mutex<Table> = Mutex::new(Table::new());
static ABANDONED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The table's own allocations must not come back into its lock.
    static IN_TABLE: Cell<bool> = const { Cell::new(false) };
}

impl Table {
    const fn new() -> Self {
        Self { blocks: BTreeMap::new(), owners: SortedMap::new(), in_use: 0, highest: 0, peaks: 0 }
    }

    fn holding(&mut self, owner: Owner) -> &mut Holding {
        let holding = self.owners.entry(owner).or_default();
        if holding.peak != self.peaks {
            (holding.at_peak, holding.peak) = (holding.now, self.peaks);
        }
        holding
    }

    #[inline]
    fn insert(&mut self, address: usize, size: usize, owner: Owner) {
        self.remove(address);
        let weight = SPACING.max(size as u64);
        self.blocks.insert(address, (owner, weight));
        self.holding(owner).now += weight;
        self.in_use += weight;
        if self.in_use > self.highest {
            (self.highest, self.peaks) = (self.in_use, self.peaks + 1);
        }
    }

    #[inline]
    fn remove(&mut self, address: usize) {
        if let Some((owner, weight)) = self.blocks.remove(&address) {
            self.holding(owner).now -= weight;
            self.in_use -= weight;
        }
    }

    /// Samples can add up to more than the `true_peak`, and are then scaled down to it.
    fn at_peak(&self, true_peak: u64) -> Vec<(Owner, u64)> {
        let scale = (true_peak as f64 / self.highest as f64).min(1.0);
        let held = |holding: &Holding| {
            if holding.peak == self.peaks { holding.at_peak } else { holding.now }
        };
        let owners = self
            .owners
            .iter()
            .map(|(&owner, holding)| (owner, (held(holding) as f64 * scale) as u64));
        owners.filter(|&(_, held)| held > 0).collect()
    }
}

fn with_table<R>(work: impl FnOnce(&mut Table) -> R) -> Option<R> {
    if ABANDONED.load(Relaxed) || IN_TABLE.replace(true) {
        return None;
    }
    // Suspending a guest's thread does not suspend it in the host. If the table's own allocations
    // were charged, the host could take the thread's lock while we hold this one.
    let _uncounted = timed_state_core::boundary::Uncounted::begin();
    let result = work(&mut TABLE.lock().unwrap_or_else(PoisonError::into_inner));
    IN_TABLE.set(false);
    Some(result)
}

/// Whether the table lists the block of `size` bytes at `address`.
#[inline(always)]
pub(crate) fn is_listed(address: usize, size: usize) -> bool {
    // Blocks often lie a fixed step apart, and one multiplication alone can fall in step with that.
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let hash = (address as u64).wrapping_mul(ODD);
    size as u64 > (hash ^ (hash >> 32)).wrapping_mul(ODD) >> (64 - SPACING.ilog2())
}

#[inline]
pub(crate) fn insert(address: usize, size: usize, owner: Owner) {
    with_table(|table| table.insert(address, size, owner));
}

/// Call this before the block is freed, since another thread may then be given its address.
#[inline]
pub(crate) fn remove(address: usize) {
    with_table(|table| table.remove(address));
}

/// The bytes that each owner held when the heap had its peak of `peak` bytes.
pub(crate) fn at_peak(peak: u64) -> Vec<(Owner, u64)> {
    with_table(|table| table.at_peak(peak)).filter(|_| peak >= LEAST_PEAK).unwrap_or_default()
}

/// For a forked child, in which the lock may be held by a thread that does not exist.
pub(crate) fn abandon() {
    ABANDONED.store(true, Relaxed);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_owners_are_those_of_the_first_moment_at_which_most_was_in_use() {
        for mut rng in (0..200).map(fastrand::Rng::with_seed) {
            let (mut table, mut blocks) = (Table::new(), BTreeMap::<usize, (Owner, u64)>::new());
            let (mut highest, mut expected) = (0, BTreeMap::new());
            for address in (0..100).map(|_| rng.usize(..12)).collect::<Vec<_>>() {
                if blocks.remove(&address).is_some() {
                    table.remove(address);
                    continue;
                }
                let (owner, size) =
                    (rng.u32(..4).checked_sub(1).map(StateId), rng.u64(1..9) * SPACING);
                blocks.insert(address, (owner, size));
                table.insert(address, size as usize, owner);
                let in_use = blocks.values().map(|&(_, size)| size).sum();
                if in_use > highest {
                    (highest, expected) = (in_use, BTreeMap::new());
                    blocks
                        .values()
                        .for_each(|&(owner, size)| *expected.entry(owner).or_insert(0) += size);
                }
            }
            assert_eq!(table.at_peak(highest), Vec::from_iter(expected));
        }
    }

    #[test]
    fn samples_of_small_blocks_add_up_to_their_size() {
        for (at, size) in (16..=2048).step_by(16).chain([4096, 40_000]).enumerate() {
            let (first, blocks) = (0x5555_0000_0010 + (at << 30), (1 << 23) / size);
            let listed = (0..blocks).filter(|block| is_listed(first + block * size, size)).count();
            // 128 are expected, with a standard deviation of 11.
            assert!((84..=172).contains(&listed), "{size}: {listed}");
        }
    }
}
