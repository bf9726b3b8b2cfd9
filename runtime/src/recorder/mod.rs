//! Recording, in two halves.
//!
//! The measured code only appends to its thread's [`log`]: one word and one reading of the clock for
//! each entry and each exit. Work that depends on a reading would delay the next one, so everything
//! else waits until the log is full or someone wants figures. Then [`replay`] reads the events in
//! order and keeps the call tree.
//!
//! ```text
//! own thread:  enter/exit --> log --(full)--> replay --> paths
//! any thread:  snapshot ----------(locks)---> replay --> paths --> harvest --> Thread
//! ```

mod adoption;
mod disorder;
mod durations;
mod edges;
pub(crate) mod event;
mod frames;
pub(crate) mod harvest;
pub(crate) mod load;
pub(crate) mod local;
mod log;
mod ordinary;
mod paths;
pub(crate) mod replay;
mod samples;
pub(crate) mod threads;
mod tracing;

#[cfg(test)]
mod tests;
