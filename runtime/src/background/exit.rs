//! Ending a process whose own threads have all gone.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use timed_state_core::boundary;
use timed_state_os::hooks::ThreadExit;
use timed_state_os::task::main_thread;

use super::ticker::Ticker;
use crate::directory::directory;

/// A C program may end `main` with `pthread_exit`. The process then exits when its last thread
/// does, and our threads would keep it alive for ever. So we end the process once only ours are
/// left.
pub(crate) fn never_outlive_the_program() {
    if main_thread::is_current() {
        ThreadExit::new(main_ends).inspect(|hook| hook.arm());
    }
}

/// The same for a forked child, which has none of the threads that have been counted.
pub(crate) fn never_outlive_the_child() {
    directory().threads_ended.store(directory().threads_started.load(SeqCst), SeqCst);
    directory().is_exit_watched.store(false, SeqCst);
    never_outlive_the_program();
}

extern "C" fn main_ends(_: *mut std::ffi::c_void) {
    if !directory().is_exit_watched.swap(true, SeqCst) {
        boundary::enter(|| Ticker::start("ts-exit", watch));
    }
}

fn watch() -> Option<Duration> {
    let counts =
        || (directory().threads_ended.load(SeqCst), directory().threads_started.load(SeqCst));
    let ((ended, started), survivors) = (counts(), main_thread::survivors());
    if counts() == (ended, started) && survivors == Some(started - ended) {
        std::process::exit(0);
    }
    Some(Duration::from_millis(20))
}
