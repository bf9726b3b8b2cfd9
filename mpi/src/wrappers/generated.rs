//! The `MPI_*` functions, which `build/` generates from `calls.txt`.

#![allow(
    non_camel_case_types,
    non_snake_case,
    unreachable_pub,
    unsafe_op_in_unsafe_fn,
    unused_imports,
    missing_docs,
    clippy::all
)]

use std::arch::naked_asm;
use std::ffi::c_void;
use std::mem::transmute;

use mpi_sys::*;
use timed_state::__companion::{Caller, LibraryCall};
use timed_state::__private::{Declaration, Name, Role, Site, nth, register, site};
use timed_state_profile::trace::Operation::*;

use super::enter;
use super::link::Link;
use crate::collectives::{self, Form, Share};
use crate::completion::{self, Done};
use crate::inside::Nesting;
use crate::p2p::{self, Arguments, Direction};
use crate::pending::Persistence;
use crate::requests;
use crate::volume::{self, Each, OwnBlock, Volume};
use crate::{files, making, rma, session};

/// Holds the wrappers, so that they can have the same names as the entry points that lead to them.
pub struct Wrappers;

include!(concat!(env!("OUT_DIR"), "/wrappers.rs"));
