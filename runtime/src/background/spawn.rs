//! Starting a thread.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use timed_state_core::boundary;
use timed_state_os::thread::Thread;

use super::census::Entry;
use crate::directory::directory;

static IS_FORBIDDEN: AtomicBool = AtomicBool::new(false);

/// For a process that is ending in haste. Starting a thread takes the lock of `malloc`, which may never come free.
pub(crate) fn start_no_more() {
    IS_FORBIDDEN.store(true, SeqCst);
}

pub(super) fn spawn(name: &str, work: Box<dyn FnOnce() + Send>) -> io::Result<Thread> {
    debug_assert!(name.starts_with(timed_state_os::OWN_THREAD_PREFIX));
    if IS_FORBIDDEN.load(SeqCst) {
        return Err(io::Error::other("the process is ending"));
    }
    let entry = Entry::new();
    let counted = || {
        directory().threads_started.fetch_add(1, SeqCst);
        entry.count(|| _ = boundary::enter(work));
        directory().threads_ended.fetch_add(1, SeqCst);
    };
    Thread::spawn(name, Box::new(counted))
}
