//! Timelines.

mod mark;

pub use mark::{Collective, CommId, Communicator, Envelope, Mark, Operation, RequestId};
