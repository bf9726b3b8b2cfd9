//! Ending a process from a signal's handler, or by `_exit`. Any lock may be held for good then, and this thread may
//! be its holder.

use std::time::Duration;

use timed_state_os::stack;

use super::request;
use crate::copies::Recorder;
use crate::warn::warn_of_loss;

/// It is far more than the last profile and its report take, and far less than a batch system waits after `SIGTERM`.
const LIMIT: Duration = Duration::from_secs(5);

/// As `request`, but it returns within a bound. If `work` cannot be done, it says that the report is lost.
pub(crate) fn hastily(work: &dyn Fn(&dyn Recorder)) {
    // It is `None` if no output is wanted.
    let mut is_possible = Some(true);
    let has_ended = stack::within(LIMIT, &mut || {
        request(|recorder| {
            is_possible = recorder.make_haste();
            // `work` may be cut off, so the answer must be in memory before it begins.
            std::hint::black_box(&is_possible);
            work(recorder);
        });
    });
    match is_possible {
        Some(false) => {
            warn_of_loss("the program has ended in a signal's handler that interrupted timed-state")
        }
        Some(true) if !has_ended => warn_of_loss(
            "the program has ended with a lock held, in a signal's handler or by _exit",
        ),
        _ => {}
    }
}
