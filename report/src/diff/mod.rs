//! Comparing two runs, and telling a change from noise. `docs/benchmarks.md` gives the method.

mod amounts;
mod level;
mod render;

use self::amounts::Compared;
use self::level::{Level, Levels};
pub use self::render::{DiffFormat, render};
use crate::units::percent;
use timed_state_profile::benchmark::Benchmark;
use timed_state_profile::{Merged, StateInfo, StateTable, Summary};

/// States below this share of the timed time never fail the gate.
const MIN_SHARE: f64 = 0.01;
/// Without a threshold, changes below this are not called out.
const DEFAULT_THRESHOLD: f64 = 0.05;
/// A different build can by itself move a self time by this share of the cost of each timed call.
const COST_ERROR: f64 = 0.125;

/// One side of a comparison.
#[derive(Clone, Debug)]
pub struct Side {
    /// The run.
    pub summary: Summary,
    /// Its samples, if it is a benchmark's.
    pub benchmark: Option<Benchmark>,
}

/// A state's figures on one side. For a benchmark, sums are for one iteration.
#[derive(Clone, Copy, Debug, Default)]
struct Figures {
    calls: f64,
    self_ns: f64,
    total_ns: f64,
    thread_ns: f64,
    p50_ns: f64,
    p99_ns: f64,
    /// Half the 95% interval of the self time, if it is estimated from sampled calls.
    self_error_ns: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Slower,
    Added,
    Faster,
    Removed,
    Unchanged,
}

#[derive(Clone, Debug)]
struct Change {
    /// The group is empty for the sum of all states.
    state: StateInfo,
    old: Option<Figures>,
    new: Option<Figures>,
    verdict: Verdict,
    /// The change of own time, as a fraction, with disturbances and the machine's speed taken out.
    steady: Option<f64>,
}

/// What changed between two runs.
#[derive(Clone, Debug)]
pub struct Diff {
    /// The benchmark's name, or empty.
    name: String,
    /// The cause first.
    changes: Vec<Change>,
    whole: Change,
    amounts: Compared,
    remarks: Vec<String>,
}

/// A state on one side, if it was entered there.
type Entered = Option<(Figures, Level)>;

impl Side {
    fn iterations(&self) -> f64 {
        self.benchmark.as_ref().map_or(1, |benchmark| benchmark.iterations.max(1)) as f64
    }

    fn figures(&self, merged: &Merged) -> Figures {
        let (stats, each) = (&merged.stats, |sum: u64| sum as f64 / self.iterations());
        Figures {
            calls: each(stats.calls),
            self_ns: each(stats.own_ns()),
            total_ns: each(stats.total_ns),
            thread_ns: each(merged.threads.sum_ns),
            p50_ns: stats.durations.quantile(0.5) as f64,
            p99_ns: stats.durations.quantile(0.99) as f64,
            self_error_ns: stats
                .estimate
                .covers_self()
                .then(|| each(stats.estimate.self_error_ns())),
        }
    }

    /// The entered states' figures and levels, by their ids in `all`.
    fn entered(&self, levels: &Levels, all: &mut StateTable) -> Vec<Entered> {
        let mut entered = Vec::new();
        let states =
            self.summary.states.as_slice().iter().zip(self.summary.by_state()).zip(&levels.states);
        for ((info, merged), level) in states.filter(|((_, merged), _)| merged.was_entered()) {
            let at = all.insert(info.clone()).index();
            entered.resize(entered.len().max(at + 1), None);
            entered[at] = Some((self.figures(&merged), *level));
        }
        entered
    }
}

/// What a change is held against.
struct Bar {
    threshold: f64,
    /// How much longer the reference work took in the new run.
    machine: f64,
    /// The least change of own time that can matter.
    least_ns: f64,
}

