//! Times every MPI call of a program, with no change to its call sites, and merges its ranks into
//! one `timed-state` report at its end.
//!
//! ```
//! use timed_state_mpi as _;
//! ```
//!
//! That line is all. Each call of rsmpi, and of C and Fortran code in the program, then appears in the
//! group `MPI`, below the state that made it. The crate also builds `libtimed_state_mpi.so`, which
//! the preload library of `timed-state run` loads to do the same for an unmodified program.

// This crate is the boundary to a C library. Every `unsafe fn` in it has one contract: its handles
// and pointers are arguments of an MPI call, and are used only as the standard has MPI itself use
// them. Where a function takes the call's result, it touches them only if the call succeeded.

mod channel;
mod clocks;
mod collectives;
mod comms;
mod completion;
mod few;
mod ffi;
mod files;
mod gather;
mod inside;
mod joining;
mod making;
mod members;
mod message;
mod p2p;
mod pending;
mod pmpi;
mod requests;
mod rma;
mod session;
mod strides;
mod table;
mod topology;
mod volume;
mod wrappers;

use timed_state_standalone as _;

pub use channel::GatherError;
pub use gather::{JobProfile, gather};
