use timed_state_core::boundary::compute;
use timed_state_profile::{MetricTable, Profile, Stats, Summary};

use crate::config::Choices;
use crate::entry::request;
use crate::{Backend, Snapshot, Totals, builder};

/// The figures so far, and where they go.
pub struct Results;

impl Results {
    /// Saves the profile now, if the run has a folder.
    pub fn save() {
        request(|recorder| recorder.save());
    }

    /// This rank's figures.
    pub fn summary() -> Summary {
        let ticks = request(|recorder| recorder.measure());
        compute(|| Summary::of(&ticks.unwrap_or_default().into_ns()))
    }

    /// Makes the whole job's report, if one is wanted, in place of this rank's own at exit.
    pub fn report(summary: &Summary) {
        request(|recorder| recorder.report_job(summary.clone()));
    }

    /// A snapshot's figures, in nanoseconds.
    pub fn profile(snapshot: &Snapshot) -> Profile {
        snapshot.profile()
    }

    pub fn totals(stats: Stats, metrics: &MetricTable) -> Totals {
        Totals::new(stats, metrics)
    }

    /// Says that the process runs benchmarks, whose calls are all timed unless the user asks for a budget.
    pub fn begin_benchmarks() {
        request(|recorder| recorder.begin_benchmarks());
    }

    /// Adds a backend without asking for a report.
    pub fn add_backend(backend: impl Backend) {
        builder::apply(Choices::default(), vec![Box::new(backend)]);
    }
}
