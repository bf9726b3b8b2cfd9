//! What the companion crates need of the runtime. None of it is a stable interface.
//!
//! | Type | For |
//! |---|---|
//! | [`Member`] | the process's place in a job, from joining it to its end |
//! | [`LibraryCall`], [`Transfer`] | a call of a wrapped library, and what it moved |
//! | [`Trace`], [`Clocks`] | adding to the timeline, and aligning it with other ranks' |
//! | [`Results`] | the figures, and where they go |

mod call;
mod member;
mod results;
mod trace;

pub use self::call::{LibraryCall, Transfer};
pub use self::member::Member;
pub use self::results::Results;
pub use self::trace::{Clocks, Trace, Unrecorded};
pub use crate::caller::Caller;
pub use crate::recorder::notes::Receipt;

/// False with the feature `off`.
pub const RECORDS: bool = crate::ON;

/// Prints one line on stderr.
pub fn warn(message: impl std::fmt::Display) {
    crate::warn::warn(message);
}
