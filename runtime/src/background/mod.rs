//! Threads of our own. They take no signals, and run behind the boundary.
//!
//! There are two kinds. A [`Ticker`] repeats a round of work for the rest of the run, and a [`Worker`] has a
//! thread only while its queue has work.

#[cfg(target_os = "linux")]
mod exit;
mod worker;

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::JoinHandle;
use std::time::Duration;

use timed_state_core::boundary;

#[cfg(target_os = "linux")]
pub(crate) use self::exit::never_outlive_the_program;
pub(crate) use self::worker::{Worker, any_is_overdue};
use crate::directory::directory;

fn spawn(name: &str, work: Box<dyn FnOnce() + Send>) -> io::Result<JoinHandle<()>> {
    debug_assert!(name.starts_with(timed_state_os::OWN_THREAD_PREFIX));
    let counted = || {
        directory().threads_started.fetch_add(1, SeqCst);
        boundary::enter(work);
        directory().threads_ended.fetch_add(1, SeqCst);
    };
    timed_state_os::spawn_quiet(name, Box::new(counted))
}

/// A thread that repeats a round of work.
pub(crate) struct Ticker(std::thread::Thread);

impl Ticker {
    /// The first round begins at once. Each returns the longest wait before the next, or `None` to end the thread.
    pub(crate) fn start(
        name: &str,
        mut round: impl FnMut() -> Option<Duration> + Send + 'static,
    ) -> io::Result<Self> {
        let rounds = move || std::iter::from_fn(&mut round).for_each(std::thread::park_timeout);
        spawn(name, Box::new(rounds)).map(|spawned| Self(spawned.thread().clone()))
    }

    /// Has the next round begin without a wait.
    pub(crate) fn wake(&self) {
        self.0.unpark();
    }
}
