//! The waits and tests.

use std::ffi::c_int;

use mpi_sys::{MPI_Request, MPI_Status};
use timed_state::__companion::Transfer;
use timed_state_profile::trace::Mark;

use crate::ffi::{self, SUCCESS, query};
use crate::inside::mark;
use crate::requests::{self, Pending, Work};
use crate::{files, p2p};

/// How a call tells which of several requests it completed.
pub(crate) enum Done {
    /// All, or all if this flag is set.
    All(Option<*mut c_int>),
    /// This many, with these indices.
    Some(*mut c_int, *mut c_int),
}

/// A call that completes at most one request: the one at `index`, and only if `flag` is set.
pub(crate) unsafe fn one(
    count: c_int,
    all: *mut MPI_Request,
    index: Option<*mut c_int>,
    flag: Option<*mut c_int>,
    status: *mut MPI_Status,
    call: impl FnOnce(*mut MPI_Status) -> c_int,
) -> c_int {
    // SAFETY: the crate's contract.
    unsafe {
        let active = requests::active(requests::handles(count, all));
        if active.is_empty() {
            return call(status);
        }
        match ffi::with_status(status, call) {
            (result, None) => forget_failed(&active, all, result),
            (result, Some(status)) => {
                if flag.is_none_or(|flag| *flag != 0) {
                    complete(&active, index.map_or(0, |index| *index), &status);
                }
                result
            }
        }
    }
}

pub(crate) unsafe fn many(
    count: c_int,
    all: *mut MPI_Request,
    done: Done,
    statuses: *mut MPI_Status,
    call: impl FnOnce(*mut MPI_Status) -> c_int,
) -> c_int {
    // SAFETY: statuses are plain data, and by the crate's contract.
    unsafe {
        let active = requests::active(requests::handles(count, all));
        if active.is_empty() {
            return call(statuses);
        }
        let mut own = Vec::new();
        if statuses == ffi::statuses_ignore() {
            own.resize(count as usize, std::mem::zeroed());
        }
        let statuses = if own.is_empty() { statuses } else { own.as_mut_ptr() };
        let result = call(statuses);
        match done {
            _ if result != SUCCESS => return forget_failed(&active, all, result),
            Done::All(Some(flag)) if *flag == 0 => {}
            Done::All(_) => {
                active.iter().for_each(|(at, pending)| account(pending, &*statuses.add(*at)))
            }
            Done::Some(done, indices) => (0..(*done).max(0) as usize)
                .for_each(|at| complete(&active, *indices.add(at), &*statuses.add(at))),
        }
        result
    }
}

/// After an error, the requests that MPI has freed must not be taken for later ones.
unsafe fn forget_failed(
    active: &[(usize, Pending)],
    all: *mut MPI_Request,
    result: c_int,
) -> c_int {
    // SAFETY: the places are within the program's array.
    let freed =
        active.iter().filter(|(at, _)| unsafe { *all.add(*at) == mpi_sys::RSMPI_REQUEST_NULL });
    freed.for_each(|(_, pending)| _ = requests::retire(pending));
    result
}

/// `index` may be `MPI_UNDEFINED`, or that of a request which we do not track.
fn complete(active: &[(usize, Pending)], index: c_int, status: &MPI_Status) {
    if let Ok(found) = active.binary_search_by_key(&i64::from(index), |&(at, _)| at as i64) {
        account(&active[found].1, status);
    }
}

fn account(pending: &Pending, status: &MPI_Status) {
    if !requests::retire(pending) {
        return;
    }
    // SAFETY: MPI has filled the status.
    let cancelled =
        || unsafe { query::<c_int>(|flag| mpi_sys::PMPI_Test_cancelled(status, flag)) } != 0;
    match &pending.work {
        Work::Send { message, charged_to } if cancelled() => {
            charged_to.inspect(|&state| {
                Transfer::Unsent { state, bytes: message.bytes, peer: message.peer }.charge()
            });
            mark(|| message.is_traced().then_some(Mark::Cancelled(pending.id)));
        }
        Work::Send { message, .. } => {
            mark(|| message.is_traced().then_some(Mark::Sent(pending.id)))
        }
        Work::Receive(_) if cancelled() => mark(|| Some(Mark::Cancelled(pending.id))),
        Work::Receive(posting) => p2p::received(status, posting.as_ref(), Some(pending.id)),
        Work::Read { file } => files::read_done(file, status),
        Work::Collective(collective) => mark(|| Some(Mark::Complete(*collective))),
    }
}
