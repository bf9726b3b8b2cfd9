//! Sends that wait for their receivers.
//!
//! MPI does not say whether a send had to wait. It did if it lasted until its receiver was ready:
//!
//! ```text
//! sender     |send..........................|       a late receiver
//! sender     |send|                                 the message was buffered
//! receiver   | compute              |receive|
//! ```
//!
//! The end of the send and the receive can come by in either order, so the first is kept for the second.

use std::cell::Cell;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use timed_state_profile::trace::RequestId;

use super::collectives::Arrival;
use super::thread::Site;

/// A shorter call waited for nobody.
pub(super) const LEAST_NS: u64 = 1000;
/// What a program never completes is forgotten once there is this much of it.
const MAX_OPEN: usize = 1 << 20;

/// A call that completed sends, and has returned.
pub(super) struct SendingCall {
    pub(super) track: usize,
    pub(super) site: Site,
    /// The end of the waiting that is accounted for, over all its messages.
    pub(super) since_ns: Cell<u64>,
    pub(super) ended_ns: u64,
}

/// A moment on the receiving thread.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub(super) track: usize,
    pub(super) time_ns: u64,
    /// The thread's time outside MPI until then.
    pub(super) outside_mpi_ns: u64,
}

/// When a receive was posted, and when the call that completed it was entered.
#[derive(Clone, Copy)]
struct Receive {
    posted: Moment,
    entered: Moment,
}

impl Receive {
    /// When the receiver let `call` go on, if it needed that.
    fn ready_for(self, call: &SendingCall) -> Option<Arrival> {
        let (Self { posted, entered }, since_ns) = (self, call.since_ns.get());
        // Any MPI call of the receiver can release a send, and it may make one just before the receive.
        let latest_ns = call.ended_ns + (call.ended_ns - since_ns) / 10;
        let mut time_ns = posted.time_ns;
        // Most MPIs move nothing while the receiver computes, even if it has posted the receive.
        if entered.time_ns <= latest_ns && entered.track == posted.track {
            let computed_ns = entered.outside_mpi_ns.saturating_sub(posted.outside_mpi_ns);
            time_ns = entered.time_ns.min(time_ns.max(since_ns) + computed_ns);
        }
        (time_ns <= latest_ns)
            .then_some(Arrival { track: posted.track, time_ns: time_ns.min(call.ended_ns) })
    }
}

enum Message {
    Sent,
    Completed(Rc<SendingCall>),
    Received(Receive),
}

/// Messages are known by the ids of their links, and requests by their ranks.
#[derive(Default)]
pub(super) struct Receivers {
    messages: FxHashMap<u64, Message>,
    sending: FxHashMap<(u32, RequestId), u64>,
    posted: FxHashMap<(u32, RequestId), Moment>,
}

fn insert<K: Eq + std::hash::Hash, V>(open: &mut FxHashMap<K, V>, key: K, value: V) {
    if open.len() == MAX_OPEN {
        open.clear();
    }
    open.insert(key, value);
}

impl Receivers {
    pub(super) fn send(&mut self, message: u64, request: Option<(u32, RequestId)>) {
        insert(&mut self.messages, message, Message::Sent);
        request.inspect(|&request| insert(&mut self.sending, request, message));
    }

    pub(super) fn post(&mut self, request: (u32, RequestId), at: Moment) {
        insert(&mut self.posted, request, at);
    }

    /// The message of a non-blocking send that has completed.
    pub(super) fn sent(&mut self, request: (u32, RequestId)) -> Option<u64> {
        self.sending.remove(&request)
    }

    /// For a request that was cancelled, or whose message is not in the trace.
    pub(super) fn abandon(&mut self, request: (u32, RequestId)) {
        self.posted.remove(&request);
        self.sent(request).inspect(|&message| self.forget(message));
    }

    pub(super) fn forget(&mut self, message: u64) {
        self.messages.remove(&message);
    }

    /// Notes that `call` completed the send of `message`. Returns the receiver, if it is known to have been needed.
    pub(super) fn complete(&mut self, message: u64, call: &Rc<SendingCall>) -> Option<Arrival> {
        let Entry::Occupied(mut known) = self.messages.entry(message) else { return None };
        let Message::Received(receive) = known.insert(Message::Completed(Rc::clone(call))) else {
            return None;
        };
        known.remove();
        receive.ready_for(call)
    }

    /// Notes the receive of `message` in a call that began at `entered`. Returns the call that needed it, if
    /// that has ended.
    pub(super) fn receive(
        &mut self,
        message: u64,
        request: Option<(u32, RequestId)>,
        entered: Moment,
    ) -> Option<(Rc<SendingCall>, Arrival)> {
        let posted = request.and_then(|request| self.posted.remove(&request)).unwrap_or(entered);
        let receive = Receive { posted, entered };
        let Entry::Occupied(mut known) = self.messages.entry(message) else { return None };
        let Message::Completed(call) = known.insert(Message::Received(receive)) else {
            return None;
        };
        known.remove();
        receive.ready_for(&call).map(|ready| (call, ready))
    }
}
