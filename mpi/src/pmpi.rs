//! The functions and handles of MPI that our own code uses. We call only `PMPI_*`, so no tool, ours included, sees
//! those calls.
//!
//! In a program that links this crate, the linker fills in their addresses. The shared library is linked to no MPI,
//! so that it brings none into a program, and `wrappers::binding` fills them in at run time.

#![allow(non_snake_case, unsafe_op_in_unsafe_fn, clippy::too_many_arguments)]

use std::ffi::{CStr, c_void};
use std::mem::{transmute, transmute_copy};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use mpi_sys::*;

/// The address of a symbol of MPI.
pub(crate) struct Import {
    pub(crate) name: &'static CStr,
    pub(crate) address: AtomicPtr<c_void>,
}

impl Import {
    const fn new(name: &'static CStr, linked: *mut c_void) -> Self {
        Self { name, address: AtomicPtr::new(linked) }
    }

    #[inline(always)]
    fn get(&self) -> *mut c_void {
        self.address.load(Relaxed)
    }
}

/// A handle, which is an `int` in some MPIs and a pointer in others.
#[inline(always)]
fn handle<T: Copy>(word: usize) -> T {
    const { assert!(size_of::<T>() == 4 || size_of::<T>() == size_of::<usize>()) };
    // SAFETY: the sizes agree, and any bits are a handle.
    unsafe {
        if size_of::<T>() == 4 { transmute_copy(&(word as u32)) } else { transmute_copy(&word) }
    }
}

include!(concat!(env!("OUT_DIR"), "/pmpi.rs"));
