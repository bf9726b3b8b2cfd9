//! The open requests whose completion means something to us.

use std::ffi::c_int;
use std::sync::{Arc, LazyLock, Mutex};

use mpi_sys::MPI_Request;
use rustc_hash::FxHashMap;
use timed_state::State;
use timed_state_profile::trace::{Collective, Mark, RequestId};

use crate::comms::Comm;
use crate::ffi::{Key, SUCCESS, lock};
use crate::inside::{is_recorded, mark};
use crate::message::Message;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Life {
    /// It is gone once it completes.
    Once,
    /// Persistent, and not started.
    Idle,
    /// Persistent, and started.
    Started,
}

/// What a trace needs to know of a receive, beside its status.
#[derive(Clone)]
pub(crate) struct Posting {
    pub(crate) comm: Arc<Comm>,
    /// Where a matched probe has taken the message, its place among the rank's receives.
    pub(crate) order: Option<RequestId>,
}

#[derive(Clone)]
pub(crate) enum Work {
    /// `charged_to` has its bytes, to be taken back if it is cancelled.
    Send {
        message: Message,
        charged_to: Option<State>,
    },
    /// `None` without a trace.
    Receive(Option<Posting>),
    Read {
        file: Arc<str>,
    },
    Collective(Collective),
}

#[derive(Clone)]
pub(crate) struct Pending {
    key: Key,
    pub(crate) id: RequestId,
    life: Life,
    pub(crate) work: Work,
}

#[derive(Default)]
struct Table {
    open: FxHashMap<Key, Pending>,
    issued: u64,
}

static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);

impl Table {
    fn next_id(&mut self) -> RequestId {
        self.issued += 1;
        RequestId(self.issued)
    }
}

/// MPI may give one handle to all sends that were done at once. Only the latest is then kept.
pub(crate) fn track(request: MPI_Request, life: Life, work: Work) -> RequestId {
    let (mut table, key) = (lock(&TABLE), Key::of(request));
    let id = table.next_id();
    let replaced = table.open.insert(key, Pending { key, id, life, work });
    drop(table);
    if let Some(Pending { id, life: Life::Once, work: Work::Send { message, .. }, .. }) = replaced {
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

/// The active requests among `requests`, with their places, ascending. This must come before a call
/// that may complete them: afterwards, another thread may have been given the same handle.
pub(crate) fn active(requests: &[MPI_Request]) -> Vec<(usize, Pending)> {
    let table = lock(&TABLE);
    let found = requests
        .iter()
        .enumerate()
        .filter_map(|(at, &request)| Some((at, table.open.get(&Key::of(request))?)));
    found
        .filter(|(_, pending)| pending.life != Life::Idle)
        .map(|(at, pending)| (at, pending.clone()))
        .collect()
}

/// Notes that `pending` is no longer active. False if that was noted before.
pub(crate) fn retire(pending: &Pending) -> bool {
    let mut table = lock(&TABLE);
    match table.open.get_mut(&pending.key) {
        Some(own) if own.id == pending.id && own.life == Life::Once => {
            _ = table.open.remove(&pending.key)
        }
        Some(own) if own.id == pending.id => own.life = Life::Idle,
        // A receive's handle is its own, so another thread has merely been given it since.
        _ => return !matches!(pending.work, Work::Send { .. }),
    }
    true
}

/// A place after all requests so far, for a receive that has no request.
pub(crate) fn next_id() -> RequestId {
    lock(&TABLE).next_id()
}

/// `MPI_Start` and `MPI_Startall`, which may change the handles.
pub(crate) unsafe fn start(
    count: c_int,
    requests: *mut MPI_Request,
    state: State,
    call: impl FnOnce() -> c_int,
) -> c_int {
    let keys = || {
        // SAFETY: the crate's contract.
        unsafe { handles(count, requests) }
            .iter()
            .map(|&request| Key::of(request))
            .collect::<Vec<_>>()
    };
    let (before, result) = (keys(), call());
    for (before, key) in before.into_iter().zip(keys()).filter(|_| result == SUCCESS) {
        let mut table = lock(&TABLE);
        let Some(mut work) = table.open.remove(&before).map(|pending| pending.work) else {
            continue;
        };
        if let Work::Send { charged_to, .. } = &mut work {
            *charged_to = is_recorded().then_some(state);
        }
        let id = table.next_id();
        table.open.insert(key, Pending { key, id, life: Life::Started, work: work.clone() });
        drop(table);
        match work {
            Work::Send { message, .. } => message.send(Some(id)),
            _ => mark(|| Some(Mark::Posted(id))),
        }
    }
    result
}

pub(crate) unsafe fn free(request: *mut MPI_Request, call: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: the crate's contract.
    let freed = unsafe { request.as_ref() }
        .and_then(|&request| lock(&TABLE).open.remove(&Key::of(request)));
    if let Some(Pending {
        id,
        life: Life::Once | Life::Started,
        work: Work::Send { message, .. },
        ..
    }) = freed
    {
        mark(|| message.is_traced().then_some(Mark::Sent(id)));
    }
    call()
}