impl Bar {
    /// `others` are the ratios of the other states that have weight. They show how far this program
    /// follows the machine's speed; without them it gets the benefit of the doubt.
    fn judge(&self, old: Level, new: Level, others: &[(Level, Level)]) -> (Verdict, f64) {
        let (slow, fast) = (self.machine.max(1.0), self.machine.min(1.0));
        let raw = new.ns / old.ns;
        let doubt = if raw > 1.0 { slow } else { fast };
        let scale = median(others.iter().map(|(old, new)| new.ns / old.ns))
            .filter(|_| !is_unlike(self.machine))
            .map_or(doubt, |ratio| ratio.clamp(fast, slow));
        let steady = raw / scale;
        let (limit, moved) = (1.0 + self.threshold, (new.ns - old.ns * scale).abs());
        let stands_out = moved > old.noise_ns.hypot(new.noise_ns) && moved > self.least_ns;

        // A few calls that became far slower hardly move the level, so the plain sum gets a look too.
        let load = median(others.iter().map(|(old, new)| new.sum_ns / old.sum_ns))
            .unwrap_or(1.0)
            .max(slow);
        let tail = new.sum_ns / (old.sum_ns * load);
        let crowded = new.crowded_ns / old.crowded_ns;
        // The new run may merely have stayed where the old one was some of the time.
        let stays_usual =
            new.ns < old.crowded_ns * limit && crowded < limit && old.crowded_ns > old.ns * limit;
        if stands_out && steady > limit && raw > 1.0 + self.threshold / 2.0 && !stays_usual {
            (Verdict::Slower, steady - 1.0)
        } else if tail > limit + 1.0
            && new.sum_ns - old.sum_ns
                > (3.0 * old.scatter_ns.hypot(new.scatter_ns)).max(self.least_ns)
        {
            (Verdict::Slower, tail - 1.0)
        } else if stands_out && steady < 1.0 / limit && raw.max(crowded) < 1.0 {
            (Verdict::Faster, steady - 1.0)
        } else {
            (Verdict::Unchanged, steady - 1.0)
        }
    }
}

/// Whether the machine differed so much, as when only one run shared its core, that states follow it
/// each to its own degree and tell nothing about each other.
fn is_unlike(machine: f64) -> bool {
    !(0.8..=1.25).contains(&machine)
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.filter(|value| value.is_finite()).collect();
    values.sort_by(f64::total_cmp);
    // Of an even number, the middle one that is nearer to no change.
    let (lower, upper) = (*values.get(values.len().checked_sub(1)? / 2)?, values[values.len() / 2]);
    Some(1.0_f64.clamp(lower, upper))
}

impl Diff {
    /// Compares the runs. `None` if they entered no state in common.
    #[must_use]
    pub fn new(old: &Side, new: &Side, threshold: Option<f64>) -> Option<Self> {
        let by_samples = old.benchmark.is_some() && new.benchmark.is_some();
        let cost_error = if has_overhead_in_one(old, new) { 0.5 } else { COST_ERROR };
        let [old_levels, new_levels] =
            [old, new].map(|side| Levels::of(side, by_samples, cost_error));
        let mut all = StateTable::default();
        let (mut before, after) =
            (old.entered(&old_levels, &mut all), new.entered(&new_levels, &mut all));
        before.resize(all.as_slice().len(), None);
        let pairs: Vec<_> =
            before.into_iter().zip(after.into_iter().chain(std::iter::repeat(None))).collect();
        pairs.iter().find(|(old, new)| old.is_some() && new.is_some())?;

        let threshold = threshold.unwrap_or(DEFAULT_THRESHOLD);
        let machine = Some(new_levels.reference / old_levels.reference)
            .filter(|ratio| ratio.is_normal())
            .unwrap_or(1.0);
        let weighty_ns = old_levels.whole.ns * MIN_SHARE;
        let bar = Bar { threshold, machine, least_ns: weighty_ns * threshold };
        let weighty = pairs
            .iter()
            .enumerate()
            .filter_map(|(at, &(old, new))| Some((at, (old?.1, new?.1))))
            .filter(|(_, (old, _))| old.ns >= weighty_ns);
        let weighty: Vec<_> = weighty.collect();
        let others = |own: usize| {
            weighty.iter().filter(|(at, _)| *at != own).map(|&(_, pair)| pair).collect::<Vec<_>>()
        };

        let change = |(at, (state, &(old, new))): (usize, (&StateInfo, &(Entered, Entered)))| {
            let (verdict, steady) = match (old, new) {
                (Some((_, old)), Some((_, new))) => match bar.judge(old, new, &others(at)) {
                    (_, steady) if old.sum_ns.max(new.sum_ns) < weighty_ns => {
                        (Verdict::Unchanged, Some(steady))
                    }
                    (verdict, steady) => (verdict, Some(steady)),
                },
                (None, _) => (Verdict::Added, None),
                (_, None) => (Verdict::Removed, None),
            };
            Change {
                state: state.clone(),
                old: old.map(|old| old.0),
                new: new.map(|new| new.0),
                verdict,
                steady,
            }
        };
        let mut changes: Vec<Change> =
            all.as_slice().iter().zip(&pairs).enumerate().map(change).collect();
        changes
            .sort_by(|a, b| a.verdict.cmp(&b.verdict).then(b.moved_ns().total_cmp(&a.moved_ns())));

        let (verdict, steady) = bar.judge(old_levels.whole, new_levels.whole, &others(usize::MAX));
        let whole = Change {
            state: all_states(),
            old: Some(sum(&changes, |change| change.old)),
            new: Some(sum(&changes, |change| change.new)),
            verdict,
            steady: Some(steady),
        };
        let name =
            new.benchmark.as_ref().map(|benchmark| benchmark.name.clone()).unwrap_or_default();
        Some(Self {
            name,
            changes,
            whole,
            amounts: Compared::new(old, new),
            remarks: remarks(old, new, by_samples.then_some(machine)),
        })
    }

