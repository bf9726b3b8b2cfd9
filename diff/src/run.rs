//! One run, reduced to the times that a comparison judges. Each is a part of the wall time, as the account divides it.

use std::collections::BTreeMap;

use timed_state_profile::benchmark::Benchmark;
use timed_state_profile::{
    Merged, MetricId, MpiKind, OPENMP_GROUP, Profile, Role, StateId, StateInfo, Summary, Track,
    Tracks,
};
use timed_state_report::{Account, View, ViewOptions};

use super::student::mean;

/// A benchmark is judged by at least this many samples, if it has them.
const LEAST_SAMPLES: usize = 100;

/// What a row of a comparison stands for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    State {
        group: String,
        name: String,
    },
    Untimed,
    /// A row of the account, by its place, with its key and its name.
    Account(usize, &'static str, &'static str),
    AllStates,
    OutsideMpi,
    Wall,
    /// The wall time without what other processes have cost.
    Undisturbed,
    Cpu,
}

/// A row's figures as the report has them. For a benchmark, sums are for one iteration.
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

#[derive(Clone, Debug, Default)]
pub(super) struct Entry {
    pub(super) figures: Figures,
    /// The time that is compared.
    pub(super) ns: f64,
    /// What each step or benchmark sample makes of it.
    pub(super) repeats: Vec<f64>,
}

/// A run of a program or of a benchmark.
#[derive(Clone, Debug)]
pub struct Run {
    /// All its ranks.
    pub summary: Summary,
    pub(super) benchmark: Option<Benchmark>,
}

impl Run {
    /// `benchmark` is that of its one rank, if it has any.
    #[must_use]
    pub fn new(summary: Summary, benchmark: Option<Benchmark>) -> Self {
        Self { summary, benchmark }
    }

    /// The run of one process.
    #[must_use]
    pub fn of(profile: &Profile) -> Self {
        Self::new(Summary::of(profile), profile.benchmark.clone())
    }

    fn entered(&self) -> impl Iterator<Item = &StateInfo> + Clone {
        self.summary.tree.nodes().iter().map(|node| &self.summary.states[node.state])
    }

    /// Whether the two may be of one program: they have entered a state in common, or have no annotations.
    #[must_use]
    pub fn is_related_to(&self, other: &Self) -> bool {
        let own: std::collections::HashSet<_> =
            self.entered().map(|state| (&state.group, &state.name)).collect();
        let is_ours = |state: &StateInfo| state.is_wrapped_call() || state.group == OPENMP_GROUP;
        other.entered().any(|state| own.contains(&(&state.group, &state.name)))
            || self.entered().chain(other.entered()).all(is_ours)
    }

    pub(super) fn iterations(&self) -> f64 {
        self.benchmark.as_ref().map_or(1, |benchmark| benchmark.iterations.max(1)) as f64
    }

    pub(super) fn wall_ns(&self) -> f64 {
        self.summary.account.run.max_ns as f64 / self.iterations()
    }

    /// The tenth of a benchmark's samples around which its fixed work was quickest. Another process on the core's SMT
    /// sibling slows a thread without making it wait, and that work shows it.
    fn calm_samples(&self) -> Vec<usize> {
        let reference = self.benchmark.as_ref().map_or(&[][..], |it| &it.reference_ps);
        let mut all = Vec::from_iter(0..reference.len());
        all.sort_by_key(|&at| reference[at].max(reference[at.saturating_sub(1)]));
        all.truncate((all.len() / 10).max(LEAST_SAMPLES));
        all
    }

    /// What the fixed work took in those.
    pub(super) fn reference_ps(&self) -> Option<f64> {
        let all = &self.benchmark.as_ref()?.reference_ps;
        Some(mean(&Vec::from_iter(self.calm_samples().into_iter().map(|at| all[at] as f64))))
    }

    /// The share of the run that other processes have cost: the wait for a core, and as much of the other cores'
    /// waiting as that can have caused. A job that has too many threads is its own cause.
    fn disturbed(&self, account: &Account) -> f64 {
        let (waited, others) = (account.descheduled.share, self.summary.account.lanes.max(1) - 1);
        let waiting = account.mpi_waiting.high + account.thread_waiting.share;
        match self.summary.scheduling.is_crowded() {
            true => 0.0,
            false => waited + waiting.min(waited * others as f64),
        }
    }

    /// What each bin of steps makes of the part of `ns` that lies in steps. `track` says how that was spread, and `whole_ns`
    /// of it stand for all of `ns`.
    fn by_steps(&self, track: &Track, whole_ns: u64, ns: f64) -> Vec<f64> {
        let (steps, bins) = (&self.summary.series.steps, self.summary.series.inner_bins());
        let factor = ns / whole_ns.max(1) as f64 * steps.sum_of(bins.clone()) as f64;
        let with_steps = bins.filter(|&bin| steps.get(bin) > 0);
        with_steps.map(|bin| factor * track.get(bin) as f64 / steps.get(bin) as f64).collect()
    }

