//! Whether this process is a forked child.
//!
//! It counts as one if its parent had begun to record. It then lacks the parent's threads, may hold locks that
//! nobody will release, and leaves all output to the parent. A process that forks earlier, as a daemon does, simply
//! begins in the child.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
static IS_FORKED: AtomicBool = AtomicBool::new(false);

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
    IS_FORKED.store(has_begun(), SeqCst);
}

#[inline]
pub fn is_forked() -> bool {
    IS_FORKED.load(SeqCst)
}