    /// Whether a state, or all together, became slower by more than the threshold and the noise.
    #[must_use]
    pub fn has_regression(&self) -> bool {
        self.changes.iter().chain([&self.whole]).any(|change| change.verdict == Verdict::Slower)
    }
}

impl Change {
    fn moved_ns(&self) -> f64 {
        (self.new.unwrap_or_default().self_ns - self.old.unwrap_or_default().self_ns).abs()
    }
}

/// What stands for the sum of all states.
fn all_states() -> StateInfo {
    StateInfo::new("", "(all states)")
}

fn sum(changes: &[Change], side: fn(&Change) -> Option<Figures>) -> Figures {
    let add = |figure: fn(Figures) -> f64| changes.iter().filter_map(side).map(figure).sum::<f64>();
    let self_ns = add(|figures| figures.self_ns);
    Figures {
        calls: add(|figures| figures.calls),
        self_ns,
        total_ns: self_ns,
        thread_ns: self_ns,
        ..Figures::default()
    }
}

/// Whether just one run is of version 1, which leaves half of each call's cost in its time, and half in
/// its caller's.
fn has_overhead_in_one(old: &Side, new: &Side) -> bool {
    (old.summary.overhead_in_times_ns > 0) != (new.summary.overhead_in_times_ns > 0)
}

/// What makes the runs less comparable.
fn remarks(old: &Side, new: &Side, machine: Option<f64>) -> Vec<String> {
    let differs = |what: &str, of: fn(&Side) -> String| {
        (of(old) != of(new))
            .then(|| format!("The {what} differs: {} before, {} now.", of(old), of(new)))
    };
    let incomplete = |side: &Side, which| {
        (!side.summary.is_complete()).then(|| format!("The {which} run is incomplete."))
    };
    let stopped = |side: &Side, which| {
        let any = side.summary.tree.nodes().iter().any(|node| node.value.stats.stopped);
        any.then(|| {
            format!("The budget stopped states in the {which} run, so their callers' self time includes theirs.")
        })
    };
    let descheduled = |side: &Side, which| {
        let share = percent(side.summary.scheduling.wait_share()?);
        Some(format!(
            "The {which} run was descheduled: its threads waited for a core in {share} of the time that they were ready to run."
        ))
    };
    let remarks = [
        differs("host", |side| side.summary.origin.process.host.clone()),
        differs("rank count", |side| side.summary.ranks.len().to_string()),
        differs("build profile", |side| side.summary.origin.process.build.name().to_owned()),
        differs("kind of run", |side| {
            if side.benchmark.is_some() { "a benchmark" } else { "a whole program" }.to_owned()
        }),
        incomplete(old, "old"),
        incomplete(new, "new"),
        descheduled(old, "old"),
        descheduled(new, "new"),
        stopped(old, "old"),
        stopped(new, "new"),
        has_overhead_in_one(old, new).then(|| {
            "One run is of an earlier release, whose times include the cost of timing. That is allowed for.".to_owned()
        }),
        machine.filter(|ratio| (ratio - 1.0).abs() > 0.03).map(|ratio| {
            format!(
                "The machine's speed differs: fixed work took {:+.1}%, which is allowed for.{}",
                (ratio - 1.0) * 100.0,
                if is_unlike(ratio) { " That can hide a change, so measure again." } else { "" }
            )
        }),
    ];
    remarks.into_iter().flatten().collect()
}
