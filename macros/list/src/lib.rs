//! The list of functions that are compiled as `calls_only`. `timed-state tune` writes it, and the macros read it.
//!
//! ```text
//! # A comment.
//! src/vector.rs  Vec3::dot
//! src/vector.rs  <Vec3 as Mul<f64>>::mul
//! ```
//!
//! A macro cannot see the `impl` around a method, so both sides name a function from the text of its file.
//!
//! This crate serves `timed-state` and its command, which pin it to one version. It is no stable interface.

#![forbid(unsafe_code)]

mod entries;
mod outline;

pub use entries::{Entry, Line, Mistake, entry_in, lines, split};
pub use outline::{Function, Outline};

/// The list's file, in the root of a workspace.
pub const FILE_NAME: &str = "timed-state.calls-only";
