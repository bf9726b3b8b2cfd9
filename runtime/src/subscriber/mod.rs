//! The trait of backends, and the one way in which we call them.

mod event;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use timed_state_core::ON;
use timed_state_profile::StateInfo;

pub use self::event::{Event, EventKind};
use crate::snapshot::Snapshot;
use crate::warn::warn;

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

thread_local! {
    static IN_BACKEND: Cell<bool> = const { Cell::new(false) };
}

/// Whether the calling thread is in a backend's method.
pub(crate) fn is_in_backend() -> bool {
    IN_BACKEND.get()
}

/// A backend, of which no method is ever called without catching its panic.
pub(crate) struct Subscriber {
    /// `None` once it has panicked.
    backend: Option<Box<dyn Backend>>,
    wants_events: bool,
    /// The number of states described to it.
    pub(crate) told: usize,
}

impl Subscriber {
    /// `None` with the feature `off`, and if the backend panics at once.
    pub(crate) fn new(backend: Box<dyn Backend>) -> Option<Self> {
        let mut subscriber = Self { backend: Some(backend), wants_events: false, told: 0 };
        subscriber.wants_events =
            ON.then(|| subscriber.call(|backend| backend.wants_events()))??;
        Some(subscriber)
    }

    pub(crate) fn wants_events(&self) -> bool {
        self.wants_events
    }

    pub(crate) fn call<R>(&mut self, call: impl FnOnce(&mut dyn Backend) -> R) -> Option<R> {
        let backend = self.backend.as_deref_mut()?;
        let was_in_backend = IN_BACKEND.replace(true);
        let result = catch_unwind(AssertUnwindSafe(|| call(backend)));
        IN_BACKEND.set(was_in_backend);
        // The destructors of the backend and of the panic's payload could panic too.
        let result = result.map_err(std::mem::forget).ok();
        if result.is_none() {
            warn("a backend panicked, and gets no further calls");
            std::mem::forget(self.backend.take());
        }
        result
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        _ = catch_unwind(AssertUnwindSafe(|| drop(self.backend.take()))).map_err(std::mem::forget);
    }
}
