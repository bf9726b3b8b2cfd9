//! Receives the annotations that C, C++, Fortran and Python code has for other tools, and makes them states. The
//! preload library has this crate. It is no stable interface.
//!
//! | Module | Job |
//! |---|---|
//! | `nvtx`, `kokkos`, `petsc` | the functions that each of those calls |
//! | `names` | from a name to its state |
//! | `ranges` | the ranges that a thread has begun |
//! | `mistake` | the one warning |

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

pub mod kokkos;
mod mistake;
mod names;
mod nvtx;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub mod petsc;
mod ranges;
