//! Comparing runs before and after a change. `docs/guides/benchmarks.md` gives the method.
//!
//! This crate serves the command and `timed-state-bench`, which pin it to one version. None of it is a stable interface.

#![forbid(unsafe_code)]

mod amounts;
mod code;
mod remarks;
mod render;
mod run;
mod time;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use timed_state_profile::{MpiKind, Role, StateInfo};

use self::amounts::Compared;
use self::code::ComparedCode;
pub use self::render::{DiffFormat, render};
use self::run::{Entry, Subject, Terms};
pub use self::run::{RankTimes, Run};
use self::time::Time;
use self::verdict::{Change, Verdict};
use timed_state_report::units::counted;

/// A change of less than this share of the run never fails the gate.
const LEAST_SHARE: f64 = 0.01;
/// A state can differ by this share of the program's work between two processes of one program, for instance because of
/// where its memory lies. Nothing within one run shows that.
const CHANCE_SHARE: f64 = 0.02;
/// Without a threshold, changes below this are not called out.
const DEFAULT_THRESHOLD: f64 = 0.05;
/// A different build can by itself move a self time by this share of the cost of each timed call.
const COST_ERROR: f64 = 0.125;

/// One row of a comparison.
#[derive(Clone, Debug)]
struct Line {
    subject: Subject,
    old: Option<Entry>,
    new: Option<Entry>,
    /// `None` unless both sides have it, and it is judged.
    change: Option<Change>,
    verdict: Verdict,
}

/// What changed between the runs before and those after.
#[derive(Clone, Debug)]
pub struct Diff {
    /// The benchmark's name, or empty.
    name: String,
    /// The states and the untimed time, the cause first.
    parts: Vec<Line>,
    /// The times that consist of those.
    sums: Vec<Line>,
    /// The least change that can matter.
    least_ns: f64,
    amounts: Compared,
    code: ComparedCode,
    remarks: Vec<String>,
}

/// The runs before a change, or those after it.
struct Side<'a> {
    /// The quickest, whose calls and amounts are shown.
    shown: &'a Run,
    entries: BTreeMap<Subject, Entry>,
    reference_ns: Option<f64>,
}

impl<'a> Side<'a> {
    fn new(runs: &'a [Run], terms: Terms) -> Option<Self> {
        let mut sorted: Vec<_> = runs.iter().collect();
        let wall_ns = |run: &Run| run.wall_ns() as f64 / run.iterations();
        sorted.sort_by(|first, second| wall_ns(first).total_cmp(&wall_ns(second)));
        let mut all = BTreeMap::<Subject, Vec<Entry>>::new();
        for (subject, entry) in sorted.iter().flat_map(|run| run.entries(terms)) {
            all.entry(subject).or_default().push(entry);
        }
        let reduce = |(subject, entries): (Subject, Vec<Entry>)| {
            let time = Time::of_runs(entries.iter().map(|entry| entry.time).collect())?;
            Some((subject, Entry { time, ..entries[0] }))
        };
        Some(Self {
            shown: sorted.first()?,
            entries: all.into_iter().filter_map(reduce).collect(),
            reference_ns: runs.iter().filter_map(Run::reference_ns).reduce(f64::min),
        })
    }

    /// Whether a row grows just because other threads are delayed: they idle, or wait at a barrier.
    fn follows_other_threads(&self, subject: &Subject) -> bool {
        let summary = &self.shown.summary;
        match subject {
            Subject::Untimed => summary.threads > summary.ranks.len(),
            Subject::State { group, name } => summary
                .states
                .find(group, name)
                .is_some_and(|id| summary.states[id].role == Role::Barrier),
            _ => false,
        }
    }

    /// How many ranks' times a row sums up.
    fn summed(&self, terms: Terms) -> f64 {
        if terms.per_rank { 1.0 } else { self.shown.summary.ranks.len().max(1) as f64 }
    }

    fn measured_ns(&self, subject: &Subject) -> f64 {
        self.entries.get(subject).map_or(0.0, |entry| entry.time.measured_ns)
    }

    fn run_ns(&self, terms: Terms) -> f64 {
        self.measured_ns(&Subject::AllStates)
            .max(self.measured_ns(&Subject::Wall) * self.summed(terms))
    }

    /// The run without our overhead, and without waiting in MPI.
    fn work_ns(&self) -> f64 {
        self.measured_ns(&Subject::AllStates) + self.measured_ns(&Subject::Untimed)
    }
}

impl Subject {
    /// Waiting is the effect of other rows, and the time that MPI takes to start is up to the launcher.
    fn is_judged(&self) -> bool {
        match self {
            Self::State { group, name } => {
                MpiKind::of(&StateInfo::new(group, name)) != Some(MpiKind::SetUp)
            }
            _ => *self != Self::Waiting,
        }
    }

    fn is_state(&self) -> bool {
        matches!(self, Self::State { .. })
    }

