//! Threads of our own.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::copies::directory::directory;
use crate::{heap, sys};

/// The names of all our threads begin with this.
pub(crate) const NAME_PREFIX: &str = "ts-";

static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// Counts the thread that holds it, among those of all the copies of this crate.
struct Running(());

impl Running {
    fn begin() -> Self {
        directory().threads_started.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        directory().threads_ended.fetch_add(1, SeqCst);
    }
}

/// Starts a thread that takes no signals, and whose allocations are charged to no state.
pub(crate) fn spawn(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> std::io::Result<std::thread::JoinHandle<()>> {
    debug_assert!(name.starts_with(NAME_PREFIX));
    sys::spawn_quiet(name, || {
        let _running = Running::begin();
        heap::uncounted(work);
    })
}

/// Whether this is a forked child, which has none of its parent's threads.
pub(crate) fn is_forked() -> bool {
    IS_FORKED.load(SeqCst)
}

#[cfg_attr(feature = "off", allow(dead_code))]
pub(crate) fn after_fork() {
    IS_FORKED.store(true, SeqCst);
}

/// A C program may end `main` with `pthread_exit`. The process then exits when its last thread
/// does, and our threads would keep it alive for ever. So we end the process once only ours are
/// left.
#[cfg(all(target_os = "linux", not(feature = "off")))]
pub(crate) fn never_outlive_the_program() {
    use sys::task::main_thread;

    fn only_ours_are_left() -> bool {
        let counts =
            || (directory().threads_ended.load(SeqCst), directory().threads_started.load(SeqCst));
        let ((ended, started), survivors) = (counts(), main_thread::survivors());
        counts() == (ended, started) && survivors == Some(started - ended)
    }
    fn watch() {
        while !only_ours_are_left() {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        std::process::exit(0);
    }
    extern "C" fn main_ends(_: *mut std::ffi::c_void) {
        if !is_forked() && !directory().is_exit_watched.swap(true, SeqCst) {
            _ = spawn("ts-exit", watch);
        }
    }
    if main_thread::is_current() {
        sys::hooks::ThreadExit::new(main_ends).inspect(|hook| hook.arm());
    }
}
