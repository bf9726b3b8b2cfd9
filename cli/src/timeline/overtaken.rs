//! Receives that completed after one of the same envelope that was posted later.
//!
//! With wildcards, a rank cannot know this of a receive until it completes. So the first pass over a
//! trace finds them, and the second leaves their messages to them.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use timed_state_profile::trace::Envelope;

/// A program may use a new tag for each message.
const MAX_ENVELOPES: usize = 1 << 18;

/// Reads one rank's receives in the order in which they completed.
#[derive(Default)]
pub(super) struct Finder {
    latest: FxHashMap<Envelope, u64>,
    found: Overtaken,
}

impl Finder {
    pub(super) fn add(&mut self, envelope: Envelope, order: u64) {
        if self.latest.len() == MAX_ENVELOPES {
            self.latest.clear();
        }
        let latest = self.latest.entry(envelope).or_default();
        if order < *latest {
            self.found.0.entry(envelope).or_default().push_back(order);
        }
        *latest = order.max(*latest);
    }

    pub(super) fn finish(mut self) -> Overtaken {
        self.found.0.values_mut().for_each(|orders| orders.make_contiguous().sort_unstable());
        self.found
    }
}

/// One rank's overtaken receives that have yet to complete, ascending.
#[derive(Clone, Default)]
pub(super) struct Overtaken(FxHashMap<Envelope, VecDeque<u64>>);

impl Overtaken {
    /// How many of them take their messages before this receive does.
    pub(super) fn ahead_of(&self, envelope: Envelope, order: u64) -> usize {
        self.0.get(&envelope).map_or(0, |orders| orders.partition_point(|&open| open < order))
    }

    pub(super) fn complete(&mut self, envelope: Envelope, order: u64) {
        if let Some(orders) = self.0.get_mut(&envelope)
            && let Ok(at) = orders.binary_search(&order)
        {
            orders.remove(at);
        }
    }
}
