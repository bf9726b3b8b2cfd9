//! How we tell of our own failures: one line on stderr.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timed_state_core::boundary;
use timed_state_report::text::printable;

use crate::storage::stderr;

pub(crate) fn warn(message: impl Display) {
    fn write(message: &dyn Display) {
        stderr::write(&format!("timed-state: warning: {}\n", printable(&message.to_string())));
    }
    write(&message);
}

/// Says so, once, if our code has panicked. The boundary cannot, because it may be inside the program's allocator.
#[inline]
pub(crate) fn warn_of_panics() {
    static WARNED: AtomicBool = AtomicBool::new(false);
    if boundary::has_failed() && !WARNED.swap(true, Relaxed) {
        let message =
            "recording has failed on a thread; the program goes on, but its profile may lack calls";
        boundary::enter(|| warn(message));
    }
}

/// One warning covers all that goes wrong with the run's folder.
pub(crate) fn warn_of_folder(folder: &Path, error: &io::Error) {
    static WARNED: AtomicBool = AtomicBool::new(false);
    if !WARNED.swap(true, Relaxed) {
        warn(format_args!(
            "cannot save the run in {}: {error}; the program goes on, and earlier checkpoints stay",
            folder.display()
        ));
    }
}
