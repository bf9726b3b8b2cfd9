//! The core of `timed-state`: the clock, the sites of states, their registry, and each thread's recorder.
//!
//! It prints nothing, starts no thread and knows no feature. The runtime reaches into it through
//! [`site::Setup`], [`registry::Mirror`] and the traits of [`recorder::equipment`].
//!
//! This crate serves `timed-state`, which pins it to one version. None of it is a stable interface.

#![deny(unsafe_code)]
#![allow(missing_docs, reason = "only our own crates use it")]

pub mod boundary;
pub mod caller;
pub mod clock;
mod fit;
pub mod fork;
pub mod key;
pub mod memos;
pub mod mix;
pub mod polls;
pub mod probe;
pub mod recorder;
pub mod registry;
pub mod site;
pub mod spelling;
pub mod tally;
pub mod times;

/// False with the feature `off`. Every entry point tests it, and the optimiser removes the rest.
pub const ON: bool = cfg!(not(feature = "off"));

/// The folder in which this crate's source was when it was built.
pub const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");
