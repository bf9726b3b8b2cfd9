use timed_state_profile::{MetricTable, Profile, Stats, Summary};
use timed_state_report::View;

use crate::builder::Choices;
use crate::copies::forward;
use crate::output::Scope;
use crate::{Backend, Snapshot, Totals, control, heap, output};

/// The figures so far, and where they go.
pub struct Results;

impl Results {
    /// Saves the profile now, if the run has a folder.
    pub fn save() {
        forward!(save());
        heap::uncounted(output::saving::save);
    }

    /// This rank's figures.
    pub fn summary() -> Summary {
        let ticks = control::measure();
        heap::uncounted(|| Summary::of(&ticks.unwrap_or_default().into_ns()))
    }

    /// Makes the whole job's report, if one is wanted, in place of this rank's own at exit.
    pub fn report(summary: &Summary) {
        forward!(report_job(summary.clone()));
        output::report_once(Scope::Job, |format, options| {
            View::new(summary, &options).render(format)
        });
    }

    /// Makes the report that is due at exit, for a process that will be ended without one.
    pub fn report_own() {
        forward!(report_rank());
        output::report_once(Scope::Rank, |format, options| {
            crate::snapshot().render(format, options)
        });
    }

    /// A snapshot's figures, in nanoseconds.
    pub fn profile(snapshot: &Snapshot) -> Profile {
        snapshot.profile()
    }

    pub fn totals(stats: Stats, metrics: &MetricTable) -> Totals {
        Totals::new(stats, metrics)
    }

    /// Adds a backend without asking for a report.
    pub fn add_backend(backend: impl Backend) {
        Choices::default().apply(vec![Box::new(backend)]);
    }
}
