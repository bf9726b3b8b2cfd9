//! Threads of our own. They take no signals, and run behind the boundary.
//!
//! There are two kinds. A [`Ticker`] repeats a round of work for the rest of the run, and a [`Worker`] has a
//! thread only while its queue has work.

#[cfg(target_os = "linux")]
mod exit;
mod spawn;
mod ticker;
mod worker;

#[cfg(target_os = "linux")]
pub(crate) use self::exit::{never_outlive_the_child, never_outlive_the_program};
pub(crate) use self::spawn::start_no_more;
pub(crate) use self::ticker::Ticker;
pub(crate) use self::worker::{Worker, any_is_overdue};
