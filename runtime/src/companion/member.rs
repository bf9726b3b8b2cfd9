use timed_state_profile::{Ending, Process};

use crate::config::{Destination, process};
use crate::copies::interface::HostPriority;
use crate::copies::{directory, forward};
use crate::output::{self, change};

/// This process as a member of a parallel job.
pub struct Member;

impl Member {
    /// For a preloaded library: a process that never enters a state, such as the launcher, stays silent.
    pub fn stay_dormant() {
        output::stay_dormant();
    }

    /// Says that this copy of the runtime has the MPI wrappers, and so had better be the one that records.
    pub fn offer_to_host() {
        directory::add_priority(HostPriority::WrapsMpi);
    }

    /// The process as its launcher describes it, without starting the runtime.
    pub fn launched_as() -> Process {
        process::this_process()
    }

    /// Corrects what the launcher said.
    pub fn set_rank(rank: u32, size: u32) {
        forward!(set_rank(rank, size));
        change(|shared| (shared.run.process.rank, shared.run.process.size) = (rank, Some(size)));
    }

    /// Says that another job started this one, and handed down its variables.
    pub fn set_spawned() {
        forward!(set_spawned());
        change(|shared| {
            shared.run.process.spawned = true;
            if let Some(Destination::File(path)) = &mut shared.settings.report_file {
                path.push(".%p");
            }
        });
    }

    /// Whether the ranks may communicate on our behalf.
    pub fn may_gather() -> bool {
        forward!(may_gather());
        change(|shared| shared.settings.gather.unwrap_or(true)).unwrap_or(false)
    }

    /// Begins the time by which the job's efficiency is judged. A process that exits after this, and
    /// before [`Self::end`], has aborted.
    pub fn join() {
        forward!(join_job());
        change(|shared| {
            shared.run.ending_at_exit = Ending::Aborted;
            shared.run.parallel.set_in_job(true);
        });
    }

    /// Ends the time that [`Self::join`] began, and records how the process has ended. Nothing that
    /// the process does later changes that.
    pub fn end(ending: Ending) {
        forward!(end_job(ending));
        change(|shared| {
            shared.run.parallel.set_in_job(false);
            shared.run.end(ending);
        });
    }
}
