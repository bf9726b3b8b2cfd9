//! Collective calls. Their bytes count in the call that starts them.

use std::ffi::c_int;
use std::sync::Arc;

use mpi_sys::{MPI_Comm, MPI_Request};
use timed_state::__companion::{Trace, Transfer};
use timed_state_profile::trace::{Collective, Mark, Operation};

use crate::comms::{self, Comm};
use crate::ffi::{self, SUCCESS};
use crate::inside::{is_recorded, mark};
use crate::pending::{Joined, Persistence, Work};
use crate::requests;
use crate::topology::Neighbours;
use crate::volume::{Each, Volume};

#[inline]
pub(crate) fn charge(sent: Option<u64>, received: Option<u64>) {
    if is_recorded() {
        sent.inspect(|&bytes| Transfer::Sent { bytes, peer: None }.charge());
        received.inspect(|&bytes| Transfer::Received { bytes }.charge());
    }
}

/// Charges and traces a collective. One with a `request` has only begun.
#[inline]
unsafe fn account(
    operation: Operation,
    comm: &Comm,
    request: Option<*mut MPI_Request>,
    Volume { sent, received, root }: Volume,
    sources: impl FnOnce() -> Vec<u32>,
) {
    charge(sent, received);
    let (sent, received) = (sent.unwrap_or(0), received.unwrap_or(0));
    let joined = Trace::active().filter(|_| !comm.has_outside_members()).map(|_| {
        let number = comm.next_collective();
        let collective = Collective { operation, comm: comm.id, number, root, sent, received };
        mark(|| Some(Mark::Join(collective)));
        Joined { collective, sources: sources() }
    });
    match request {
        Some(request) => {
            let (bytes, joined) = (sent.saturating_add(received), joined.map(Arc::new));
            // SAFETY: the crate's contract.
            requests::track(
                unsafe { *request },
                Persistence::None,
                Work::Collective { bytes, joined },
            );
        }
        None => joined.iter().for_each(Joined::complete),
    }
}

/// After a call that makes a communicator, and that all members of `comm` take part in.
pub(crate) unsafe fn made_communicator(comm: MPI_Comm, request: Option<*mut MPI_Request>) {
    // SAFETY: the crate's contract.
    unsafe {
        account(Operation::NewCommunicator, &comms::get(comm), request, Volume::default(), Vec::new)
    }
}

/// After a collective; one with a `request` has only begun.
pub(crate) unsafe fn ran(
    result: c_int,
    operation: Operation,
    comm: MPI_Comm,
    request: Option<*mut MPI_Request>,
    volume: impl Fn(&Comm) -> Volume,
) -> c_int {
    if result != SUCCESS || !(is_recorded() || Trace::active().is_some()) {
        return result;
    }
    let is_on_world = comm == ffi::world();
    let finish = |comm: &Arc<Comm>| {
        let volume = volume(comm);
        let waits_for_all = operation == Operation::Barrier
            || (operation == Operation::Allreduce && volume.sent > Some(0));
        if Trace::active().is_some() && is_on_world && waits_for_all && request.is_none() {
            crate::clocks::note_meeting();
        }
        // SAFETY: the crate's contract.
        unsafe { account(operation, comm, request, volume, Vec::new) };
    };
    // SAFETY: the crate's contract.
    unsafe { comms::with(comm, finish) };
    result
}

/// What a rank gives its neighbours.
pub(crate) enum Share {
    /// One block, which all of them get.
    Whole(Each),
    /// A block for each.
    Apart(Each),
}

pub(crate) unsafe fn with_neighbours(
    result: c_int,
    handle: MPI_Comm,
    request: Option<*mut MPI_Request>,
    outgoing: Share,
    incoming: Each,
) -> c_int {
    if result == SUCCESS && (is_recorded() || Trace::active().is_some()) {
        // SAFETY: the crate's contract.
        unsafe {
            let comm = comms::get(handle);
            let Neighbours { sources, destinations } = Neighbours::of(handle, comm.rank as c_int);
            let sent = match outgoing {
                Share::Whole(block) => block.sum(destinations.into_iter().take(1)),
                Share::Apart(blocks) => blocks.sum(destinations.into_iter()),
            };
            let received = incoming.sum(sources.iter().map(|source| source.place));
            let volume = Volume { sent: Some(sent), received: Some(received), root: None };
            let ranks =
                || sources.iter().filter_map(|source| comm.world_rank(source.rank)).collect();
            account(Operation::Neighbours, &comm, request, volume, ranks);
        }
    }
    result
}
