//! A state's own time without what disturbed it. Other processes only ever add time, so the quick
//! side of a distribution is the steady one.

use super::Side;
use crate::{Histogram, StateId};

/// A run that timed a state fewer times than this cannot show its noise, which is then taken to be 5%.
const FEW: u64 = 5;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Level {
    pub(super) ns: f64,
    /// How far noise could have moved it.
    pub(super) noise_ns: f64,
    /// The plain own time, and one standard error of it.
    pub(super) sum_ns: f64,
    pub(super) scatter_ns: f64,
}

pub(super) struct Levels {
    /// By state id.
    pub(super) states: Vec<Level>,
    pub(super) whole: Level,
    /// How long some fixed work took.
    pub(super) reference: f64,
}

impl Levels {
    pub(super) fn of(side: &Side, by_samples: bool) -> Self {
        let mut levels = match side.benchmark.as_ref().filter(|_| by_samples) {
            Some(benchmark) => {
                let series =
                    |state| benchmark.own_ps.get(&StateId(state)).map_or(&[][..], Vec::as_slice);
                let states = (0..side.summary.states.as_slice().len() as u32)
                    .map(|state| of_samples(series(state)))
                    .collect();
                let sum = |at: usize| {
                    benchmark
                        .own_ps
                        .values()
                        .filter_map(|series| series.get(at))
                        .fold(0, |sum, ps| ps.saturating_add(sum))
                };
                let sums: Vec<u64> = (0..benchmark.reference_ps.len()).map(sum).collect();
                Self {
                    states,
                    whole: of_samples(&sums),
                    reference: of_samples(&benchmark.reference_ps).ns,
                }
            }
            None => of_calls(side),
        };
        // Self times hold the cost of timing, which a different build can move by itself.
        let call_ns = side.summary.origin.clock.call_cost_ps as f64 / 1e3 / side.iterations();
        for node in side.summary.tree.nodes() {
            let (stats, parent) = (
                &node.value.stats,
                node.parent.map(|parent| side.summary.tree.nodes()[parent.index()].state),
            );
            let slack =
                stats.calls.saturating_sub(stats.estimate.untimed_calls) as f64 * call_ns / 8.0;
            parent
                .into_iter()
                .chain([node.state])
                .for_each(|state| levels.states[state.index()].noise_ns += slack);
            levels.whole.noise_ns += slack;
        }
        for (level, state) in levels.states.iter_mut().zip(side.summary.by_state()) {
            let error_ns = state.stats.estimate.self_error_ns() as f64 / side.iterations();
            (level.noise_ns, level.scatter_ns) =
                (level.noise_ns.hypot(error_ns), level.scatter_ns.hypot(error_ns));
            levels.whole.noise_ns = levels.whole.noise_ns.hypot(error_ns);
        }
        levels
    }
}

/// The tenth percentile, with half its 95% interval by order statistics as the noise.
fn of_samples(samples_ps: &[u64]) -> Level {
    let mut sorted: Vec<f64> = samples_ps.iter().map(|&ps| ps as f64 / 1e3).collect();
    sorted.sort_by(f64::total_cmp);
    let Some(last) = sorted.len().checked_sub(1) else { return Level::default() };
    let count = sorted.len() as f64;
    let (place, reach) = (count * 0.1, 2.0 * (count * 0.09).sqrt());
    let at = |place: f64| sorted[(place as usize).min(last)];
    let mean = sorted.iter().sum::<f64>() / count;
    let scatter_ns = sorted.iter().map(|ns| (ns - mean).powi(2)).sum::<f64>().sqrt() / count;
    Level {
        ns: at(place),
        noise_ns: (at(place + reach + 1.0) - at(place - reach)) / 2.0,
        sum_ns: mean,
        scatter_ns,
    }
}

/// The share of a path's calls that are taken to have run undisturbed.
const QUICK: f64 = 0.2;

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
        let (quick, overlap) =
            (durations.quantile(QUICK), (total_ns as f64 / durations.sum().max(1) as f64).min(1.0));
        let beyond = || {
            durations
                .iter()
                .map(|(ns, count)| (ns.saturating_sub(quick) as f64 * overlap, count as f64))
        };
        Self {
            ns: beyond().map(|(ns, count)| ns * count).sum(),
            squares: beyond().map(|(ns, count)| ns * ns * count).sum(),
            of_ns: total_ns as f64,
        }
    }
}

/// For a run without samples: own time, with each call cut down to its path's 20th percentile.
fn of_calls(side: &Side) -> Levels {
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
    let (mut states, mut whole) =
        (vec![Level::default(); side.summary.states.as_slice().len()], Level::default());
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
        let (calls, at) =
            (stats.durations.count(), |quantile| stats.durations.quantile(quantile) as f64);
        let reach = 0.8 / (calls.max(1) as f64).sqrt();
        let unsure = if calls < FEW {
            0.05
        } else {
            (at(QUICK + reach) - at(QUICK - reach)) / 2.0 / at(QUICK).max(1.0)
        };
        for level in [&mut states[node.state.index()], &mut whole] {
            (level.ns, level.sum_ns) = (level.ns + ns * each, level.sum_ns + sum_ns * each);
            level.noise_ns = level.noise_ns.hypot((ns * unsure + disturbed_ns) * each);
            level.scatter_ns = level.scatter_ns.hypot((own.squares.sqrt() + disturbed_ns) * each);
        }
    }
    Levels { states, whole, reference: side.summary.origin.clock.call_cost_ps as f64 }
}
