//! What `timed-state-mpi` and `timed-state-bench` need of the runtime. None of it is a stable interface.

use std::fmt::Display;
use std::sync::atomic::Ordering;

use timed_state_profile::trace::{Communicator, Mark};
use timed_state_profile::{Ending, FileIo, Process, Profile, Stats, Summary};
use timed_state_report::View;

use crate::config::Destination;
pub use crate::heap::Ours;
use crate::recorder::notes;
use crate::{Snapshot, State, Totals, clock, lifecycle, output, shared, trace};

/// False with the feature `off`.
pub const RECORDS: bool = crate::ON;

/// For a preloaded library: a process that never enters a state, such as the launcher, stays silent.
pub fn stay_dormant() {
    lifecycle::DORMANT.store(true, Ordering::Relaxed);
}

pub fn warn(message: impl Display) {
    crate::warn::warn(message);
}

/// The process as its launcher describes it, without starting the runtime.
pub fn launched_as() -> Process {
    crate::config::launcher::this_process()
}

/// Corrects what the launcher said.
pub fn place(change: impl FnOnce(&mut Process)) {
    shared::with(|shared| change(&mut shared.process));
    output::announce();
}

/// Says that another job started this one, and handed down its variables.
pub fn set_spawned() {
    shared::with(|shared| {
        shared.process.spawned = true;
        if let Some(Destination::File(path)) = &mut shared.settings.report_file {
            path.as_mut_os_string().push(format!(".{}", shared.process.pid));
        }
    });
}

/// Begins or ends the time by which the job's efficiency is judged.
pub fn set_in_mpi(in_mpi: bool) {
    shared::with(|shared| shared.set_in_mpi(in_mpi));
}

/// Whether the ranks may communicate on our behalf.
pub fn gathers() -> bool {
    shared::with(|shared| shared.settings.gather.unwrap_or(true)).unwrap_or(false)
}

/// Says how the process stands if it exits without another word.
pub fn set_exit(ending: Ending) {
    shared::with(|shared| shared.ending_at_exit = ending);
}

/// Says that the process has ended in this way, whatever it does from here on.
pub fn set_ending(ending: Ending) {
    shared::with(|shared| (shared.ending, shared.ending_at_exit) = (ending, ending));
}

/// Saves the profile, as having ended in this way if `ending` says so.
pub fn save(ending: Option<Ending>) {
    ending.into_iter().for_each(set_ending);
    output::saving::save();
}

/// This rank's figures so far.
pub fn summary() -> Summary {
    let ending = shared::with(|shared| shared.ending).unwrap_or_default();
    Summary::of(&Snapshot::take(ending).profile())
}

/// Makes the whole job's report, if one is wanted, in place of this rank's own at exit.
pub fn report(summary: &Summary) {
    output::report_once(|format, options| View::new(summary, &options).render(format));
}

/// A snapshot's figures, in nanoseconds.
pub fn profile(snapshot: &Snapshot) -> Profile {
    snapshot.profile()
}

/// Adds a backend without asking for a report.
pub fn add_backend(backend: impl crate::Backend) {
    output::subscribe(vec![Box::new(backend)]);
}

pub fn totals(stats: Stats) -> Totals {
    Totals(stats)
}

/// Charges a message to the innermost state, and to the world rank `peer`.
#[inline]
pub fn sent(bytes: u64, peer: Option<u32>) {
    notes::sent(bytes, peer);
}

#[inline]
pub fn received(bytes: u64) {
    notes::received(bytes);
}

/// Takes back a message that this thread charged to `state`, because it was cancelled.
pub fn unsent(state: State, bytes: u64, peer: Option<u32>) {
    if let Some(state) = state.id() {
        notes::unsent(state, bytes, peer);
    }
}

pub fn file_io(name: &str, io: &FileIo) {
    shared::with(|shared| match shared.files.get_mut(name) {
        Some(sum) => sum.merge(io),
        None => _ = shared.files.insert(name.to_owned(), *io),
    });
}

/// The OS's monotonic clock, against which offsets are measured.
pub fn monotonic_ns() -> u64 {
    crate::sys::monotonic_ns()
}

/// Whether a trace is being recorded.
#[inline]
pub fn traces() -> bool {
    trace::is_active()
}

/// Adds a mark to the thread's trace.
pub fn mark(mark: Mark) {
    // These are known only after their call, and belong to its entry. Zero is raised to that time.
    let ticks = if matches!(mark, Mark::Send { .. } | Mark::Join(_)) { 0 } else { clock::now().0 };
    notes::trace(|events| events.mark(mark, ticks));
}

/// The time in ticks, for [`enter_in_trace`]. A thread that has entered no state gets its trace first.
pub fn trace_ticks() -> u64 {
    crate::probe::attach();
    clock::now().0
}

/// Enters a call at `ticks` in the thread's trace alone.
pub fn enter_in_trace(state: State, ticks: u64) {
    if let Some(state) = state.id() {
        notes::trace(|events| events.enter(state, ticks));
    }
}

/// Leaves the call of [`enter_in_trace`].
pub fn exit_in_trace() {
    notes::trace(|events| events.exit(clock::now().0));
}

/// Tells the trace of a communicator, before any mark names it.
pub fn describe_communicator(communicator: &Communicator) {
    shared::with(|_| trace::describe_communicator(communicator));
}

/// What to add to [`monotonic_ns`] for the time by this host's wall clock.
pub fn wall_clock_offset_ns() -> i64 {
    shared::with(|shared| shared.wall_clock_offset_ns() as i64).unwrap_or(0)
}

/// Tells the trace that adding `offset_ns` to [`monotonic_ns`] now gives rank 0's time.
pub fn clock_offset(offset_ns: i64) {
    shared::with(|_| trace::note_offset(offset_ns as u64));
}
