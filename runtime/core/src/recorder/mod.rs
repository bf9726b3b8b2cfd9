//! Recording, in two halves.
//!
//! The measured code walks a graph of nodes without a lock. A node stands for one way of making
//! a call: from this path, into that state, with those states open. Whatever follows from that is
//! decided once, when the node is made: the call path, whether the call is recursive, and how it is
//! timed. So entering a state is one look-up in the current node's children, in any program's shape.
//!
//! The ledger holds what needs a lock. It makes nodes, takes the durations from the log in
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

mod cache;
mod calibration;
pub mod calls;
mod children;
pub mod claims;
pub mod costs;
mod disorder;
mod durations;
pub mod entry;
pub mod equipment;
mod figures;
mod gauges;
mod ledger;
pub mod local;
mod log;
mod node;
pub mod notes;
mod observed;
mod paths;
pub mod pool;
mod readout;
pub mod route;
pub mod running;
mod samples;
mod sampling;
mod seat;
mod shared_word;
mod sites;
mod stack;
mod tallies;
pub mod thread_list;
pub mod threads;
pub mod timeline;
pub mod watching;

pub use self::ledger::Reader;
pub use self::node::Innermost;
pub use self::paths::size_of_report;
pub use self::paths::{FOLDED_ROW, Step};

#[cfg(test)]
mod tests;
