//! A time of one run without what disturbed it, and how far that may be off.
//!
//! Other processes only ever add time, so the quick side of a distribution is the steady one.

use std::iter::Sum;
use std::ops::{Add, Mul};

use timed_state_profile::{Histogram, Stats, Tree};

/// The share of calls or samples that are taken to have run undisturbed.
const QUICK: f64 = 0.02;
/// Fewer calls or samples than this cannot show what disturbed them.
const FEW: u64 = 5;
/// The most of a time that is put down to disturbances. Beyond it, the slow calls are the program's own.
const MOST_DISTURBED: f64 = 0.5;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Time {
    /// The deciding figure.
    pub(super) ns: f64,
    /// How much less it could be.
    pub(super) below_ns: f64,
    /// How much more it could be.
    pub(super) above_ns: f64,
    /// The time as the report has it.
    pub(super) measured_ns: f64,
    /// The part of `ns` that rests on one measurement, and so cannot show its own noise.
    pub(super) single_ns: f64,
}

impl Time {
    pub(super) fn single(ns: f64) -> Self {
        Self { ns, measured_ns: ns, single_ns: ns, ..Self::default() }
    }

    /// No time, give or take `ns`.
    pub(super) fn error(ns: f64) -> Self {
        Self { below_ns: ns, above_ns: ns, ..Self::default() }
    }

    /// `undisturbed` is the lower end of the interval, the figure, and the upper end.
    fn of(measured_ns: f64, undisturbed: [f64; 3]) -> Self {
        let least_ns = measured_ns * (1.0 - MOST_DISTURBED);
        let [low, ns, high] = undisturbed.map(|ns| ns.max(least_ns));
        let single_ns = if ns == least_ns { ns } else { 0.0 };
        Self { ns, below_ns: ns - low, above_ns: high - ns, measured_ns, single_ns }
    }

    /// The time for an iteration of a benchmark, by its quick samples.
    pub(super) fn of_samples(samples_ps: &[u64], measured_ns: f64) -> Self {
        let mut sorted = samples_ps.to_vec();
        sorted.sort_unstable();
        let count = sorted.len();
        // Of a state that runs now and then, the benchmark may have ended just before a call or just after.
        let one_call = Self::error(measured_ns / count.max(1) as f64);
        if (count as u64) < FEW {
            return Self::single(measured_ns) + one_call;
        }
        let at = |share: f64| sorted[((share * count as f64) as usize).min(count - 1)] as f64 / 1e3;
        Self::of(measured_ns, quick_shares(count as u64).map(at)) + one_call
    }

    /// The self time of each path of one thread, with its calls cut down to its quick ones.
    pub(super) fn of_paths(tree: &Tree<Stats>) -> Vec<Self> {
        let nodes = tree.nodes();
        let quick: Vec<_> =
            nodes.iter().map(|node| quick_over_mean(&node.value.durations)).collect();
        let excess_ns = |at: usize| nodes[at].value.total_ns as f64 * (1.0 - quick[at][1]);
        let mut callees_ns = vec![0.0; nodes.len()];
        for (at, node) in nodes.iter().enumerate() {
            node.parent.inspect(|parent| callees_ns[parent.index()] += excess_ns(at));
        }
        let of_path = |at: usize| {
            let own_ns = nodes[at].value.own_ns() as f64;
            if nodes[at].value.durations.count() < FEW {
                return Self::single(own_ns);
            }
            // A caller's self time had its share of the delays, or those that its callees do not show.
            let [low, by_share, high] = quick[at].map(|share| own_ns * share);
            let by_callees = own_ns - (excess_ns(at) - callees_ns[at]).max(0.0);
            let ns = by_share.max(by_callees);
            Self::of(own_ns, [low.min(by_callees), ns, high.max(ns)])
        };
        (0..nodes.len()).map(of_path).collect()
    }
}

/// `QUICK`, between the ends of its 95% interval among `count` values.
fn quick_shares(count: u64) -> [f64; 3] {
    let (one, reach) = (1.0 / count as f64, 2.0 * (QUICK / count as f64).sqrt());
    [(QUICK - reach).max(0.0), QUICK, QUICK + reach + one]
}

fn quick_over_mean(durations: &Histogram) -> [f64; 3] {
    if durations.count() < FEW || durations.sum() == 0 {
        return [1.0; 3];
    }
    let mean_ns = durations.sum() as f64 / durations.count() as f64;
    quick_shares(durations.count())
        .map(|share| (durations.quantile(share) as f64 / mean_ns).min(1.0))
}

/// Errors add up in full, since what disturbs one state or rank often disturbs the others.
impl Add for Time {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            ns: self.ns + other.ns,
            below_ns: self.below_ns + other.below_ns,
            above_ns: self.above_ns + other.above_ns,
            measured_ns: self.measured_ns + other.measured_ns,
            single_ns: self.single_ns + other.single_ns,
        }
    }
}

impl Sum for Time {
    fn sum<I: Iterator<Item = Self>>(times: I) -> Self {
        times.fold(Self::default(), Add::add)
    }
}

impl Mul<f64> for Time {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self {
            ns: self.ns * factor,
            below_ns: self.below_ns * factor,
            above_ns: self.above_ns * factor,
            measured_ns: self.measured_ns * factor,
            single_ns: self.single_ns * factor,
        }
    }
}
