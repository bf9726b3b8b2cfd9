//! Summing the causes of waits by state.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use timed_state_profile::{RankSet, StateId};

use super::history::Cause;

/// The waiting that one state caused.
pub(super) struct Blame {
    pub(super) state: Option<StateId>,
    pub(super) ns: u64,
    /// Most first.
    pub(super) ranks: Vec<(u32, u64)>,
}

/// Most first.
pub(super) fn by_state<'a>(causes: impl IntoIterator<Item = (&'a Cause, &'a u64)>) -> Vec<Blame> {
    let mut states: BTreeMap<Option<StateId>, BTreeMap<u32, u64>> = BTreeMap::new();
    for (cause, ns) in causes {
        let sum = states.entry(cause.state).or_default().entry(cause.rank).or_default();
        *sum = sum.saturating_add(*ns);
    }
    let mut blames: Vec<_> =
        states.into_iter().map(|(state, ranks)| Blame::new(state, &ranks)).collect();
    blames.sort_by_key(|blame| Reverse(blame.ns));
    blames
}

impl Blame {
    pub(super) fn new(state: Option<StateId>, ranks: &BTreeMap<u32, u64>) -> Self {
        let mut ranks: Vec<_> = ranks.iter().map(|(&rank, &ns)| (rank, ns)).collect();
        ranks.sort_by_key(|&(_, ns)| Reverse(ns));
        Self { state, ns: ranks.iter().fold(0, |sum, &(_, ns)| ns.saturating_add(sum)), ranks }
    }

    /// The fewest ranks that account for nine tenths of it, and their time.
    pub(super) fn culprits(&self) -> (RankSet, u64) {
        let (mut culprits, mut covered) = (RankSet::default(), 0_u64);
        for &(rank, ns) in &self.ranks {
            culprits.insert(rank..=rank);
            covered = covered.saturating_add(ns);
            if covered >= self.ns - self.ns / 10 {
                break;
            }
        }
        (culprits, covered)
    }
}
