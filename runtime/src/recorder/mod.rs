//! Recording, in two halves.
//!
//! The measured code walks a graph of [`node`]s without a lock. A node stands for one way of making
//! a call: from this path, into that state, with those states open. Whatever follows from that is
//! decided once, when the node is made: the call path, whether the call is recursive, and how it is
//! timed. So entering a state is one look-up in the current node's children, in any program's shape.
//!
//! The [`ledger`] holds what needs a lock. It makes nodes, takes the durations from the [`log`] in
//! batches, and adds the nodes' sums to the call tree.
//!
//! ```text
//!                  no lock                              the thread's lock
//! enter --> children of the top node --(not there)--> cache --> paths
//!   |
//! exit  --> the node's sums -------------(absorbed)--> figures --+--> fit --> readout --> Thread
//!       --> log ---------------------------(drained)--> sampling -+
//! ```
//!
//! A thread keeps a running total of the time that recording has taken, its *overhead*. Each call
//! adds its calibrated [`costs`], and all other work of ours is timed by a `Suspension`. A call's
//! length is the time between its two readings of the clock, less the overhead that accrued meanwhile.
//!
//! Any thread that holds the lock can read the figures, so a snapshot needs no help from an idle thread.

mod balance;
mod cache;
mod calibration;
pub(crate) mod calls;
mod children;
pub(crate) mod claims;
pub(crate) mod costs;
mod disorder;
mod durations;
mod figures;
mod fit;
mod gauges;
pub(crate) mod key;
pub(crate) mod ledger;
pub(crate) mod load;
pub(crate) mod local;
pub(crate) mod log;
pub(crate) mod mix;
pub(crate) mod node;
pub(crate) mod notes;
mod observed;
pub(crate) mod paths;
pub(crate) mod readout;
pub(crate) mod route;
mod samples;
mod sampling;
mod shared_word;
mod sites;
mod stack;
pub(crate) mod tally;
pub(crate) mod thread_list;
pub(crate) mod threads;
mod timeline;

#[cfg(test)]
mod tests;
