//! Collective calls. Their bytes count in the call that starts them.

use std::ffi::c_int;

use mpi_sys::{MPI_Comm, MPI_Request};
use timed_state::__companion::{Trace, Transfer};
use timed_state_profile::trace::{Collective, Mark, Operation};

use crate::comms::{self, Comm};
use crate::ffi::{self, PROC_NULL, SUCCESS, query};
use crate::inside::{is_recorded, mark};
use crate::requests::{self, Life, Work};
use crate::volume::{Each, Volume};

pub(crate) fn charge(sent: Option<u64>, received: Option<u64>) {
    if is_recorded() {
        sent.inspect(|&bytes| Transfer::Sent { bytes, peer: None }.charge());
        received.inspect(|&bytes| Transfer::Received { bytes }.charge());
    }
}

/// After a collective; one with a `request` has only begun.
pub(crate) unsafe fn ran(
    result: c_int,
    operation: Operation,
    comm: MPI_Comm,
    request: Option<*mut MPI_Request>,
    volume: impl FnOnce(&Comm) -> Volume,
) -> c_int {
    if result != SUCCESS || !(is_recorded() || Trace::active().is_some()) {
        return result;
    }
    let is_on_world = comm == ffi::world();
    // SAFETY: the crate's contract.
    let comm = unsafe { comms::get(comm) };
    let Volume { sent, received, root } = volume(&comm);
    let waits_for_all =
        operation == Operation::Barrier || (operation == Operation::Allreduce && sent > Some(0));
    if Trace::active().is_some() && is_on_world && waits_for_all && request.is_none() {
        crate::clocks::note_meeting();
    }
    charge(sent, received);
    if Trace::active().is_some() && !comm.has_strangers() {
        let collective = Collective {
            operation,
            comm: comm.id,
            number: comm.next_collective(),
            root,
            sent: sent.unwrap_or(0),
            received: received.unwrap_or(0),
        };
        mark(|| Some(Mark::Join(collective)));
        match request {
            Some(request) => {
                // SAFETY: the crate's contract.
                _ = requests::track(unsafe { *request }, Life::Once, Work::Collective(collective))
            }
            None => mark(|| Some(Mark::Complete(collective))),
        }
    }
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
    comm: MPI_Comm,
    outgoing: Share,
    incoming: Each,
) -> c_int {
    if result == SUCCESS && is_recorded() {
        // SAFETY: the crate's contract.
        unsafe {
            let [sources, destinations] = neighbours(comm);
            let sent = match outgoing {
                Share::Whole(block) => block.sum(destinations.into_iter().take(1)),
                Share::Apart(blocks) => blocks.sum(destinations.into_iter()),
            };
            charge(Some(sent), Some(incoming.sum(sources.into_iter())));
        }
    }
    result
}

/// The places, in a call's arrays, of the sources and of the destinations that exist.
unsafe fn neighbours(comm: MPI_Comm) -> [Vec<usize>; 2] {
    // SAFETY: the crate's contract; each query suits the topology that MPI has named.
    unsafe {
        let topology: c_int = query(|kind| mpi_sys::PMPI_Topo_test(comm, kind));
        let degrees = if topology == mpi_sys::RSMPI_CART {
            let sides =
                (0..query(|count| mpi_sys::PMPI_Cartdim_get(comm, count))).flat_map(|dimension| {
                    let (mut before, mut after) = (PROC_NULL, PROC_NULL);
                    mpi_sys::PMPI_Cart_shift(comm, dimension, 1, &mut before, &mut after);
                    [before, after]
                });
            let places: Vec<_> = sides
                .enumerate()
                .filter(|&(_, rank)| rank != PROC_NULL)
                .map(|(at, _)| at)
                .collect();
            return [places.clone(), places];
        } else if topology == mpi_sys::RSMPI_GRAPH {
            [query(|count| {
                mpi_sys::PMPI_Graph_neighbors_count(comm, comms::get(comm).rank as c_int, count)
            }); 2]
        } else {
            let (mut sources, mut destinations, mut weighted) = (0, 0, 0);
            mpi_sys::PMPI_Dist_graph_neighbors_count(
                comm,
                &mut sources,
                &mut destinations,
                &mut weighted,
            );
            [sources, destinations]
        };
        degrees.map(|degree| (0..degree.max(0) as usize).collect())
    }
}
