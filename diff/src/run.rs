//! One run, reduced to the times that a comparison judges.

use std::collections::BTreeMap;
use std::sync::Arc;

use timed_state_profile::benchmark::Benchmark;
use timed_state_profile::{Merged, MpiKind, Profile, StateId, StateInfo, Summary};
use timed_state_report::{View, ViewOptions};

use super::time::Time;

/// How far a time that was measured once is taken to be off.
const SINGLE_ERROR: f64 = 0.05;
/// The same for an MPI call without its waiting, which rests on the job's one shortest call.
const TRANSFER_ERROR: f64 = 0.5;

/// What a comparison needs of a rank besides the summary, in which the quick calls would all be those of
/// the rank with the least work.
#[derive(Clone, Debug)]
pub struct RankTimes {
    states: Arc<Vec<StateInfo>>,
    times: BTreeMap<StateId, Time>,
    benchmark: Option<Benchmark>,
}

impl RankTimes {
    /// Reduces a rank's profile.
    #[must_use]
    pub fn of(profile: &Profile) -> Self {
        let mut times = BTreeMap::<_, Time>::new();
        for tree in profile.threads.iter().map(|thread| &thread.tree) {
            for (node, time) in tree.nodes().iter().zip(Time::of_paths(tree)) {
                let sum = times.entry(node.state).or_default();
                *sum = *sum + time;
            }
        }
        if let Some(benchmark) = &profile.benchmark {
            let iterations = benchmark.iterations.max(1) as f64;
            for (state, time) in &mut times {
                let samples = benchmark.own_ps.get(state).map_or(&[][..], Vec::as_slice);
                *time = Time::of_samples(samples, time.measured_ns / iterations) * iterations;
            }
        }
        Self { states: Arc::clone(&profile.states), times, benchmark: profile.benchmark.clone() }
    }
}

/// What a row of a comparison stands for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    State { group: String, name: String },
    Untimed,
    AllStates,
    Waiting,
    OutsideMpi,
    Wall,
}

/// A row's figures as they were measured. For a benchmark, sums are for one iteration.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Figures {
    pub(super) calls: f64,
    pub(super) self_ns: f64,
    pub(super) total_ns: f64,
    pub(super) thread_ns: f64,
    pub(super) p50_ns: f64,
    pub(super) p99_ns: f64,
    /// Half the 95% interval of the self time, if it is estimated from sampled calls.
    pub(super) self_error_ns: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Entry {
    pub(super) figures: Figures,
    pub(super) time: Time,
}

/// A run of a program or of a benchmark.
#[derive(Clone, Debug)]
pub struct Run {
    /// All its ranks.
    pub summary: Summary,
    pub(super) benchmark: Option<Benchmark>,
    /// By state id.
    times: Vec<Time>,
}

/// What both sides of a comparison must agree on.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// The share of a timed call's cost by which its own and its caller's self time may be off.
    pub(super) cost_error: f64,
    /// Whether times are means over the ranks, and not sums.
    pub(super) per_rank: bool,
}

impl Run {
    /// `ranks` are those that `summary` holds.
    #[must_use]
    pub fn new(summary: Summary, mut ranks: Vec<RankTimes>) -> Self {
        let mut times = vec![Time::default(); summary.states.as_slice().len()];
        for rank in &ranks {
            for (state, time) in &rank.times {
                let info = &rank.states[state.index()];
                if let Some(id) = summary.states.find(&info.group, &info.name) {
                    times[id.index()] = times[id.index()] + *time;
                }
            }
        }
        let benchmark = ranks.pop().and_then(|rank| rank.benchmark).filter(|_| ranks.is_empty());
        Self { summary, benchmark, times }
    }

    /// The run of one process.
    #[must_use]
    pub fn of(profile: &Profile) -> Self {
        Self::new(Summary::of(profile), vec![RankTimes::of(profile)])
    }

    pub(super) fn iterations(&self) -> f64 {
        self.benchmark.as_ref().map_or(1, |benchmark| benchmark.iterations.max(1)) as f64
    }

    /// The wall time, without the start and end of MPI, which are up to the launcher.
    pub(super) fn wall_ns(&self) -> u64 {
        let summary = &self.summary;
        if summary.parallel.ranks > 0 { summary.parallel.max_ns } else { summary.wall.max_ns }
    }

    /// What a benchmark's fixed work took.
    pub(super) fn reference_ns(&self) -> Option<f64> {
        Some(Time::of_samples(&self.benchmark.as_ref()?.reference_ps, 0.0).ns)
    }

    /// How far our own estimates may put each state's self time off, by id, and after those the untimed time.
    fn errors(&self, cost_error: f64) -> Vec<Time> {
        let (nodes, untimed) = (self.summary.tree.nodes(), self.times.len());
        let call_ns = self.summary.origin.clock.call_cost_ps as f64 / 1e3;
        let mut errors = vec![0.0; untimed + 1];
        for node in nodes {
            let stats = &node.value.stats;
            let timed = stats.timed_calls() as f64;
            // The moment at which the budget acts decides how this time is split between the state and its caller.
            let is_cut = stats.stopped || stats.calls_only.is_of_state;
            let measured_ns = stats.total_ns.saturating_sub(stats.calls_only.sampled_ns);
            let moved_ns = if is_cut { measured_ns as f64 } else { 0.0 };
            let caller = node.parent.map_or(untimed, |parent| nodes[parent.index()].state.index());
            for at in [caller, node.state.index()] {
                errors[at] += timed * call_ns * cost_error + moved_ns;
            }
        }
        errors.into_iter().map(Time::error).collect()
    }

