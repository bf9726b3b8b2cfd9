//! Standing between a program and the libraries that it calls.
//!
//! This crate serves `timed-state`, which pins it to one version. None of it is a stable interface.

#![allow(missing_docs, reason = "only our own crates use it")]

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
pub mod c_library;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
pub mod files;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
pub mod mpi;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
pub mod objects;
pub mod openmp;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod stand_in_list;

/// The folder in which this crate's source was when it was built.
pub const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");
