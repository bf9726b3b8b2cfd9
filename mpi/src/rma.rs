//! One-sided calls. Their bytes count on the rank that makes them.

use std::ffi::c_int;

use mpi_sys::MPI_Op;

use crate::ffi::{self, PROC_NULL, SUCCESS};
use crate::joining::charge;
use crate::pmpi;
use crate::volume::Each;

pub(crate) unsafe fn moved(
    result: c_int,
    target: c_int,
    sent: Option<Each>,
    received: Option<Each>,
) -> c_int {
    if result == SUCCESS && target != PROC_NULL {
        // SAFETY: the crate's contract.
        let bytes = |block: Each| unsafe { block.at(0) };
        charge(sent.map(bytes), received.map(bytes));
    }
    result
}

/// With `MPI_NO_OP` the origin's buffer is ignored.
pub(crate) fn unless_no_op(op: MPI_Op, block: Each) -> Option<Each> {
    (ffi::Key::of(op) != ffi::Key::of(pmpi::no_op())).then_some(block)
}
