//! Being told of the states at start-up, and of the profile at the end.

mod event;
mod json_lines;
mod log;
#[cfg(feature = "tracing")]
mod tracing;

use std::sync::mpsc;
use std::time::Duration;

pub use self::event::{Event, EventKind};
pub use self::json_lines::JsonLines;
pub use self::log::Log;
#[cfg(feature = "tracing")]
pub use self::tracing::Tracing;
use crate::{Snapshot, StateInfo};

/// A receiver of descriptions and of the final profile. Add one with
/// [`Builder::backend`](crate::Builder::backend).
///
/// ```
/// use timed_state::{Backend, Snapshot, StateInfo};
///
/// struct Legend;
///
/// impl Backend for Legend {
///     fn describe(&mut self, state: &StateInfo) {
///         println!("{} is drawn in {}", state.name, state.color);
///     }
///
///     fn finish(&mut self, profile: &Snapshot) {
///         println!("ran for {:?}", profile.wall_time());
///     }
/// }
///
/// timed_state::builder().no_report().backend(Legend).init();
/// ```
///
/// Backends are called one at a time, on every rank, and may use this crate freely. One that panics
/// gets a warning and no further calls.
pub trait Backend: Send + 'static {
    /// Called for each state in order of id: when the backend is added, and then for each state
    /// named at run time as it is defined. That is on the defining thread, with whatever locks it holds.
    fn describe(&mut self, state: &StateInfo);

    /// Called after each run of [`describe`](Self::describe) calls, the first even if it is empty.
    fn flush(&mut self) {}

    /// Whether to call [`events`](Self::events). Asked when the backend is added; it needs no folder.
    fn wants_events(&self) -> bool {
        false
    }

    /// Called with each batch of one thread's events, in order, on a thread of the runtime's. A
    /// batch goes out when it is full, at a checkpoint, and when its thread or the process ends.
    /// Backends that fall about 20 million events behind get no more, and the report says so.
    fn events(&mut self, thread: u32, events: &[Event]) {
        _ = (thread, events);
    }

    /// Called once, as the process exits. The exiting thread's `thread_local!` values have been
    /// dropped by then. The exit waits up to 10 s for a backend that is still in another call.
    fn finish(&mut self, profile: &Snapshot) {
        _ = profile;
    }
}

/// Whether the shipped backends speak: under a launcher, only rank 0 does.
pub(crate) fn speaks() -> bool {
    crate::copies::forward!(speaks());
    crate::shared::with(|shared| shared.run.prints()).unwrap_or(false)
}

/// Gives `emit` each entered state, on a new thread: loggers keep buffers in thread-local values,
/// which the exiting thread no longer has. The wait is bounded, as this thread may hold their lock.
fn emit_totals(profile: &Snapshot, emit: fn(&StateInfo, &crate::Totals)) {
    let entered: Vec<_> = profile
        .states()
        .filter(|(_, totals)| totals.calls() > 0)
        .map(|(state, totals)| (state.clone(), totals))
        .collect();
    let work = move || {
        entered.iter().for_each(|(state, totals)| emit(state, totals));
        ::log::logger().flush();
    };
    if !run_aside(Duration::from_secs(2), work) {
        crate::warn::warn("the logger is busy, and may lack some states' totals");
    }
}

/// Runs `work` on a new thread. False if it is not done within `patience`.
fn run_aside(patience: Duration, work: impl FnOnce() + Send + 'static) -> bool {
    let (done, wait) = mpsc::sync_channel(1);
    let spawned = crate::background::spawn("ts-log", move || {
        work();
        _ = done.send(());
    });
    spawned.is_ok() && wait.recv_timeout(patience).is_ok()
}
