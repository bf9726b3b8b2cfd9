//! Being told of the states at start-up, and of the profile at the end.

mod json_lines;
mod log;
#[cfg(feature = "tracing")]
mod tracing;

use std::time::Duration;

pub use self::json_lines::JsonLines;
pub use self::log::Log;
#[cfg(feature = "tracing")]
pub use self::tracing::Tracing;
use crate::background::Worker;
pub use crate::subscriber::{Backend, Event, EventKind};
use crate::{Snapshot, StateInfo, entry};

/// Whether the shipped backends speak: under a launcher, only rank 0 does.
fn speaks() -> bool {
    entry::request(|recorder| recorder.speaks())
}

/// Gives `emit` each entered state, on a new thread: loggers keep buffers in thread-local values,
/// which the exiting thread no longer has. The wait is bounded, as this thread may hold their lock.
fn emit_totals(profile: &Snapshot, emit: fn(&StateInfo, &crate::Totals)) {
    let entered: Vec<_> = profile
        .states()
        .filter(|(_, totals)| totals.calls() > 0)
        .map(|(state, totals)| (state.clone(), totals))
        .collect();
    let worker = Worker::new("ts-log", Duration::ZERO, move |_| {
        entered.iter().for_each(|(state, totals)| emit(state, totals));
        ::log::logger().flush();
        Ok(())
    });
    worker.send_aside(());
    if !worker.wait_for_load(0, Duration::from_secs(2)) {
        crate::warn::warn("the logger is busy, and may lack some states' totals");
    }
}
