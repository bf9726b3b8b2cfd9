//! What a rank's start of a collective adds to the profile and to the trace.

use std::sync::Arc;

use timed_state::__companion::{Trace, Transfer};
use timed_state_profile::trace::{Collective, Mark, Operation};

use crate::comms::Comm;
use crate::inside::{is_recorded, mark};
use crate::volume::Volume;

#[inline]
pub(crate) fn charge(sent: Option<u64>, received: Option<u64>) {
    if is_recorded() {
        sent.inspect(|&bytes| Transfer::Sent { bytes, peer: None }.charge());
        received.inspect(|&bytes| Transfer::Received { bytes }.charge());
    }
}

/// Charges and traces the start of a collective.
#[inline]
pub(crate) fn join(
    operation: Operation,
    comm: &Comm,
    Volume { sent, received, root }: Volume,
    sources: impl FnOnce() -> Vec<u32>,
) -> Option<Joined> {
    charge(sent, received);
    let (sent, received) = (sent.unwrap_or(0), received.unwrap_or(0));
    Trace::active().filter(|_| !comm.has_outside_members()).map(|_| {
        let number = comm.next_collective();
        let collective = Collective { operation, comm: comm.id, number, root, sent, received };
        mark(|| Some(Mark::Join(collective)));
        Joined { collective, sources: sources() }
    })
}

/// A collective that the trace has seen this rank join.
pub(crate) struct Joined {
    pub(crate) collective: Collective,
    /// For a neighbourhood collective, the world ranks whose data it needs.
    pub(crate) sources: Vec<u32>,
}

impl Joined {
    pub(crate) fn complete(&self) {
        self.sources.iter().for_each(|&rank| mark(|| Some(Mark::Source(rank))));
        mark(|| Some(Mark::Complete(self.collective)));
    }
}

/// A persistent collective.
pub(crate) struct Plan {
    pub(crate) operation: Operation,
    pub(crate) comm: Arc<Comm>,
    pub(crate) volume: Volume,
    pub(crate) sources: Vec<u32>,
}

impl Plan {
    pub(crate) fn start(&self) -> Option<Joined> {
        join(self.operation, &self.comm, self.volume, || self.sources.clone())
    }
}
