//! The waits and tests.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use mpi_sys::{MPI_Request, MPI_Status};
use timed_state::__companion::Transfer;
use timed_state_profile::trace::{Mark, RequestId};

use crate::ffi::{self, Key, SUCCESS, query};
use crate::inside::{is_recorded, mark};
use crate::pending::{Pending, Work};
use crate::pmpi;
use crate::requests;
use crate::{few, files, p2p, table};

/// How a call tells which of several requests it completed.
pub(crate) enum Done {
    /// All, or all if this flag is set.
    All(Option<*mut c_int>),
    /// This many, with these indices.
    Some(*mut c_int, *mut c_int),
}

/// The program's requests as they were before a call, which overwrites those that it completes.
struct Before<'a> {
    handles: &'a [MPI_Request],
    newest: RequestId,
}

impl Before<'_> {
    /// Runs `work` with a copy of the handles.
    #[inline(always)]
    unsafe fn with<R>(
        count: c_int,
        all: *mut MPI_Request,
        work: impl FnOnce(Before<'_>) -> R,
    ) -> R {
        // SAFETY: the crate's contract.
        let handles = unsafe { requests::handles(count, all) };
        few::with_copy(handles, |handles| work(Before { handles, newest: table::newest() }))
    }

    /// `index` may be `MPI_UNDEFINED`, or that of a request which we do not track.
    #[inline(always)]
    fn complete(&self, index: c_int, status: &MPI_Status) {
        let handle = usize::try_from(index).ok().and_then(|at| self.handles.get(at));
        if let Some(pending) =
            handle.and_then(|&handle| table::complete(Key::of(handle), self.newest))
        {
            account(&pending, status);
        }
    }

    /// After an error, the requests that MPI has freed must not be taken for later ones.
    #[cold]
    unsafe fn forget_failed(&self, all: *mut MPI_Request) {
        // SAFETY: the places are within the program's array.
        let is_freed = |&(at, _): &(usize, _)| unsafe { *all.add(at) == pmpi::request_null() };
        for (_, &handle) in self.handles.iter().enumerate().filter(is_freed) {
            table::complete(Key::of(handle), self.newest);
        }
    }
}

/// A call that completes at most one request: the one at `index`, and only if `flag` is set.
#[inline(always)]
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
        Before::with(count, all, |before| {
            ffi::with_status(status, call, |_, status| match status {
                None => before.forget_failed(all),
                Some(_) if flag.is_some_and(|flag| *flag == 0) => {}
                Some(status) => before.complete(index.map_or(0, |index| *index), status),
            })
        })
    }
}

pub(crate) unsafe fn many(
    count: c_int,
    all: *mut MPI_Request,
    done: Done,
    statuses: *mut MPI_Status,
    call: impl FnOnce(*mut MPI_Status) -> c_int,
) -> c_int {
    // SAFETY: the crate's contract, by which MPI fills the status of each request that it completes.
    unsafe {
        Before::with(count, all, |before| {
            let is_ignored = statuses == ffi::statuses_ignore() && !before.handles.is_empty();
            few::with_room(
                if is_ignored { before.handles.len() } else { 0 },
                |own: &mut [MaybeUninit<MPI_Status>]| {
                    let statuses =
                        if is_ignored { own.as_mut_ptr().cast::<MPI_Status>() } else { statuses };
                    let result = call(statuses);
                    let complete = |request, at| {
                        before.complete(
                            request,
                            ffi::aligned(statuses.add(at), &mut MaybeUninit::uninit()),
                        )
                    };
                    match done {
                        _ if result != SUCCESS => before.forget_failed(all),
                        Done::All(Some(flag)) if *flag == 0 => {}
                        Done::All(_) => {
                            (0..before.handles.len()).for_each(|at| complete(at as c_int, at))
                        }
                        Done::Some(done, indices) => (0..(*done).max(0) as usize)
                            .for_each(|at| complete(*indices.add(at), at)),
                    }
                    result
                },
            )
        })
    }
}

#[inline]
fn account(pending: &Pending, status: &MPI_Status) {
    // SAFETY: MPI has filled the status.
    let says_so = || unsafe { query::<c_int>(|flag| pmpi::PMPI_Test_cancelled(status, flag)) } != 0;
    let cancelled = || requests::has_cancelled() && says_so();
    match &pending.work {
        Work::Send { message, charged_to } if cancelled() => {
            charged_to.inspect(|&receipt| {
                Transfer::Unsent { receipt, bytes: message.bytes, peer: message.peer }.charge()
            });
            mark(|| message.is_traced().then_some(Mark::Cancelled(pending.id)));
        }
        Work::Send { message, .. } => {
            completed(message.bytes);
            mark(|| message.is_traced().then_some(Mark::Sent(pending.id)))
        }
        Work::Receive(_) if cancelled() => mark(|| Some(Mark::Cancelled(pending.id))),
        Work::Receive(posting) => p2p::received(status, posting.as_ref(), Some(pending.id)),
        Work::Expected(message) => message.receive(pending.id),
        Work::Read { file } => files::read_done(file, status),
        Work::Collective { bytes, joined, .. } => {
            completed(*bytes);
            joined.iter().for_each(|joined| joined.complete());
        }
    }
}

/// Notes the size of the transfer that this call has completed. The report needs it to tell a large
/// transfer from a wait.
#[inline]
fn completed(bytes: u64) {
    if is_recorded() {
        Transfer::Completed { bytes }.charge();
    }
}
