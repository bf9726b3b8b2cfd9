//! Point-to-point calls. A send counts in the call that starts it; a receive, whose size is not
//! known before, in the call that completes it.

use std::ffi::c_int;
use std::sync::{LazyLock, Mutex};

use mpi_sys::{MPI_Comm, MPI_Datatype, MPI_Message, MPI_Request, MPI_Status};
use rustc_hash::FxHashMap;
use timed_state::__companion::{Trace, Transfer};
use timed_state_profile::trace::{Envelope, Mark, RequestId};

use crate::ffi::{self, Key, PROC_NULL, SUCCESS, lock};
use crate::inside::{is_recorded, mark, receipt};
use crate::message::Message;
use crate::pending::{Persistence, Posting, Work};
use crate::pmpi;
use crate::requests;
use crate::{comms, table};

/// The arguments that describe a message.
#[derive(Clone, Copy)]
pub(crate) struct Arguments {
    count: i64,
    kind: MPI_Datatype,
    peer: c_int,
    tag: c_int,
    comm: MPI_Comm,
}

impl Arguments {
    #[inline(always)]
    pub(crate) fn new(
        count: impl Into<i64>,
        kind: MPI_Datatype,
        peer: c_int,
        tag: c_int,
        comm: MPI_Comm,
    ) -> Self {
        Self { count: count.into(), kind, peer, tag, comm }
    }

    /// `None` if there is no message.
    #[inline(always)]
    unsafe fn message(self, result: c_int) -> Option<Message> {
        if result != SUCCESS || self.peer == PROC_NULL {
            return None;
        }
        // SAFETY: the crate's contract.
        unsafe {
            let envelope = Trace::active().and_then(|_| self.envelope());
            let bytes = ffi::bytes_of(self.count, self.kind);
            Some(Message { bytes, peer: comms::world_rank(self.comm, self.peer), envelope })
        }
    }

    /// Only a trace needs this, so it is kept out of the code of each send.
    #[inline(never)]
    unsafe fn envelope(self) -> Option<Envelope> {
        // SAFETY: the crate's contract.
        unsafe { comms::get(self.comm) }.envelope(self.peer, self.tag)
    }
}

#[inline(always)]
pub(crate) unsafe fn send(outgoing: Arguments, result: c_int) -> c_int {
    // SAFETY: the crate's contract.
    if let Some(message) = unsafe { outgoing.message(result) } {
        message.send(None);
    }
    result
}

pub(crate) unsafe fn start_send(
    outgoing: Arguments,
    request: *mut MPI_Request,
    result: c_int,
) -> c_int {
    // SAFETY: the crate's contract.
    unsafe {
        if let Some(message) = outgoing.message(result) {
            let work = Work::Send { message, charged_to: receipt() };
            message.send(Some(requests::track(*request, Persistence::None, work)));
        }
    }
    result
}

pub(crate) unsafe fn prepare_send(
    outgoing: Arguments,
    request: *mut MPI_Request,
    result: c_int,
) -> c_int {
    // SAFETY: the crate's contract.
    unsafe {
        if let Some(message) = outgoing.message(result) {
            requests::track(
                *request,
                Persistence::Inactive,
                Work::Send { message, charged_to: None },
            );
        }
    }
    result
}

/// `MPI_Isendrecv`. MPICH completes it with the status of an earlier request, so the receive is taken as it was posted.
#[allow(dead_code, reason = "MPI 3 has no such call")]
pub(crate) unsafe fn start_exchange(
    outgoing: Arguments,
    incoming: Arguments,
    request: *mut MPI_Request,
    result: c_int,
) -> c_int {
    // SAFETY: the crate's contract.
    unsafe {
        send(outgoing, result);
        if let Some(message) = incoming.message(result) {
            let id = requests::track(*request, Persistence::None, Work::Expected(message));
            mark(|| message.is_traced().then_some(Mark::Posted(id)));
        }
    }
    result
}

#[allow(dead_code, reason = "MPI 3 has no such call")]
pub(crate) enum Direction {
    Out,
    In,
}

/// Either end of a partitioned message, which has the same size at both. MPI matches these apart from
/// all other messages, so a trace leaves them out.
#[allow(dead_code, reason = "MPI 3 has no such call")]
pub(crate) unsafe fn prepare_parts(
    part: Arguments,
    parts: c_int,
    direction: Direction,
    request: *mut MPI_Request,
    result: c_int,
) -> c_int {
    let whole = Arguments { count: part.count.saturating_mul(parts.into()), ..part };
    // SAFETY: the crate's contract.
    if let Some(message) = unsafe { whole.message(result) } {
        let message = Message { envelope: None, ..message };
        let work = match direction {
            Direction::Out => Work::Send { message, charged_to: None },
            Direction::In => Work::Expected(message),
        };
        // SAFETY: the crate's contract.
        requests::track(unsafe { *request }, Persistence::Inactive, work);
    }
    result
}

