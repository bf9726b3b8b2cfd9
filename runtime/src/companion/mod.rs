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

use std::sync::OnceLock;

use timed_state_profile::StateInfo;

pub use self::call::{LibraryCall, Transfer};
pub use self::member::Member;
pub use self::results::Results;
pub use self::trace::{Clocks, Trace, Unrecorded};
#[cfg(all(feature = "interpose", target_os = "linux", target_pointer_width = "64"))]
pub use crate::entry::files::time_files;
#[cfg(feature = "interpose")]
pub use crate::entry::openmp::{redirect_new_libraries, redirect_new_libraries_if_main};
pub use crate::state::future::AsyncCall;
pub use timed_state_core::boundary::{compute, enter as behind_boundary};
pub use timed_state_core::caller::Caller;
pub use timed_state_core::recorder::notes::Receipt;

/// False with the feature `off`.
pub const RECORDS: bool = timed_state_core::ON;

/// The state with this identity, for code in another language, whose source we do not know.
pub fn define_foreign(group: &str, name: &str, role: crate::Role) -> crate::State {
    crate::State::builder(group, name).role(role).in_source("", 0).build()
}

/// The state with this identity, for another tool's annotation at a known line.
pub fn define_in_source(group: &str, name: &str, file: &'static str, line: u32) -> crate::State {
    crate::State::builder(group, name).in_source(file, line).build()
}

/// Whether a timed function of this name lies at `line`, or just below it, where its attributes are.
pub fn is_timed_function(name: &str, file: &str, line: u32) -> bool {
    const ATTRIBUTE_LINES: u32 = 16;
    static FUNCTIONS: OnceLock<Vec<StateInfo>> = OnceLock::new();
    let is_function = |state: &StateInfo| state.role == crate::Role::Function;
    let list = || crate::states().into_iter().filter(is_function).collect();
    FUNCTIONS.get_or_init(list).iter().any(|state| {
        (state.line.saturating_sub(ATTRIBUTE_LINES)..=state.end_line).contains(&line)
            && state.file == file
            && state.name.rsplit("::").next() == name.rsplit("::").next()
    })
}

/// Prints one line on stderr.
pub fn warn(message: impl std::fmt::Display) {
    let tell: fn(String) = if RECORDS { crate::entry::fast::warn } else { crate::warn::warn };
    behind_boundary(|| tell(message.to_string()));
}
