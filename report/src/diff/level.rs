//! A state's own time without what disturbed it. Other processes only ever add time, so the quick
//! side of a distribution is the steady one.

use super::Side;
use timed_state_profile::benchmark::Benchmark;
use timed_state_profile::{Histogram, Merged, StateId};

/// The share of calls or samples that are taken to have run undisturbed.
const QUICK: f64 = 0.02;
/// The share of usual calls below their slow end.
const CROWDED: f64 = 0.95;
/// A run that timed a state fewer times than this cannot show its noise, which is then taken to be 5%.
const FEW: u64 = 5;
/// The longest that a busy machine is taken to hold up a call. Without this bound, a few very slow
/// calls would pass for their own noise.
const STALL_NS: f64 = 100e6;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Level {
    pub(super) ns: f64,
    /// What it would be at the slow end of what is usual. A neighbour on the same core can keep a
    /// whole run there.
    pub(super) crowded_ns: f64,
    /// How far noise could have moved it.
    pub(super) noise_ns: f64,
    /// The plain own time, and one standard error of it.
    pub(super) sum_ns: f64,
    pub(super) scatter_ns: f64,
}

impl Level {
    fn add(&mut self, other: Level) {
        *self = Level {
            ns: self.ns + other.ns,
            crowded_ns: self.crowded_ns + other.crowded_ns,
            noise_ns: self.noise_ns.hypot(other.noise_ns),
            sum_ns: self.sum_ns + other.sum_ns,
            scatter_ns: self.scatter_ns.hypot(other.scatter_ns),
        };
    }
}

pub(super) struct Levels {
    /// By state id.
    pub(super) states: Vec<Level>,
    pub(super) whole: Level,
    /// How long some fixed work took.
    pub(super) reference: f64,
}

impl Levels {
    /// `cost_error` is the share of a timed call's cost by which its own and its caller's self time may
    /// differ from the other side's for that cost alone.
    pub(super) fn of(side: &Side, by_samples: bool, cost_error: f64) -> Self {
        let by_state = side.summary.by_state();
        let (mut states, reference) = match side.benchmark.as_ref().filter(|_| by_samples) {
            Some(benchmark) => {
                let level = |(id, state)| of_state_in(benchmark, StateId(id), state);
                let states = (0..).zip(&by_state).map(level).collect();
                (states, of_samples(&benchmark.reference_ps, 1.0).ns)
            }
            None => (of_calls(side), side.summary.origin.clock.call_cost_ps as f64),
        };
        let call_ns = side.summary.origin.clock.call_cost_ps as f64 / 1e3;
        for node in side.summary.tree.nodes() {
            let (stats, parent) = (
                &node.value.stats,
                node.parent.map(|parent| side.summary.tree.nodes()[parent.index()].state),
            );
            let timed = stats.calls.saturating_sub(stats.estimate.untimed_calls) as f64;
            // The moment of a stop decides how this time is split between the state and its caller.
            let moved_ns = if stats.stopped { stats.total_ns as f64 } else { 0.0 };
            for state in parent.into_iter().chain([node.state]) {
                let level = &mut states[state.index()];
                level.noise_ns += (timed * call_ns * cost_error + moved_ns) / side.iterations();
                level.scatter_ns += moved_ns / side.iterations();
            }
        }
        let mut whole = Level::default();
        for ((level, state), info) in
            states.iter_mut().zip(by_state).zip(side.summary.states.as_slice())
        {
            let error_ns = state.stats.estimate.self_error_ns() as f64 / side.iterations();
            level.add(Level { noise_ns: error_ns, scatter_ns: error_ns, ..Level::default() });
            // How long these take is up to the launcher, and differs manyfold between runs.
            if info.is_mpi_set_up() {
                *level = Level::default();
            }
            whole.add(*level);
        }
        Self { states, whole, reference }
    }
}

fn of_state_in(benchmark: &Benchmark, id: StateId, state: &Merged) -> Level {
    let samples = benchmark.own_ps.get(&id).map_or(&[][..], Vec::as_slice);
    let iterations = benchmark.iterations.max(1) as f64;
    let mut level = of_samples(samples, samples.len() as f64 / iterations);
    // Of a state that runs now and then, the benchmark may have ended just before a call or just after.
    level.noise_ns += level.ns / samples.len().max(1) as f64;
    Level { sum_ns: state.stats.own_ns() as f64 / iterations, ..level }
}

