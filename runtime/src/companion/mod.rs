//! What the companion crates need of the runtime. None of it is a stable interface.
//!
//! | Type | For |
//! |---|---|
//! | [`Member`] | the process's place in a job, from joining it to its end |
//! | [`LibraryCall`], [`Transfer`] | a call of a wrapped library, and what it moved |
//! | [`Trace`], [`Clocks`] | adding to the timeline, and aligning it with other ranks' |
//! | [`Results`] | the figures, and where they go |
//! | `objects`, [`time_openmp_regions`] | redirecting the calls of loaded libraries |

mod call;
mod member;
mod results;
pub(crate) mod trace;

pub use self::call::{LibraryCall, Transfer};
pub use self::member::Member;
pub use self::results::Results;
pub use self::trace::{Clocks, Trace, Unrecorded};
pub use crate::caller::Caller;
pub use crate::openmp::time_openmp_regions;
pub use crate::recorder::notes::Receipt;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
pub use crate::sys::objects;

/// False with the feature `off`.
pub const RECORDS: bool = crate::ON;

/// The state with this identity, for code in another language, whose source we do not know.
pub fn define_foreign(group: &str, name: &str, role: crate::Role) -> crate::State {
    crate::State::builder(group, name).role(role).without_source().build()
}

/// Prints one line on stderr.
pub fn warn(message: impl std::fmt::Display) {
    crate::warn::warn(message);
}
