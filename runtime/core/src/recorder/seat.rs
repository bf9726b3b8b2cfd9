//! What a thread knows of the [`pool`](super::pool), without a lock.

use std::cell::Cell;
use std::sync::Arc;

use super::route::Route;

/// A thread's part in the process.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Standing {
    /// Nobody looks at its calls, as on the slot where costs are measured.
    #[default]
    Unwatched,
    /// The oldest live thread outside the pool.
    Lead,
    /// Any other thread outside the pool.
    Outside,
    Worker,
}

pub(super) struct Seat {
    pub(super) standing: Cell<Standing>,
    /// For a worker: the call path that it works for, and the version of the pool's board that has given that.
    pub(super) version: Cell<u64>,
    pub(super) route: Cell<Option<Arc<Route>>>,
    /// Whether that is the driver's.
    pub(super) is_driven: Cell<bool>,
}

impl Seat {
    pub(super) const fn new() -> Self {
        Self {
            standing: Cell::new(Standing::Unwatched),
            version: Cell::new(0),
            route: Cell::new(None),
            is_driven: Cell::new(false),
        }
    }
}