    fn name(&self) -> &str {
        match self {
            Self::State { name, .. } => name,
            Self::Untimed => timed_state_report::UNTIMED,
            Self::AllStates => "(all states)",
            Self::Waiting => "(waiting in MPI)",
            Self::OutsideMpi => timed_state_report::OUTSIDE_MPI,
            Self::Wall => "(wall time)",
        }
    }

    fn group(&self) -> &str {
        if let Self::State { group, .. } = self { group } else { "" }
    }
}

impl Diff {
    /// Compares one or more runs of each side. `None` if the sides entered no state in common.
    #[must_use]
    pub fn new(old_runs: &[Run], new_runs: &[Run], threshold: Option<f64>) -> Option<Self> {
        let (first, all) = (old_runs.first()?, || old_runs.iter().chain(new_runs));
        let terms = Terms {
            cost_error: if all().any(|run| remarks::has_overhead_in_one(first, run)) {
                0.5
            } else {
                COST_ERROR
            },
            per_rank: all().any(|run| run.summary.ranks.len() != first.summary.ranks.len()),
        };
        let (old, new) = (Side::new(old_runs, terms)?, Side::new(new_runs, terms)?);
        old.entries
            .keys()
            .find(|subject| subject.is_state() && new.entries.contains_key(subject))?;

        let machine = old.reference_ns.zip(new.reference_ns).map(|(old, new)| new / old);
        let machine = machine.filter(|ratio| ratio.is_normal());
        let least_ns = old.run_ns(terms) * LEAST_SHARE;
        let is_single = old_runs.len().min(new_runs.len()) == 1 && first.benchmark.is_none();
        let chance_ns = if is_single { old.work_ns() * CHANCE_SHARE } else { 0.0 };
        let line = |subject: &Subject| {
            // Unlike a state, the untimed time is 0 where a run has none.
            let or_zero = (*subject == Subject::Untimed).then(Entry::default);
            let [before, after] =
                [&old, &new].map(|side| side.entries.get(subject).copied().or(or_zero));
            let change =
                before.zip(after).filter(|_| subject.is_judged()).map(|(before, after)| {
                    let change = Change::new(before.time, after.time, machine.unwrap_or(1.0));
                    let may_be_chance = *subject != Subject::Wall
                        && (after.time.ns - before.time.ns).abs() < chance_ns;
                    let is_effect =
                        [&old, &new].iter().any(|side| side.follows_other_threads(subject));
                    if is_effect || may_be_chance { change.doubtful() } else { change }
                });
            let least_ns =
                if *subject == Subject::Wall { least_ns / old.summed(terms) } else { least_ns };
            let verdict = match (before, after, change) {
                (None, ..) => Verdict::Added,
                (_, None, _) => Verdict::Removed,
                (.., None) => Verdict::Unchanged,
                (.., Some(change)) => {
                    change.verdict(threshold.unwrap_or(DEFAULT_THRESHOLD), least_ns)
                }
            };
            Line { subject: subject.clone(), old: before, new: after, change, verdict }
        };
        let subjects: BTreeSet<_> = old.entries.keys().chain(new.entries.keys()).collect();
        let (mut parts, sums): (Vec<_>, _) =
            subjects.into_iter().map(line).partition(|line| line.subject <= Subject::Untimed);
        parts.sort_by(|a, b| a.verdict.cmp(&b.verdict).then(b.moved_ns().total_cmp(&a.moved_ns())));

        let mut remarks = remarks::of(old.shown, new.shown, machine);
        if all().count() > 2 {
            let [before, after] =
                [old_runs, new_runs].map(|runs| counted(runs.len() as u64, "run"));
            remarks
                .push(format!("Each time is the quickest of {before} before, and of {after} now."));
        }
        let name = new
            .shown
            .benchmark
            .as_ref()
            .map(|benchmark| benchmark.name.clone())
            .unwrap_or_default();
        Some(Self {
            name,
            parts,
            sums,
            least_ns,
            amounts: Compared::new(old.shown, new.shown),
            code: ComparedCode::new([old.shown, new.shown], terms.per_rank),
            remarks,
        })
    }

    /// Whether a state, the untimed time or the whole run became slower by more than the threshold and the noise.
    #[must_use]
    pub fn has_regression(&self) -> bool {
        self.lines().any(|line| line.verdict == Verdict::Slower)
    }

    fn lines(&self) -> impl Iterator<Item = &Line> {
        self.parts.iter().chain(&self.sums)
    }
}

impl Line {
    fn times_ns(&self) -> [f64; 2] {
        [self.old, self.new].map(|side| side.unwrap_or_default().time.ns)
    }

    fn moved_ns(&self) -> f64 {
        let [old, new] = self.times_ns();
        if self.subject.is_judged() { (new - old).abs() } else { 0.0 }
    }
}
