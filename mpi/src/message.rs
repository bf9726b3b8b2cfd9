use timed_state::__companion::Transfer;
use timed_state_profile::trace::{Envelope, Mark, RequestId};

use crate::inside::{is_recorded, mark};

/// What a message's arguments come to. It outlives the datatype and the communicator.
#[derive(Clone, Copy)]
pub(crate) struct Message {
    pub(crate) bytes: u64,
    pub(crate) peer: Option<u32>,
    /// Only for a trace.
    pub(crate) envelope: Option<Envelope>,
}

impl Message {
    #[inline(always)]
    pub(crate) fn send(&self, request: Option<RequestId>) {
        if is_recorded() {
            Transfer::Sent { bytes: self.bytes, peer: self.peer }.charge();
        }
        mark(|| Some(Mark::Send { envelope: self.envelope?, bytes: self.bytes, request }));
    }

    pub(crate) fn receive(&self, request: RequestId) {
        let (bytes, order, request) = (self.bytes, request.0, Some(request));
        if is_recorded() {
            Transfer::Received { bytes }.charge();
        }
        mark(|| Some(Mark::Receive { envelope: self.envelope?, bytes, request, order }));
    }

    pub(crate) fn is_traced(&self) -> bool {
        self.envelope.is_some()
    }
}
