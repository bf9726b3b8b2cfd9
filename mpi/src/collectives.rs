//! Collective calls. Their bytes count in the call that starts them.

use std::ffi::c_int;
use std::sync::Arc;

use mpi_sys::{MPI_Comm, MPI_Request};
use timed_state::__companion::Trace;
use timed_state_profile::trace::Operation;

use crate::comms::{self, Comm};
use crate::ffi::{self, SUCCESS};
use crate::inside::is_recorded;
use crate::joining::{Joined, Plan, join};
use crate::pending::{Persistence, Work};
use crate::requests;
use crate::topology::Neighbours;
use crate::volume::{Each, Volume};

/// The forms in which MPI has each collective.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    Blocking,
    /// As `MPI_Ibcast`.
    Begun(*mut MPI_Request),
    /// As `MPI_Bcast_init`, which moves nothing until `MPI_Start`.
    #[allow(dead_code, reason = "MPI 3 has no such call")]
    Prepared(*mut MPI_Request),
}

#[inline]
unsafe fn account(
    operation: Operation,
    comm: &Comm,
    form: Form,
    volume: Volume,
    sources: impl FnOnce() -> Vec<u32>,
) {
    let (request, persistence, joined, plan) = match form {
        Form::Blocking => {
            return join(operation, comm, volume, sources).iter().for_each(Joined::complete);
        }
        Form::Begun(request) => {
            (request, Persistence::None, join(operation, comm, volume, sources), None)
        }
        Form::Prepared(request) => {
            // Ranks may start persistent collectives in different orders, so each is numbered on its own.
            let plan = Plan { operation, comm: comm.copy(), volume, sources: sources() };
            (request, Persistence::Inactive, None, Some(Arc::new(plan)))
        }
    };
    let work = Work::Collective { bytes: volume.both_ways(), joined: joined.map(Arc::new), plan };
    // SAFETY: the crate's contract.
    requests::track(unsafe { *request }, persistence, work);
}

/// Whether a call that has succeeded is of interest. A persistent one may be started after a pause.
#[inline]
fn is_wanted(form: Form) -> bool {
    is_recorded() || Trace::active().is_some() || matches!(form, Form::Prepared(_))
}

/// After a call that makes a communicator, and that all members of `comm` take part in.
pub(crate) unsafe fn made_communicator(comm: MPI_Comm, form: Form) {
    // SAFETY: the crate's contract.
    unsafe {
        account(Operation::NewCommunicator, &comms::get(comm), form, Volume::default(), Vec::new)
    }
}

/// After a collective's call.
pub(crate) unsafe fn ran(
    result: c_int,
    operation: Operation,
    comm: MPI_Comm,
    form: Form,
    volume: impl Fn(&Comm) -> Volume,
) -> c_int {
    if result != SUCCESS || !is_wanted(form) {
        return result;
    }
    let is_on_world = comm == ffi::world();
    let finish = |comm: &Arc<Comm>| {
        let volume = volume(comm);
        let waits_for_all = operation == Operation::Barrier
            || (operation == Operation::Allreduce && volume.sent > Some(0));
        if Trace::active().is_some()
            && is_on_world
            && waits_for_all
            && matches!(form, Form::Blocking)
        {
            crate::clocks::note_meeting();
        }
        // SAFETY: the crate's contract.
        unsafe { account(operation, comm, form, volume, Vec::new) };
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
    form: Form,
    outgoing: Share,
    incoming: Each,
) -> c_int {
    if result == SUCCESS && is_wanted(form) {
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
            account(Operation::Neighbours, &comm, form, volume, ranks);
        }
    }
    result
}
