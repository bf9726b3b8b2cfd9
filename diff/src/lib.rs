//! Comparing runs before and after a change. `docs/guides/benchmarks.md` gives the method.
//!
//! This crate serves the command and `timed-state-bench`, which pin it to one version. None of it is a stable interface.

#![forbid(unsafe_code)]

mod amounts;
mod code;
mod json;
mod remarks;
mod render;
mod run;
mod side;
mod student;
mod words;

use std::collections::{BTreeSet, HashMap};

use self::amounts::Compared;
use self::code::ComparedCode;
pub use self::render::{DiffFormat, render};
pub use self::run::Run;
use self::run::{Figures, Subject};
use self::side::Side;
use self::student::{Change, Measured, Quantiles, Verdict};

/// A part of the run has to change by this share of it to matter.
const LEAST_SHARE: f64 = 0.01;
/// Without a threshold, changes below this are not called out.
const DEFAULT_THRESHOLD: f64 = 0.05;

/// One row of a comparison.
#[derive(Clone, Debug)]
struct Line {
    subject: Subject,
    /// Its name, with its group if another state has that name too.
    label: String,
    /// Before and now. A side that lacks the row has no figures, and no time.
    figures: [Option<Figures>; 2],
    ns: [f64; 2],
    change: Option<Change>,
    verdict: Verdict,
}

/// What changed between the runs before and those after.
#[derive(Clone, Debug)]
pub struct Diff {
    /// The benchmark's name, or empty.
    name: String,
    wall: Line,
    /// The wall time without what other processes have cost. It decides.
    undisturbed: Line,
    /// The states and the untimed time, the cause first.
    parts: Vec<Line>,
    /// The rows of the account, the CPU time and other sums.
    sums: Vec<Line>,
    threshold: f64,
    /// How many runs each side has, and whether they took turns.
    runs: [usize; 2],
    are_paired: bool,
    amounts: Compared,
    code: ComparedCode,
    remarks: Vec<String>,
}

impl Subject {
    fn is_state(&self) -> bool {
        matches!(self, Self::State { .. })
    }

    fn name(&self) -> &str {
        match self {
            Self::State { name, .. } => name,
            Self::Untimed => timed_state_report::UNTIMED,
            Self::Account(_, _, name) => name,
            Self::AllStates => "(all states)",
            Self::OutsideMpi => timed_state_report::OUTSIDE_MPI,
            Self::Wall | Self::Undisturbed => "(wall time)",
            Self::Cpu => "(CPU time)",
        }
    }

    fn group(&self) -> &str {
        if let Self::State { group, .. } = self { group } else { "" }
    }
}

