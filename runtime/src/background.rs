//! Threads of our own.

use crate::{heap, sys};

/// Starts a thread that takes no signals, and whose allocations are charged to no state.
pub(crate) fn spawn(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> std::io::Result<std::thread::JoinHandle<()>> {
    sys::spawn_quiet(name, || heap::uncounted(work))
}
