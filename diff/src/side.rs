//! The runs before a change, or those after it.

use std::collections::BTreeMap;

use super::run::{Figures, Run, Subject};
use super::student::{Measured, mean};

/// One run cannot show how much runs differ, so its times are taken to have this relative standard deviation. A
/// benchmark has half of that, since it also measures the machine's speed.
const BETWEEN_RUNS: f64 = 0.05;

/// A row on one side.
#[derive(Clone, Debug)]
pub(super) struct Row {
    /// The mean of the runs.
    pub(super) figures: Figures,
    pub(super) time: Measured,
}

pub(super) struct Side<'a> {
    /// In the order in which they began. There is at least one.
    pub(super) runs: Vec<&'a Run>,
    pub(super) rows: BTreeMap<Subject, Row>,
}

fn began(run: &Run) -> u64 {
    run.summary.origin.process.started_unix_ns
}

impl<'a> Side<'a> {
    pub(super) fn new(runs: &'a [Run], per_rank: bool) -> Self {
        let mut runs = Vec::from_iter(runs);
        runs.sort_by_key(|run| began(run));
        let mut all = BTreeMap::<Subject, (Vec<Figures>, Measured)>::new();
        for (at, run) in runs.iter().enumerate() {
            for (subject, entry) in run.entries(per_rank) {
                let relative = entry
                    .figures
                    .self_error_ns
                    .map_or(0.0, |ns| ns / entry.figures.self_ns.max(1e-3));
                let (figures, time) = all.entry(subject).or_insert_with(|| match runs.len() {
                    1 => {
                        let between =
                            BETWEEN_RUNS / if run.benchmark.is_some() { 2.0 } else { 1.0 };
                        let (ns, error_ns) = (entry.ns, entry.ns * between.hypot(relative / 1.96));
                        (Vec::new(), Measured::Once { ns, repeats: entry.repeats, error_ns })
                    }
                    count => (Vec::new(), Measured::Runs(vec![0.0; count])),
                });
                figures.push(entry.figures);
                if let Measured::Runs(times) = time {
                    times[at] = entry.ns;
                }
            }
        }
        let row = |(subject, (figures, time)): (_, (Vec<_>, _))| {
            (subject, Row { figures: Figures::mean(&figures, runs.len()), time })
        };
        Self { rows: all.into_iter().map(row).collect(), runs }
    }

    /// The run with the median wall time, whose metrics and stack samples are shown.
    pub(super) fn typical(&self) -> &'a Run {
        let mut runs = self.runs.clone();
        runs.sort_by(|first, second| first.wall_ns().total_cmp(&second.wall_ns()));
        runs[(runs.len() - 1) / 2]
    }

    pub(super) fn reference_ps(&self) -> Option<f64> {
        Some(mean(&self.runs.iter().map(|run| run.reference_ps()).collect::<Option<Vec<_>>>()?))
    }

    /// Whether each repeat has a partner on the `other` side: the run that came just before or after it, or the same step.
    pub(super) fn is_paired_with(&self, other: &Self) -> bool {
        match (&self.runs[..], &other.runs[..]) {
            ([own], [other]) => {
                own.benchmark.is_none()
                    && own.summary.series.most_steps == other.summary.series.most_steps
            }
            (own, other) => {
                let pairs =
                    Vec::from_iter(own.iter().zip(other).map(|(a, b)| [began(a), began(b)]));
                let follows = |two: &[[u64; 2]]| two[0].iter().max() < two[1].iter().min();
                own.len() == other.len() && pairs.windows(2).all(follows)
            }
        }
    }
}
