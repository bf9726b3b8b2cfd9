use timed_state_core::boundary::compute;
use timed_state_profile::{Ending, Process};

use crate::config::{environment, process};
use crate::copies::Recorder;
use crate::entry::{self, request};

/// This process as a member of a parallel job.
pub struct Member;

impl Member {
    /// For a preloaded library: a process that never enters a state, such as the launcher, stays silent.
    pub fn stay_dormant() {
        entry::stay_dormant();
    }

    /// Says that this copy of the runtime has the MPI wrappers, and so had better be the one that records.
    pub fn offer_to_host() {
        entry::offer_to_host();
    }

    /// Says that any other copy that can do as much had better be the one that records.
    pub fn host_only_if_needed() {
        entry::host_only_if_needed();
    }

    /// If `timed-state run` has started this process, begins to sample it, whether or not it will have states.
    pub fn watch_program() {
        if compute(environment::is_watched) {
            request(|recorder| recorder.watch());
        }
    }

    /// The process as its launcher describes it, without starting the runtime.
    pub fn launched_as() -> Process {
        process::this_process()
    }

    /// Corrects what the launcher said.
    pub fn set_rank(rank: u32, size: u32) {
        request(|recorder| recorder.set_rank(rank, size));
    }

    /// Says that another job started this one, and handed down its variables.
    pub fn set_spawned() {
        request(|recorder| recorder.set_spawned());
    }

    /// Whether the ranks' profiles may be merged.
    pub fn may_gather() -> bool {
        request(|recorder| recorder.may_gather())
    }

    /// Whether the user wants them merged by messages.
    pub fn gathers_through_mpi() -> bool {
        request(|recorder| recorder.gathers_through_mpi())
    }

    /// For the end of `MPI_Init`: whether all ranks are to make a communicator of ours now. All get the same answer.
    pub fn may_open_channel() -> bool {
        request(|recorder| recorder.may_open_channel())
    }

    /// Removes the files by which the ranks have agreed on that, once none can be waiting for a yes.
    pub fn end_roll_call() {
        request(|recorder| recorder.end_roll_call());
    }

    /// Runs `finalize`, and has the rank's figures merged with those of the others at its exit.
    pub fn meet_around<R>(finalize: impl FnOnce() -> R) -> R {
        request(|recorder| recorder.come_to_meeting(false));
        let result = finalize();
        request(|recorder| recorder.come_to_meeting(true));
        result
    }

    /// Saves the profile and makes the report of a process that will be ended without an exit.
    pub fn abort() {
        request(abort);
    }

    /// The same within a bound, for a signal's handler.
    pub fn abort_hastily() {
        entry::haste::hastily(&abort);
    }

    /// Begins the time by which the job's efficiency is judged. A process that exits after this, and
    /// before [`Self::end`], has aborted.
    pub fn join() {
        request(|recorder| recorder.join_job());
    }

    /// Ends the time that [`Self::join`] began, and records how the process has ended. Nothing that
    /// the process does later changes that.
    pub fn end(ending: Ending) {
        request(|recorder| recorder.end_job(ending));
    }
}

fn abort(recorder: &dyn Recorder) {
    recorder.end_job(Ending::Aborted);
    recorder.save();
    recorder.report_rank();
}
