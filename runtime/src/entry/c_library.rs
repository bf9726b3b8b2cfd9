//! What happens at the program's calls of the C library that the crate `timed-state-interpose` redirects.

use timed_state_core::fork;
use timed_state_interpose::c_library::{self, Listener};
use timed_state_os::task::main_thread;

use super::haste::hastily;
use super::lifecycle::finish;
use super::request;
use crate::copies;

pub(super) fn redirect() {
    timed_state_os::stack::keep_spare();
    c_library::redirect(&Runtime);
}

struct Runtime;

fn is_recording() -> bool {
    copies::has_host() && !fork::is_unannounced()
}

impl Listener for Runtime {
    fn ending(&self, status: i32) {
        if is_recording() {
            hastily(&|recorder| finish(recorder, status));
        }
    }

    fn taking(&self, signal: i32) {
        if signal == timed_state_os::signals::OF_SAMPLES && is_recording() {
            request(|recorder| recorder.give_up_signal());
        }
    }

    /// This may be in a handler, and another thread's first request calls `malloc`.
    fn has_taken(&self) {
        if main_thread::is_current() && is_recording() {
            request(|recorder| recorder.look_for_handlers());
        }
    }

    fn unloading(&self, work: &mut dyn FnMut()) {
        let tell = |is_done| {
            (is_recording() && !fork::is_forked()).then(|| request(|it| it.unload_code(is_done)))
        };
        tell(false);
        work();
        tell(true);
    }

    fn alone(&self, work: &mut dyn FnMut()) {
        if is_recording() {
            request(|recorder| recorder.hold_threads(true));
            work();
            request(|recorder| recorder.hold_threads(false));
        }
    }
}
