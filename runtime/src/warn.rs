//! How we tell of our own failures: one line on stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timed_state_core::boundary;
use timed_state_os::descriptors::Stream;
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

/// Says that the process ends without its last profile. It needs neither memory nor a lock.
pub(crate) fn warn_of_loss(why: &str) {
    let mut line = [0; 256];
    let mut rest = &mut line[..];
    _ = writeln!(
        rest,
        "timed-state: warning: there is no report, because {why}; any checkpoints stay"
    );
    let unused = rest.len();
    _ = Stream::Error.write_all(&line[..line.len() - unused]);
}

static HAS_FOLDER_FAILED: AtomicBool = AtomicBool::new(false);

/// One warning covers all that goes wrong with the run's folder.
pub(crate) fn warn_of_folder(folder: &Path, error: &io::Error) {
    if !HAS_FOLDER_FAILED.swap(true, Relaxed) {
        warn(format_args!(
            "cannot save the run in {}: {error}; the program goes on, and earlier checkpoints stay",
            folder.display()
        ));
    }
}

/// For a failure of which another rank tells.
pub(crate) fn keep_quiet_about_folder() {
    HAS_FOLDER_FAILED.store(true, Relaxed);
}

pub(crate) fn has_folder_failed() -> bool {
    HAS_FOLDER_FAILED.load(Relaxed)
}
