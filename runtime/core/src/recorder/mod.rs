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
//!
//! | Part | Job | Its invariant |
//! |---|---|---|
//! | `node`, `children`, `stack` | the graph, and the open calls | A node is never open twice, so it is also its call's stack frame. |
//! | `log`, `timeline` | buffers of call lengths and of trace events | A published record is overwritten only under the ledger's lock. |
//! | `paths` | the call tree | A state occurs at most once on a call path, and a parent comes before its children. |
//! | `cache` | making nodes | Nodes only remember decisions, so the thread can drop all that are not open. A node is borrowed from the cache or from the thread's *lease*, so none is held then. |
//! | `figures`, `ledger` | each path's sums | A node's sums are added to its path exactly once. |
//! | `costs`, `calibration` | the overhead of a call | Costs are measured on the real hot path, and follow the machine's speed. |
//! | `sampling`, `samples` | the time of calls that were only counted | Each pair of caller and path has its own estimate. |
//! | `readout` | turning a ledger into a profile, with the pure functions of `fit` | Estimates are adjusted until no self time is negative. Measured times never change. |
//! | `gauges` | reading counters, such as cycles, around calls | Each count goes to exactly one path: the innermost for which counters are read. |
//! | `claims`, `observed` | giving stack samples to call paths | A sample is given to its path before the innermost call changes. |
//! | `watching`, `pool`, `seat` | giving the work of rayon's threads to the call that waits for it | Only calls that take 10 µs on average tell the pool of themselves, so the hot path has no part in this. |
//! | `sites` | MPI's call sites | Each call site has nodes of its own, so a call still updates only one node. |
//! | `disorder` | calls that do not nest | A call's path depends on the order of events, and never on how long anything took. |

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
