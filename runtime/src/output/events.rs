//! The thread that gives events to backends, so that a backend never runs in the middle of the
//! program's code, which may hold any lock.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::subscribers;
use crate::background;
use crate::trace::{self, queue};
use crate::warn::warn;

static CLOSING: AtomicBool = AtomicBool::new(false);

/// Notes that a backend wants events.
pub(crate) fn subscribe() {
    if queue::want()
        && let Err(error) = background::spawn("ts-events", deliver)
    {
        warn(format_args!(
            "cannot start the thread for events: {error}; backends get them at exit"
        ));
    }
}

fn deliver() {
    trace::exempt_this_thread();
    while !CLOSING.load(Relaxed) {
        queue::wait();
        subscribers::give_events();
    }
}

/// At exit, leaves the rest of the queue to the exiting thread.
pub(super) fn close() {
    CLOSING.store(true, Relaxed);
}
