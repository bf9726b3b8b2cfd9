//! The rate at which a state does the work that it declares, and how that differs between ranks.

use crate::{Amounts, MetricId, Occupancy, Profile, SortedMap, StateId, Topic};

/// Rates are kept as whole numbers of this fraction of a unit per second, so that merging is associative.
const RATE_STEP: f64 = 1e-6;

/// The least, the sum and the most of some ranks' values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Range {
    pub(crate) least: u128,
    pub(crate) sum: u128,
    pub(crate) most: u128,
}

impl Range {
    fn of(value: u128) -> Self {
        Self { least: value, sum: value, most: value }
    }

    fn merge(&mut self, other: Self) {
        self.least = self.least.min(other.least);
        self.sum = self.sum.saturating_add(other.sum);
        self.most = self.most.max(other.most);
    }

    fn min_mean_max(self, ranks: u32) -> [f64; 3] {
        [self.least as f64, self.sum as f64 / f64::from(ranks.max(1)), self.most as f64]
    }
}

/// One metric of declared work in a state and all below it, over the ranks that did any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// How many ranks did any.
    pub ranks: u32,
    /// The lowest rank that has the lowest rate.
    pub slowest_rank: u32,
    pub(crate) amounts: Range,
    pub(crate) rates: Range,
    /// The longest that a rank took.
    pub(crate) longest_ns: u64,
}

impl Work {
    /// The amount on all ranks.
    #[must_use]
    pub fn amount(&self) -> u128 {
        self.amounts.sum
    }

    /// The job's rate per second: the amount on all ranks, over the longest time that one took.
    #[must_use]
    pub fn rate(&self) -> f64 {
        self.amounts.sum as f64 * 1e9 / self.longest_ns.max(1) as f64
    }

    /// The least, the mean and the most that a rank did.
    #[must_use]
    pub fn amounts_by_rank(&self) -> [f64; 3] {
        self.amounts.min_mean_max(self.ranks)
    }

    /// The lowest, the mean and the highest rate of a rank.
    #[must_use]
    pub fn rates_by_rank(&self) -> [f64; 3] {
        self.rates.min_mean_max(self.ranks).map(|steps| steps * RATE_STEP)
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        if self.ranks == 0 {
            return self.clone_from(other);
        }
        let slowest = |work: &Self| (work.rates.least, work.slowest_rank);
        self.slowest_rank = slowest(self).min(slowest(other)).1;
        self.ranks = self.ranks.saturating_add(other.ranks);
        self.amounts.merge(other.amounts);
        self.rates.merge(other.rates);
        self.longest_ns = self.longest_ns.max(other.longest_ns);
    }
}

/// A state on some threads of one rank.
#[derive(Default)]
struct InState {
    amounts: Amounts,
    time: Occupancy,
}

/// The work of each state of one rank.
pub(crate) fn of(profile: &Profile) -> Vec<(StateId, MetricId, Work)> {
    let is_work = |metric| profile.metrics[metric].topic == Topic::Work;
    if !profile.metrics.iter().any(|(metric, _)| is_work(metric)) {
        return Vec::new();
    }
    let mut states = SortedMap::<StateId, InState>::new();
    for thread in &profile.threads {
        let (tree, mut times) = (&thread.tree, SortedMap::<StateId, u64>::new());
        let below = tree.inclusive(|node| node.value.own_ns());
        let amounts = tree.inclusive_amounts(|stats| &stats.counters);
        for ((node, ns), amounts) in tree.nodes().iter().zip(below).zip(amounts) {
            let time = times.entry(node.state).or_default();
            *time = time.saturating_add(ns);
            let work = amounts.iter().filter(|&(metric, amount)| is_work(metric) && amount > 0);
            states.entry(node.state).or_default().amounts.extend(work);
        }
        for (state, ns) in times {
            states.entry(state).or_default().time.add(thread, ns);
        }
    }
    let mut all = Vec::new();
    for (state, InState { amounts, time }) in states {
        let ns = time.wall_ns();
        all.extend(amounts.iter().map(|(metric, amount)| {
            let rate = amount as f64 * 1e9 / ns.max(1) as f64;
            let (amounts, rates) = (Range::of(amount), Range::of((rate / RATE_STEP) as u128));
            let slowest_rank = profile.process.rank;
            (state, metric, Work { ranks: 1, slowest_rank, amounts, rates, longest_ns: ns })
        }));
    }
    all
}
