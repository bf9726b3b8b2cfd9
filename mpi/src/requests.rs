//! The open requests whose completion we must account for.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use mpi_sys::MPI_Request;
use timed_state_profile::trace::{Mark, RequestId};

use crate::ffi::{Key, SUCCESS};
use crate::inside::{mark, receipt};
use crate::pending::{Pending, Persistence, Work};
use crate::{few, table};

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
    few::with_copy(all(), |before| {
        let result = call();
        for (&before, &now) in before.iter().zip(all()).filter(|_| result == SUCCESS) {
            if before != now {
                table::remove(Key::of(before)).map(|pending| table::insert(Key::of(now), pending));
            }
            started(now);
        }
        result
    })
}

#[inline]
fn started(request: MPI_Request) {
    let id = table::next_id();
    let work = table::update(Key::of(request), |pending| {
        (pending.id, pending.persistence) = (id, Persistence::Active);
        if let Work::Send { charged_to, .. } = &mut pending.work {
            *charged_to = receipt();
        }
        pending.work.clone()
    });
    match work {
        Some(Work::Send { message, .. }) => message.send(Some(id)),
        Some(Work::Receive(_)) => mark(|| Some(Mark::Posted(id))),
        Some(Work::Collective { bytes, plan: Some(plan), .. }) => {
            let begun =
                Work::Collective { bytes, joined: plan.start().map(Arc::new), plan: Some(plan) };
            table::update(Key::of(request), |pending| pending.work = begun);
        }
        _ => {}
    }
}

/// Whether the program has cancelled any request. Until it has, no status needs to be asked about that.
static HAS_CANCELLED: AtomicBool = AtomicBool::new(false);

pub(crate) fn cancel(call: impl FnOnce() -> c_int) -> c_int {
    HAS_CANCELLED.store(true, SeqCst);
    call()
}

#[inline(always)]
pub(crate) fn has_cancelled() -> bool {
    HAS_CANCELLED.load(SeqCst)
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