/// The quick samples' time, with half its 95% interval by order statistics as the noise. A
/// nanosecond lost in a sample adds `weight` to its figure.
fn of_samples(samples_ps: &[u64], weight: f64) -> Level {
    let mut sorted: Vec<f64> = samples_ps.iter().map(|&ps| ps as f64 / 1e3).collect();
    sorted.sort_by(f64::total_cmp);
    let Some(last) = sorted.len().checked_sub(1) else { return Level::default() };
    let count = sorted.len() as f64;
    let (place, reach) = (count * QUICK, count * reach(count));
    let at = |place: f64| sorted[(place as usize).min(last)];
    let mean = sorted.iter().sum::<f64>() / count;
    let square = |ns: &f64| (ns - mean).abs().min(STALL_NS * weight).powi(2);
    let scatter_ns = sorted.iter().map(square).sum::<f64>().sqrt() / count;
    Level {
        ns: at(place),
        // The reference work tells whether the core was shared.
        crowded_ns: at(place),
        noise_ns: (at(place + reach + 1.0) - at(place - reach)) / 2.0,
        sum_ns: mean,
        scatter_ns,
    }
}

/// Half the 95% interval around the share `QUICK` of `count` values.
fn reach(count: f64) -> f64 {
    2.0 * (QUICK / count.max(1.0)).sqrt()
}

/// A path's usual calls: not the few that return early, nor those that lost the processor.
struct Usual {
    quick_ns: u64,
    /// The slow end, and the uncertainty of the quick end, both over the quick end.
    crowded: f64,
    unsure: f64,
}

impl Usual {
    fn of(durations: &Histogram) -> Self {
        let calls = durations.count().max(1) as f64;
        let share_below = |limit: u64| {
            durations
                .iter()
                .filter(|&(ns, _)| ns < limit)
                .map(|(_, count)| count as f64)
                .sum::<f64>()
                / calls
        };
        let early = share_below(durations.quantile(0.2) / 2);
        let at = |share: f64| durations.quantile(early + (1.0 / calls).max(share * (1.0 - early)));
        let quick_ns = at(QUICK);
        let slow_ns =
            durations.quantile(early + CROWDED * (share_below(quick_ns.saturating_mul(2)) - early));
        let over_quick = |ns: u64| ns as f64 / quick_ns.max(1) as f64;
        let interval = at(QUICK + reach(calls)).saturating_sub(at(QUICK - reach(calls)));
        if durations.count() < FEW {
            Self { quick_ns, crowded: 1.0, unsure: 0.05 }
        } else {
            Self {
                quick_ns,
                crowded: over_quick(slow_ns).max(1.0),
                unsure: over_quick(interval) / 2.0,
            }
        }
    }
}

/// What calls took beyond the quick ones.
#[derive(Clone, Copy, Default)]
struct Excess {
    ns: f64,
    squares: f64,
    /// The time of the calls.
    of_ns: f64,
}

impl Excess {
    fn of(durations: &Histogram, total_ns: u64) -> Self {
        // Recursive calls overlap, so their durations add up to more than the total.
        let (quick, overlap) = (
            Usual::of(durations).quick_ns,
            (total_ns as f64 / durations.sum().max(1) as f64).min(1.0),
        );
        let beyond = || {
            durations
                .iter()
                .map(|(ns, count)| (ns.saturating_sub(quick) as f64 * overlap, count as f64))
        };
        Self {
            ns: beyond().map(|(ns, count)| ns * count).sum(),
            squares: beyond().map(|(ns, count)| ns.min(STALL_NS).powi(2) * count).sum(),
            of_ns: total_ns as f64,
        }
    }
}

/// For a run without samples: own time, with each call cut down to its path's quick ones.
fn of_calls(side: &Side) -> Vec<Level> {
    let (nodes, each) = (side.summary.tree.nodes(), 1.0 / side.iterations());
    let excesses: Vec<Excess> = nodes
        .iter()
        .map(|node| Excess::of(&node.value.stats.durations, node.value.stats.total_ns))
        .collect();
    let mut below = vec![Excess::default(); nodes.len()];
    for (parent, own) in
        nodes.iter().zip(&excesses).filter_map(|(node, own)| Some((node.parent?, own)))
    {
        let sum = &mut below[parent.index()];
        *sum = Excess {
            ns: sum.ns + own.ns,
            squares: sum.squares + own.squares,
            of_ns: sum.of_ns + own.of_ns,
        };
    }
    let mut states = vec![Level::default(); side.summary.states.as_slice().len()];
    for ((node, own), below) in nodes.iter().zip(excesses).zip(below) {
        let (stats, sum_ns) = (&node.value.stats, node.value.stats.own_ns() as f64);
        // What the children do not account for is the path's own. Disturbances that hit them were
        // as likely to hit its self time, which may therefore be off by their size.
        let ns = (sum_ns - (own.ns - below.ns).max(0.0)).max(0.0);
        let disturbed_ns = if below.of_ns > 0.0 {
            2.0 * (sum_ns * below.squares / below.of_ns).sqrt() + sum_ns * below.ns / below.of_ns
        } else {
            0.0
        };
        let Usual { crowded, unsure, .. } = Usual::of(&stats.durations);
        states[node.state.index()].add(Level {
            ns: ns * each,
            crowded_ns: ns * crowded * each,
            noise_ns: (ns * unsure + disturbed_ns) * each,
            sum_ns: sum_ns * each,
            scatter_ns: (own.squares.sqrt() + disturbed_ns) * each,
        });
    }
    states
}