impl Diff {
    /// Compares one or more runs of each side. `None` if a side has none.
    #[must_use]
    pub fn new(old_runs: &[Run], new_runs: &[Run], threshold: Option<f64>) -> Option<Self> {
        let (ranks, _) = (old_runs.first()?.summary.ranks.len(), new_runs.first()?);
        let per_rank = old_runs.iter().chain(new_runs).any(|run| run.summary.ranks.len() != ranks);
        let (old, mut new) = (Side::new(old_runs, per_rank), Side::new(new_runs, per_rank));
        let machine = old.reference_ps().zip(new.reference_ps()).map(|(old, new)| new / old);
        let machine = machine.filter(|ratio| ratio.is_normal());
        for row in new.rows.values_mut() {
            if let (Measured::Once { ns, error_ns, .. }, Some(ratio)) = (&mut row.time, machine) {
                *error_ns = error_ns.hypot(*ns * (1.0 - 1.0 / ratio));
            }
        }

        let (threshold, are_paired) =
            (threshold.unwrap_or(DEFAULT_THRESHOLD), old.is_paired_with(&new));
        let least_ns = LEAST_SHARE * old.rows.get(&Subject::Wall)?.time.ns();
        let subjects: BTreeSet<_> = old.rows.keys().chain(new.rows.keys()).collect();
        let (mut namesakes, mut t) = (HashMap::<&str, u32>::new(), Quantiles::default());
        for state in subjects.iter().filter(|subject| subject.is_state()) {
            *namesakes.entry(state.name()).or_default() += 1;
        }
        let mut line = |subject: &Subject| {
            let rows = [&old, &new].map(|side| side.rows.get(subject));
            let ns = rows.map(|row| row.map_or(0.0, |row| row.time.ns()));
            let change = rows[0]
                .zip(rows[1])
                .map(|(old, new)| Change::new(&old.time, &new.time, are_paired, &mut t));
            let verdict = match (rows[0], change) {
                (_, Some(change)) => change.verdict(threshold.max(least_ns / ns[0].max(1e-3))),
                (None, None) => Verdict::Added,
                (Some(_), None) => Verdict::Removed,
            };
            let label = match namesakes.get(subject.name()).filter(|_| subject.is_state()) {
                Some(2..) => format!("{} [{}]", subject.name(), subject.group()),
                _ => subject.name().to_owned(),
            };
            let figures = rows.map(|row| Some(row?.figures));
            Line { subject: subject.clone(), label, figures, ns, change, verdict }
        };
        let (wall, undisturbed) = (line(&Subject::Wall), line(&Subject::Undisturbed));
        let others =
            subjects.into_iter().filter(|it| !matches!(it, Subject::Wall | Subject::Undisturbed));
        let (mut parts, sums): (Vec<_>, _) =
            others.map(line).partition(|line| line.subject <= Subject::Untimed);
        let order = |line: &Line| (line.moved_ns().abs() < least_ns, line.verdict);
        parts.sort_by(|a, b| {
            order(a).cmp(&order(b)).then(b.moved_ns().abs().total_cmp(&a.moved_ns().abs()))
        });

        let typical = [old.typical(), new.typical()];
        Some(Self {
            name: typical[1].benchmark.as_ref().map(|it| it.name.clone()).unwrap_or_default(),
            wall: Line { verdict: undisturbed.verdict, ..wall },
            undisturbed,
            parts,
            sums,
            threshold,
            runs: [old_runs.len(), new_runs.len()],
            are_paired,
            amounts: Compared::new(typical[0], typical[1]),
            code: ComparedCode::new(typical),
            remarks: remarks::of(typical[0], typical[1], machine),
        })
    }

    /// Whether the run is slower, or a part of it that no other has made up for.
    #[must_use]
    pub fn has_regression(&self) -> bool {
        self.wall.verdict == Verdict::Slower || self.costly_part().is_some()
    }

    /// The first part that is slower, if the run has lost at least half as much time.
    fn costly_part(&self) -> Option<&Line> {
        let lost_ns = self.undisturbed.moved_ns();
        self.parts
            .iter()
            .find(|part| part.verdict == Verdict::Slower && part.moved_ns() < 2.0 * lost_ns)
    }

    /// Whether the whole interval of the wall time gives one verdict, so that more runs would not change that.
    #[must_use]
    pub fn is_clear(&self) -> bool {
        self.undisturbed.change.is_some_and(|change| change.is_clear(self.threshold))
    }

    /// About how many runs of each side would give a verdict. `None` if there is one, or if that would take too many.
    fn runs_needed(&self) -> Option<u32> {
        let change =
            self.undisturbed.change.filter(|_| self.wall.verdict == Verdict::CannotTell)?;
        change.runs_needed(self.threshold, &mut Quantiles::default())
    }

    /// The least change that can matter.
    fn least_ns(&self) -> f64 {
        LEAST_SHARE * self.wall.ns[0]
    }

    fn account(&self) -> impl Iterator<Item = &Line> {
        self.sums.iter().filter(|line| matches!(line.subject, Subject::Account(..)))
    }
}

impl Line {
    fn moved_ns(&self) -> f64 {
        self.ns[1] - self.ns[0]
    }
}
