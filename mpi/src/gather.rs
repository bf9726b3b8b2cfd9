//! Merging all ranks' profiles over MPI.

use std::fmt;

use timed_state::__companion::{RECORDS, Results, compute, warn};
use timed_state::{Format, Totals};
use timed_state_profile::{Stats, Summary, merge_partners};
use timed_state_report::{View, ViewOptions};

use crate::channel::{Channel, GatherError, LINK};
use crate::ffi::lock;

/// Merges what all ranks have measured so far. Rank 0 gets the result, and the others `None`.
///
/// This is a collective call: every rank of `MPI_COMM_WORLD` must make it, from a thread that may
/// call MPI. The first call must come in the same order as the rank's other collectives there.
///
/// ```no_run
/// if let Some(job) = timed_state_mpi::gather()? {
///     println!("{job}");
/// }
/// # Ok::<(), timed_state_mpi::GatherError>(())
/// ```
///
/// # Errors
///
/// Outside `MPI_Init` and `MPI_Finalize`, with `TIMED_STATE_GATHER=off`, or if MPI fails.
pub fn gather() -> Result<Option<JobProfile>, GatherError> {
    if !RECORDS {
        return Ok(None);
    }
    compute(|| Ok(merge(lock(&LINK).open()?)?.map(JobProfile)))
}

/// A rank holds its own summary and one child's, whatever the size of the job.
pub(crate) fn merge(channel: &Channel) -> Result<Option<Summary>, GatherError> {
    let (partners, mut summary) = (merge_partners(channel.rank, channel.size), Results::summary());
    for child in partners.children {
        // The parent is waiting, so go on: the report will name these ranks as missing.
        match channel.receive(child).map(|bytes| Summary::decode(&bytes)) {
            Ok(Ok(theirs)) => summary.merge(&theirs),
            Ok(Err(error)) => warn(format_args!("the summary from rank {child} {error}")),
            Err(error) => warn(format_args!("no summary came from rank {child}: {error}")),
        }
    }
    match partners.parent {
        Some(parent) => channel.send(parent, &summary.encode()).map(|()| None),
        None => Ok(Some(summary)),
    }
}

/// All ranks' figures, merged. It prints as the tree report.
#[derive(Clone, Debug)]
pub struct JobProfile(Summary);

impl JobProfile {
    /// The number of ranks merged.
    #[must_use]
    pub fn ranks(&self) -> u64 {
        self.0.ranks.len()
    }

    /// The figures of the states called `name`, summed over ranks. `None` if there is no such state.
    #[must_use]
    pub fn find(&self, name: &str) -> Option<Totals> {
        let mut sum = None;
        for (_, state) in self
            .0
            .states
            .as_slice()
            .iter()
            .zip(compute(|| self.0.by_state()))
            .filter(|(info, _)| info.name == name)
        {
            compute(|| sum.get_or_insert_with(Stats::default).merge(&state.stats));
        }
        sum.map(|stats| Results::totals(stats, &self.0.metrics))
    }

    /// The report, without colour.
    #[must_use]
    pub fn report(&self, format: Format) -> String {
        // In mid-run no rank has finished, and that is no news.
        let options = ViewOptions {
            quiet_about_ranks: self.0.missing().is_empty(),
            ..ViewOptions::default()
        };
        compute(|| View::new(&self.0, &options).render(format))
    }
}

impl fmt::Display for JobProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report(Format::Tree))
    }
}
