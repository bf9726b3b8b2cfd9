//! Threads of our own. They take no signals, and run behind the boundary.
//!
//! There are two kinds. A [`Ticker`] repeats a round of work for the rest of the run, and a [`Worker`] has a
//! thread only while its queue has work.
//!
//! In our shared libraries, only `ts-meeting` calls `malloc`, for which glibc would reserve 64 MB of address space.
//!
//! | Kind | Thread | Exists |
//! |---|---|---|
//! | ticker | `ts-checkpoints` | if the run has a folder or a report, and checkpoints are on. It also ends the series' bins of wall time, and checks the budget while any state is not exact. |
//! | ticker | `ts-stacks`, `ts-events` | if stacks are sampled, and if a backend wants events |
//! | ticker | `ts-exit` | after the main thread has left by `pthread_exit`. It ends the process once only our threads are left. |
//! | worker | `ts-saving`, `ts-document`, `ts-stderr`, `ts-trace` | while there is something to write. The last stays for 60 s after each write. |
//! | worker | `ts-meeting` | while a rank writes or waits for the files of the gather |
//! | worker | `ts-names` | while it looks up names for `ts-stacks` |
//! | worker | `ts-log` | while the `log` backend describes a state that is named at run time, because the program may be inside its logger then. At exit, the `log` and `tracing` backends emit their totals on it. |
//!
//! # Who writes files
//!
//! The runtime hands the bytes of each output to a `Worker`, whose thread writes them. There is one worker for the profile,
//! one for the trace, one for the gather, one for each file of a report or of descriptions, and one for a standard error that is a file. A thread waits for a worker
//! for at most 0.5 s, or for `TIMED_STATE_SAVE_TIMEOUT` when it needs the finished file. When the trace falls behind, a thread makes the
//! short wait under its ledger's lock.
//!
//! In these cases the calling thread does the writing, under whatever locks it holds:
//!
//! - A warning or a report goes to a terminal or a pipe, or comes from a forked child.
//! - A backend that the program has added writes.
//! - The system refuses to start a worker's thread, or the process is ending in haste.
//! - A worker process hands its profile to its parent, or rank 0 gives the verdict on whether a trace's clocks can be aligned.
//! - `bench/` saves a benchmark's profile or prints its reports.

mod census;
#[cfg(target_os = "linux")]
mod exit;
mod spawn;
mod ticker;
mod worker;

pub(crate) use self::census::own_cpu_ns;
#[cfg(target_os = "linux")]
pub(crate) use self::exit::{never_outlive_the_child, never_outlive_the_program};
pub(crate) use self::spawn::start_no_more;
pub(crate) use self::ticker::Ticker;
pub(crate) use self::worker::{Worker, any_is_overdue};

/// Leaves the process without a thread of ours, until [`Ticker::release_all`].
pub(crate) fn hold_all() {
    Ticker::hold_all();
    census::wait_for_none();
}
