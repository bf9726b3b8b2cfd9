//! The calls that make communicators.

use std::ffi::c_int;

use mpi_sys::{MPI_Comm, MPI_Request};
use timed_state::__companion::Trace;

use crate::collectives::Form;
use crate::ffi::{self, SUCCESS};
use crate::{collectives, comms};

/// After a call that makes a communicator. Only a trace needs to know of it this early. All members of `old`
/// take part in the call, or without that all members of the new one.
pub(crate) unsafe fn created(result: c_int, old: Option<MPI_Comm>, new: *mut MPI_Comm) -> c_int {
    if result == SUCCESS && Trace::active().is_some() {
        // SAFETY: the crate's contract.
        unsafe {
            let new = Some(*new).filter(|&new| new != ffi::comm_null());
            new.inspect(|&new| comms::note_new(new));
            old.or(new).inspect(|&comm| collectives::made_communicator(comm, Form::Blocking));
        }
    }
    result
}

/// After `MPI_Comm_idup`, whose communicator must not be touched yet.
pub(crate) unsafe fn being_copied(
    result: c_int,
    old: MPI_Comm,
    new: *mut MPI_Comm,
    request: *mut MPI_Request,
) -> c_int {
    if result == SUCCESS && Trace::active().is_some() {
        // SAFETY: the crate's contract.
        unsafe {
            collectives::made_communicator(old, Form::Begun(request));
            comms::note_copy(&comms::get(old), *new);
        }
    }
    result
}
