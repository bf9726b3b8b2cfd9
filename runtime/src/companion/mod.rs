//! What the companion crates need of the runtime. None of it is a stable interface.
//!
//! | Type | For |
//! |---|---|
//! | [`Member`] | the process's place in a job, from joining it to its end |
//! | [`LibraryCall`], [`Transfer`] | a call of a wrapped library, and what it moved |
//! | [`Trace`], [`Clocks`] | adding to the timeline, and aligning it with other ranks' |
//! | [`Results`] | the figures, and where they go |
//! | `redirect_new_libraries` | redirecting the calls of loaded libraries |
//! | [`behind_boundary`], [`compute`] | running their own cold code, so that it cannot harm the program |

mod call;
mod member;
mod results;
mod trace;

pub use self::call::{LibraryCall, Transfer};
pub use self::member::Member;
pub use self::results::Results;
pub use self::trace::{Clocks, Trace, Unrecorded};
#[cfg(all(feature = "interpose", target_os = "linux", target_pointer_width = "64"))]
pub use crate::entry::files::time_files;
#[cfg(feature = "interpose")]
pub use crate::entry::openmp::{redirect_new_libraries, redirect_new_libraries_if_main};
pub use timed_state_core::boundary::{compute, enter as behind_boundary};
pub use timed_state_core::caller::Caller;
pub use timed_state_core::recorder::notes::Receipt;

/// False with the feature `off`.
pub const RECORDS: bool = timed_state_core::ON;

/// The state with this identity, for code in another language, whose source we do not know.
pub fn define_foreign(group: &str, name: &str, role: crate::Role) -> crate::State {
    crate::State::builder(group, name).role(role).without_source().build()
}

/// Prints one line on stderr.
pub fn warn(message: impl std::fmt::Display) {
    let tell: fn(String) = if RECORDS { crate::entry::fast::warn } else { crate::warn::warn };
    behind_boundary(|| tell(message.to_string()));
}
