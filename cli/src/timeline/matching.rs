//! Pairing receives with sends. MPI delivers the messages of one envelope in order.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use timed_state_profile::trace::{Envelope, RequestId};

use super::Link;

/// The messages from one rank to another with one communicator and tag.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Channel {
    pub(super) sender: u32,
    /// As the sender writes it.
    envelope: Envelope,
}

impl Channel {
    pub(super) fn outgoing(sender: u32, envelope: Envelope) -> Self {
        Self { sender, envelope }
    }

    pub(super) fn incoming(receiver: u32, envelope: Envelope) -> Self {
        Self { sender: envelope.peer, envelope: Envelope { peer: receiver, ..envelope } }
    }
}

/// Sends that have yet to be received.
#[derive(Default)]
pub(super) struct InFlight {
    channels: FxHashMap<Channel, VecDeque<(Link, Option<RequestId>)>>,
    sent: u64,
}

impl InFlight {
    pub(super) fn send(
        &mut self,
        channel: Channel,
        request: Option<RequestId>,
        sender: usize,
        sent_ns: u64,
    ) -> Link {
        self.sent += 1;
        let link = Link { id: self.sent, sender, sent_ns };
        self.channels.entry(channel).or_default().push_back((link, request));
        link
    }

    /// The message after the `ahead` that other receives will take.
    pub(super) fn peek(&self, channel: Channel, ahead: usize) -> Option<Link> {
        Some(self.channels.get(&channel)?.get(ahead)?.0)
    }

    pub(super) fn remove(&mut self, channel: Channel, ahead: usize) {
        if let Some(queue) = self.channels.get_mut(&channel) {
            queue.remove(ahead);
            // A program may use a new tag for each message.
            if queue.is_empty() && self.channels.len() > 4096 {
                self.channels.remove(&channel);
            }
        }
    }

    pub(super) fn cancel(&mut self, sender: u32, cancelled: RequestId) {
        for (_, queue) in self.channels.iter_mut().filter(|(channel, _)| channel.sender == sender) {
            queue.retain(|&(_, request)| request != Some(cancelled));
        }
    }
}