    /// Every row that this run has. With `per_rank`, the report's figures are means over the ranks, and not sums.
    pub(super) fn entries(&self, per_rank: bool) -> BTreeMap<Subject, Entry> {
        let options = ViewOptions::default();
        let (summary, view) = (&self.summary, View::new(&self.summary, &options));
        let (account, waits, tracks) =
            (view.account(), view.wait_by_state(), summary.series.by_state());
        let (each, ranks) = (1.0 / self.iterations(), summary.ranks.len().max(1) as f64);
        let (wall_ns, of_figures) = (self.wall_ns(), each / if per_rank { ranks } else { 1.0 });

        // While a state runs alone, the idle cores' time is its own too.
        let of_code = |state: Option<StateId>| {
            let spent = summary.account.spent(state);
            wall_ns * account.share_of(spent.work_ns.saturating_add(spent.serial_ns))
        };
        let (calm, samples) =
            (self.calm_samples(), self.benchmark.as_ref().map(|it| it.reference_ps.len()));
        // An earlier release left out the samples in which a state did not run.
        let by_samples = |ps: &[u64], ns: f64, only_calm: bool| -> Vec<f64> {
            let all = Vec::from_iter(ps.iter().map(|&ps| ps as f64));
            let factor = ns / mean(&all).max(1.0);
            match only_calm && samples == Some(all.len()) {
                true => calm.iter().map(|&at| all[at] * factor).collect(),
                false => all.into_iter().map(|ps| ps * factor).collect(),
            }
        };
        let judged = |ns, repeats: &[f64]| {
            if samples.is_none() || repeats.is_empty() { ns } else { mean(repeats) }
        };
        let (mut entries, mut all) = (BTreeMap::new(), Entry::default());
        for (id, state) in view.all_entered() {
            let StateInfo { group, name, .. } = summary.states[id].clone();
            let ns = match view.kind(id) {
                Some(MpiKind::SetUp) => 0.0,
                _ if summary.states[id].is_wrapped_call()
                    || summary.states[id].role == Role::FileIo =>
                {
                    state.stats.own_ns().saturating_sub(waits[id.index()]) as f64 * each / ranks
                }
                _ => of_code(Some(id)),
            };
            let repeats = match &self.benchmark {
                Some(benchmark) => benchmark.own_ps.get(&id).map(|ps| by_samples(ps, ns, true)),
                None => tracks
                    .get(&id)
                    .map(Tracks::own_ns)
                    .map(|own| self.by_steps(&own, own.sum(), ns)),
            };
            let repeats = repeats.unwrap_or_default();
            let ns = judged(ns, &repeats);
            let figures = Figures::of(state).times(of_figures);
            all.figures = Figures::sum(
                all.figures.calls + figures.calls,
                all.figures.self_ns + figures.self_ns,
            );
            all.ns += ns;
            let entry = Entry { figures, ns, repeats };
            entries.insert(Subject::State { group, name }, entry);
        }
        entries.insert(Subject::AllStates, all);

        let sum = |ns: f64| Entry { figures: Figures::sum(0.0, ns), ns, repeats: Vec::new() };
        let part_of_run = |ns: f64, only_calm| {
            let repeats = match &self.benchmark {
                Some(benchmark) => by_samples(&benchmark.wall_ps, ns, only_calm),
                None => self.by_steps(&summary.series.wall_ns, summary.account.run.sum_ns, ns),
            };
            Entry { ns: judged(ns, &repeats), repeats, ..sum(ns) }
        };
        let of_run = |ns| part_of_run(ns, false);
        let untimed = Entry {
            figures: Figures::sum(0.0, summary.untimed_ns() as f64 * of_figures),
            ns: of_code(None),
            repeats: self.by_steps(&summary.series.untimed_ns, summary.untimed_ns(), of_code(None)),
        };
        entries.extend([
            (Subject::Untimed, untimed),
            (Subject::Wall, of_run(wall_ns)),
            (Subject::Undisturbed, part_of_run(wall_ns * (1.0 - self.disturbed(account)), true)),
        ]);
        for (at, (key, name, row)) in account.rows().into_iter().enumerate() {
            entries.insert(Subject::Account(at, key, name), of_run(wall_ns * row.share));
        }
        let useful = &summary.useful;
        let outside_ns = (useful.ranks > 0).then(|| useful.mean_ns(useful.ranks.into()) as f64);
        entries.extend(outside_ns.map(|ns| (Subject::OutsideMpi, sum(ns))));
        let cpu_ns = summary.counters.get(MetricId::CPU_TIME).filter(|_| self.benchmark.is_none());
        entries.extend(cpu_ns.map(|ns| (Subject::Cpu, of_run(ns as f64))));
        entries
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

    /// The mean of `runs` runs, of which those that have the row have `all`.
    pub(super) fn mean(all: &[Self], runs: usize) -> Self {
        let sum = |figure: fn(&Self) -> f64| all.iter().map(figure).sum::<f64>();
        Self {
            calls: sum(|it| it.calls),
            self_ns: sum(|it| it.self_ns),
            total_ns: sum(|it| it.total_ns),
            thread_ns: sum(|it| it.thread_ns),
            p50_ns: sum(|it| it.p50_ns) / all.len() as f64,
            p99_ns: sum(|it| it.p99_ns) / all.len() as f64,
            self_error_ns: all.iter().filter_map(|it| it.self_error_ns).reduce(f64::hypot),
        }
        .times(1.0 / runs as f64)
    }
}