/// Accounts for a completed receive.
#[inline]
pub(crate) fn received(status: &MPI_Status, posting: Option<&Posting>, request: Option<RequestId>) {
    if status.MPI_SOURCE == PROC_NULL {
        return;
    }
    let bytes = ffi::bytes_in(status);
    if is_recorded() {
        Transfer::Received { bytes }.charge();
    }
    mark(|| {
        let Posting { comm, order } = posting?;
        let envelope = comm.envelope(status.MPI_SOURCE, status.MPI_TAG)?;
        let order = order.or(request).unwrap_or_else(table::next_id).0;
        Some(Mark::Receive { envelope, bytes, request, order })
    });
}

unsafe fn if_traced(comm: MPI_Comm) -> Option<Posting> {
    // SAFETY: the crate's contract.
    Trace::active().map(|_| Posting { comm: unsafe { comms::get(comm) }, order: None })
}

/// A blocking receive, with the send of an `MPI_Sendrecv`.
#[inline(always)]
pub(crate) unsafe fn receive(
    outgoing: Option<Arguments>,
    comm: MPI_Comm,
    status: *mut MPI_Status,
    call: impl FnOnce(*mut MPI_Status) -> c_int,
) -> c_int {
    // SAFETY: the crate's contract.
    unsafe {
        ffi::with_status(status, call, |result, status| {
            if let Some(outgoing) = outgoing {
                send(outgoing, result);
            }
            if let Some(status) = status {
                received(status, if_traced(comm).as_ref(), None);
            }
        })
    }
}

#[inline(always)]
pub(crate) unsafe fn post_receive(
    from: c_int,
    comm: MPI_Comm,
    persistence: Persistence,
    request: *mut MPI_Request,
    result: c_int,
) -> c_int {
    if result == SUCCESS && from != PROC_NULL {
        // SAFETY: the crate's contract.
        let (posting, request) = unsafe { (if_traced(comm), *request) };
        let id = requests::track(request, persistence, Work::Receive(posting));
        mark(|| (persistence == Persistence::None).then_some(Mark::Posted(id)));
    }
    result
}

pub(crate) unsafe fn probe(
    comm: MPI_Comm,
    status: *mut MPI_Status,
    call: impl FnOnce(*mut MPI_Status) -> c_int,
) -> c_int {
    // SAFETY: the crate's contract.
    unsafe {
        ffi::with_status(status, call, |_, status| {
            mark(|| {
                let status = status?;
                comms::get(comm).envelope(status.MPI_SOURCE, status.MPI_TAG).map(Mark::Probe)
            })
        })
    }
}

/// For a trace: each message that a matched probe has taken.
static MATCHED: LazyLock<Mutex<FxHashMap<Key, Posting>>> = LazyLock::new(Mutex::default);

pub(crate) unsafe fn matched(
    comm: MPI_Comm,
    flag: Option<*mut c_int>,
    message: *mut MPI_Message,
    result: c_int,
) -> c_int {
    // SAFETY: the crate's contract.
    unsafe {
        if result == SUCCESS
            && flag.is_none_or(|flag| *flag != 0)
            && let Some(posting) = if_traced(comm)
        {
            let order = Some(table::next_id());
            lock(&MATCHED).insert(Key::of(*message), Posting { order, ..posting });
        }
    }
    result
}

/// Before the call, which clears the handle.
unsafe fn take_matched(message: *mut MPI_Message) -> Option<Posting> {
    // SAFETY: the crate's contract.
    let message = unsafe { message.as_ref() }.filter(|_| Trace::active().is_some())?;
    lock(&MATCHED).remove(&Key::of(*message))
}

pub(crate) unsafe fn receive_matched(
    message: *mut MPI_Message,
    status: *mut MPI_Status,
    call: impl FnOnce(*mut MPI_Status) -> c_int,
) -> c_int {
    // SAFETY: the crate's contract.
    unsafe {
        let posting = take_matched(message);
        ffi::with_status(status, call, |_, status| {
            status.inspect(|status| received(status, posting.as_ref(), None));
        })
    }
}

pub(crate) unsafe fn post_matched(
    message: *mut MPI_Message,
    request: *mut MPI_Request,
    call: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the crate's contract.
    unsafe {
        let from_nobody = message.as_ref() == Some(&pmpi::message_no_proc());
        let (posting, result) = (take_matched(message), call());
        if result == SUCCESS && !from_nobody {
            let id = requests::track(*request, Persistence::None, Work::Receive(posting));
            mark(|| Some(Mark::Posted(id)));
        }
        result
    }
}