    /// Every row that this run has.
    pub(super) fn entries(&self, terms: Terms) -> BTreeMap<Subject, Entry> {
        let options = ViewOptions::default();
        let (summary, view) = (&self.summary, View::new(&self.summary, &options));
        let (errors, waits) = (self.errors(terms.cost_error), view.wait_by_state());
        let (mut entries, mut all) = (BTreeMap::new(), Figures::default());
        let (mut in_mpi, mut outside, mut waiting_ns) = (Time::default(), Time::default(), 0.0);
        for (id, state) in view.all_entered() {
            let (kind, own_ns) = (view.kind(id), state.stats.own_ns() as f64);
            let error =
                errors[id.index()] + Time::error(state.stats.estimate.self_error_ns() as f64);
            let time = match kind {
                Some(MpiKind::SetUp) => Time::single(own_ns),
                Some(kind) if kind.can_wait() => {
                    let ns = (own_ns - waits[id.index()] as f64).max(0.0);
                    waiting_ns += own_ns - ns;
                    Time::single(ns) + Time::error(ns * TRANSFER_ERROR)
                }
                _ => self.times[id.index()],
            } + error;
            match kind {
                Some(MpiKind::SetUp) => {}
                Some(_) => in_mpi = in_mpi + time,
                None => outside = outside + time,
            }
            (all.calls, all.self_ns) = (all.calls + state.stats.calls as f64, all.self_ns + own_ns);
            let StateInfo { group, name, .. } = summary.states[id].clone();
            entries.insert(
                Subject::State { group, name },
                Entry { figures: Figures::of(state), time },
            );
        }

        let mut untimed = Time::single(summary.untimed_ns() as f64) + errors[self.times.len()];
        if self.benchmark.is_some() && outside.measured_ns > 0.0 {
            // It has no samples, and may have been as disturbed as the states.
            untimed.below_ns += untimed.ns * (1.0 - outside.ns / outside.measured_ns).max(0.0);
        }
        let busy = outside + untimed;
        let whole = busy + Time::single(in_mpi.measured_ns + waiting_ns);
        // These two have no calls, and are taken to have been as disturbed as their parts.
        let like = |parts: Time, ns: u64| match parts.measured_ns {
            0.0 => Time::single(ns as f64),
            measured_ns => parts * (ns as f64 / measured_ns),
        };
        let ranks = summary.ranks.len().max(1) as f64;
        let sums = [
            (Subject::Untimed, untimed),
            (Subject::Waiting, Time::single(waiting_ns)),
            (Subject::OutsideMpi, like(busy, summary.useful.sum_ns)),
            (Subject::Wall, like(whole, self.wall_ns()) * ranks),
        ];
        let sums = sums.into_iter().filter(|(_, time)| time.measured_ns > 0.0);
        entries.extend(sums.map(|(subject, time)| {
            (subject, Entry { figures: Figures::sum(0.0, time.measured_ns), time })
        }));
        entries.insert(
            Subject::AllStates,
            Entry { figures: Figures::sum(all.calls, all.self_ns), time: outside + in_mpi },
        );

        for (subject, Entry { figures, time }) in &mut entries {
            // Any of the time in which the job waited for cores may lie in a single measurement. One rank's
            // wait holds up all the others.
            let is_wall = *subject == Subject::Wall;
            let waited_ns = summary.scheduling.wait_ns as f64 * if is_wall { ranks } else { 1.0 };
            time.below_ns += waited_ns.min(time.single_ns);
            let each =
                1.0 / self.iterations() / if terms.per_rank || is_wall { ranks } else { 1.0 };
            (*figures, *time) = (figures.times(each), *time * each);
        }
        entries
    }
}

impl Time {
    /// The figure of several runs of one program: the quickest, which could be lower by its gap to the next.
    pub(super) fn of_runs(mut times: Vec<Self>) -> Option<Self> {
        times.sort_by(|first, second| first.ns.total_cmp(&second.ns));
        let quickest = *times.first()?;
        let gap_ns = times.get(1).map_or(0.0, |next| next.ns - quickest.ns);
        let time =
            quickest + Self::error(quickest.single_ns * SINGLE_ERROR / (times.len() as f64).sqrt());
        let measured_ns = times.iter().map(|time| time.measured_ns).fold(f64::INFINITY, f64::min);
        Some(Self { below_ns: time.below_ns + gap_ns, measured_ns, ..time })
    }
}

impl Figures {
    fn of(merged: &Merged) -> Self {
        let stats = &merged.stats;
        Self {
            calls: stats.calls as f64,
            self_ns: stats.own_ns() as f64,
            total_ns: stats.total_ns as f64,
            thread_ns: merged.threads.sum_ns as f64,
            p50_ns: stats.durations.quantile(0.5) as f64,
            p99_ns: stats.durations.quantile(0.99) as f64,
            self_error_ns: stats
                .estimate
                .covers_self()
                .then(|| stats.estimate.self_error_ns() as f64),
        }
    }

    fn sum(calls: f64, ns: f64) -> Self {
        Self { calls, self_ns: ns, total_ns: ns, thread_ns: ns, ..Self::default() }
    }

    fn times(self, factor: f64) -> Self {
        Self {
            calls: self.calls * factor,
            self_ns: self.self_ns * factor,
            total_ns: self.total_ns * factor,
            thread_ns: self.thread_ns * factor,
            self_error_ns: self.self_error_ns.map(|ns| ns * factor),
            ..self
        }
    }
}
