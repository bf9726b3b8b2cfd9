//! The calls of `timed-state` into the C library, each behind a safe function.
//!
//! This crate serves `timed-state`, which pins it to one version. None of it is a stable interface.

#![allow(missing_docs, reason = "only our own crates use it")]

#[cfg(target_os = "linux")]
pub mod callers;
#[cfg(unix)]
pub mod descriptors;
#[cfg(unix)]
pub mod floats;
#[cfg(unix)]
mod frames;
#[cfg(unix)]
pub mod hooks;
#[cfg(unix)]
pub mod memory;
#[cfg(unix)]
pub mod per_thread;
#[cfg(target_os = "linux")]
pub mod perf;
#[cfg(unix)]
pub mod rendezvous;
#[cfg(unix)]
pub mod sanitizers;
#[cfg(unix)]
pub mod signals;
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
pub mod stack;
/// Elsewhere, work stays on its caller's stack.
#[cfg(not(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
pub mod stack {
    pub fn with_room(work: &mut dyn FnMut()) {
        work();
    }

    pub fn keep_spare() {}

    pub fn within(_: std::time::Duration, work: &mut dyn FnMut()) -> bool {
        work();
        true
    }
}
#[cfg_attr(not(unix), path = "unsupported.rs")]
mod system;
#[cfg(unix)]
pub mod task;
#[cfg(target_os = "linux")]
pub mod tasks;
#[cfg(unix)]
pub mod thread;

pub use self::system::*;

/// The names of all our threads begin with this.
pub const OWN_THREAD_PREFIX: &str = "ts-";
/// The folder in which this crate's source was when it was built.
pub const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");
