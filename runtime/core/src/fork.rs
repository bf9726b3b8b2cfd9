//! Whether this process is a forked child.
//!
//! It counts as one if its parent had begun to record. It then lacks the parent's threads, may hold locks that
//! nobody will release, and leaves the report to the parent. A process that forks earlier, as a daemon does, simply
//! begins in the child.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
static IS_FORKED: AtomicBool = AtomicBool::new(false);
static PROCESS: AtomicU32 = AtomicU32::new(0);
/// Whether a forked child has yet to enter a state.
static IS_IDLE: AtomicBool = AtomicBool::new(false);
static ON_FIRST_CALL: OnceLock<fn()> = OnceLock::new();

/// For when this code is loaded.
pub fn note_process() {
    PROCESS.store(std::process::id(), SeqCst);
}

/// Whether this is a child of `vfork` or `clone`, which runs no hooks and may share its parent's memory.
pub fn is_unannounced() -> bool {
    PROCESS.load(SeqCst) != std::process::id()
}

/// Notes that recording begins.
pub fn begin() {
    HAS_BEGUN.store(true, SeqCst);
}

#[inline]
pub fn has_begun() -> bool {
    HAS_BEGUN.load(SeqCst)
}

/// For the child of every `fork`, before the program goes on.
pub fn note_fork() {
    note_process();
    IS_FORKED.store(has_begun(), SeqCst);
    IS_IDLE.store(has_begun(), SeqCst);
}

/// Has `hook` run when a forked child first enters a state. Most never do, since they only start another program.
pub fn on_first_call(hook: fn()) {
    _ = ON_FIRST_CALL.set(hook);
}

/// The calling thread enters a state by a path that is new to it.
pub fn note_call() {
    if IS_IDLE.load(SeqCst) && IS_IDLE.swap(false, SeqCst) {
        ON_FIRST_CALL.get().map(crate::boundary::enter);
    }
}

#[inline]
pub fn is_forked() -> bool {
    IS_FORKED.load(SeqCst)
}
