//! The open requests whose completion we must account for.

use std::ffi::c_int;

use mpi_sys::MPI_Request;
use timed_state_profile::trace::{Mark, RequestId};

use crate::ffi::{Key, SUCCESS};
use crate::inside::{mark, receipt};
use crate::pending::{Pending, Persistence, Work};
use crate::table;

#[inline]
pub(crate) fn track(request: MPI_Request, persistence: Persistence, work: Work) -> RequestId {
    let id = table::next_id();
    let replaced = table::insert(Key::of(request), Pending { id, persistence, work });
    if let Some(Pending { id, persistence: Persistence::None, work: Work::Send { message, .. } }) =
        replaced
    {
        mark(|| message.is_traced().then_some(Mark::Sent(id)));
    }
    id
}

/// The program's array of requests.
pub(crate) unsafe fn handles<'a>(count: c_int, requests: *mut MPI_Request) -> &'a [MPI_Request] {
    match usize::try_from(count) {
        // SAFETY: the crate's contract. Callers let go of the slice before MPI writes to the array.
        Ok(count) if !requests.is_null() => unsafe { std::slice::from_raw_parts(requests, count) },
        _ => &[],
    }
}

/// `MPI_Start` and `MPI_Startall`, which may change the handles.
pub(crate) unsafe fn start(
    count: c_int,
    requests: *mut MPI_Request,
    call: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the crate's contract.
    let all = || unsafe { handles(count, requests) };
    let (before, result) = (all().to_vec(), call());
    for (before, &request) in before.into_iter().zip(all()).filter(|_| result == SUCCESS) {
        let Some(Pending { mut work, .. }) = table::remove(Key::of(before)) else { continue };
        if let Work::Send { charged_to, .. } = &mut work {
            *charged_to = receipt();
        }
        let id = track(request, Persistence::Active, work.clone());
        match work {
            Work::Send { message, .. } => message.send(Some(id)),
            _ => mark(|| Some(Mark::Posted(id))),
        }
    }
    result
}

pub(crate) unsafe fn free(request: *mut MPI_Request, call: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: the crate's contract.
    let freed = unsafe { request.as_ref() }.and_then(|&request| table::remove(Key::of(request)));
    if let Some(Pending {
        id,
        persistence: Persistence::None | Persistence::Active,
        work: Work::Send { message, .. },
        ..
    }) = freed
    {
        mark(|| message.is_traced().then_some(Mark::Sent(id)));
    }
    call()
}
