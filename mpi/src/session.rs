//! The start and the end of MPI.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mpi_sys::MPI_Comm;
use timed_state::__companion::{Member, RECORDS, Results, behind_boundary, warn};
use timed_state_profile::Ending;

use crate::channel::{LINK, Link};
use crate::ffi::{self, SUCCESS, lock, query};
use crate::pmpi;
use crate::{clocks, comms, gather, table};

static HAS_SEEN_INIT: AtomicBool = AtomicBool::new(false);
/// Whether this rank is to be merged with the others.
static TAKES_PART: AtomicBool = AtomicBool::new(false);

pub(crate) fn has_seen_init() -> bool {
    HAS_SEEN_INIT.load(Relaxed)
}

/// For the very start of `MPI_Abort`. PETSc and AMReX call that from their handlers of fatal signals, where any lock
/// may be held. Returns true if all is done then, and the call is only to be passed on.
pub(crate) fn has_aborted_in_handler() -> bool {
    let is_due = RECORDS && has_seen_init() && timed_state_os::signals::is_in_handler();
    is_due.then(Member::abort_hastily).is_some()
}

pub(crate) fn initialise(call: impl FnOnce() -> c_int) -> c_int {
    HAS_SEEN_INIT.store(true, Relaxed);
    let result = call();
    if result == SUCCESS {
        behind_boundary(join_job);
    }
    result
}

/// For the end of a successful `MPI_Init`.
fn join_job() {
    // SAFETY: MPI is initialised.
    let (rank, size) = unsafe {
        (
            query::<c_int>(|rank| pmpi::PMPI_Comm_rank(ffi::world(), rank)) as u32,
            query::<c_int>(|size| pmpi::PMPI_Comm_size(ffi::world(), size)) as u32,
        )
    };
    // SAFETY: MPI is initialised.
    if unsafe { query::<MPI_Comm>(|parent| pmpi::PMPI_Comm_get_parent(parent)) } != ffi::comm_null()
    {
        Member::set_spawned();
    }
    if is_launched_rightly(size) {
        Member::set_rank(rank, size);
        if Member::may_gather() {
            prepare_gather(rank, size);
        }
    }
    // SAFETY: MPI is initialised.
    unsafe {
        comms::mark_world();
        if query::<c_int>(|level| pmpi::PMPI_Query_thread(level))
            < pmpi::TS_THREAD_MULTIPLE as c_int
        {
            table::do_without_locks();
        }
    }
    Member::join();
}

#[allow(dead_code, reason = "an MPI before version 4 has no sessions")]
pub(crate) fn begin_session(call: impl FnOnce() -> c_int) -> c_int {
    table::keep_locks();
    call()
}

/// False if another MPI's launcher has started the job, so that each process is alone in its
/// `MPI_COMM_WORLD`. The processes then keep the launcher's ranks, so that only one prints and
/// their files stay apart.
fn is_launched_rightly(size: u32) -> bool {
    let launched = Member::launched_as();
    let Some(started) = launched.size.filter(|&started| started > 1 && size == 1) else {
        return true;
    };
    if launched.rank == 0 {
        warn(format_args!(
            "the launcher started {started} processes, but each is alone in MPI_COMM_WORLD; use the mpiexec of the MPI that the program was built with"
        ));
    }
    false
}

/// If all ranks are known to be here, none has a collective call of the program's under way, so ours can match none.
fn prepare_gather(rank: u32, size: u32) {
    static KEY: OnceLock<c_int> = OnceLock::new();
    TAKES_PART.store(true, Relaxed);
    let mut link = lock(&LINK);
    *link = Link::Unopened { rank, size };
    if Member::may_open_channel() {
        match link.open() {
            Ok(channel) => channel.aligns_clocks = true,
            Err(error) => warn(format_args!("cannot make a communicator for the gather: {error}")),
        }
        (rank == 0).then(Member::end_roll_call);
    }
    // `MPI_Finalize` first frees `MPI_COMM_SELF`'s attributes, the oldest last. So our messages
    // follow whatever libraries do in their own such hooks, and cannot block theirs.
    // SAFETY: MPI is initialised.
    unsafe { ffi::set_attribute::<false>(ffi::comm_self(), &KEY, finalising) };
}

/// A panic unwinds into `MPI_Finalize`, where the rank may then wait for ever.
fn ending() -> Ending {
    if std::thread::panicking() { Ending::Aborted } else { Ending::Finished }
}

pub(crate) fn finalise(call: impl FnOnce() -> c_int) -> c_int {
    Member::end(ending());
    Results::save();
    if TAKES_PART.load(Relaxed) { Member::meet_around(call) } else { call() }
}

extern "C" fn finalising(_: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    behind_boundary(use_and_close_channel);
    SUCCESS
}

fn use_and_close_channel() {
    let link = std::mem::replace(&mut *lock(&LINK), Link::Unavailable);
    if !matches!(&link, Link::Open(channel) if channel.aligns_clocks) {
        Member::end_roll_call();
    }
    let Link::Open(channel) = link else { return };
    match Member::gathers_through_mpi().then(|| gather::merge(&channel)) {
        Some(Ok(Some(summary))) => Results::report(&summary),
        Some(Err(error)) => warn(format_args!("cannot merge the ranks' profiles: {error}")),
        Some(Ok(None)) | None => {}
    }
    if let Some(Err(error)) = channel.aligns_clocks.then(|| clocks::align(&channel)) {
        warn(format_args!("cannot align the clocks: {error}"));
    }
    channel.close();
}

pub(crate) fn abort(call: impl FnOnce() -> c_int) -> c_int {
    Member::abort();
    call()
}

/// The standard's levels: 0 stops profiling, 1 resumes it, and 2 flushes.
pub(crate) fn control(level: c_int, call: impl FnOnce() -> c_int) -> c_int {
    match level {
        0 => timed_state::pause(),
        1 => timed_state::resume(),
        2 => Results::save(),
        _ => {}
    }
    call()
}
