//! Threads of our own. They take no signals, and run behind the boundary.
//!
//! There are two kinds. A [`Ticker`] repeats a round of work for the rest of the run, and a [`Worker`] has a
//! thread only while its queue has work.

mod census;
#[cfg(target_os = "linux")]
mod exit;
mod spawn;
mod ticker;
mod worker;

pub(crate) use self::census::own_cpu_ns;
#[cfg(target_os = "linux")]
pub(crate) use self::exit::{never_outlive_the_child, never_outlive_the_program};
pub(crate) use self::spawn::start_no_more;
pub(crate) use self::ticker::Ticker;
pub(crate) use self::worker::{Worker, any_is_overdue};

/// Leaves the process without a thread of ours, until [`Ticker::release_all`].
pub(crate) fn hold_all() {
    Ticker::hold_all();
    census::wait_for_none();
}
