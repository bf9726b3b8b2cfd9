//! Recording the time series.
//!
//! The series adds nothing to the hot path. At the edge of each bin, one thread takes a *mark*: the
//! running sums of every call path on all threads. A bin is the difference of two marks, so two
//! bins are merged by dropping the mark between them.
//!
//! The thread that calls `step()` takes the marks. Until one does, the thread for checkpoints takes
//! them by the clock. As the bins widen, marks become rare: a million steps need about a thousand.
//!
//! The history's lock is taken before the shared one. A forked child never takes it, and has no series.

mod draft;
mod history;
mod tally;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use timed_state_core::boundary;
use timed_state_core::clock::{self, Reading};
use timed_state_core::fork::is_forked;
use timed_state_core::recorder::local::Suspension;
use timed_state_core::recorder::thread_list::ThreadList;
use timed_state_os::memory;
use timed_state_profile::Axis;

use self::history::{History, Mark};
use self::tally::{Rows, Tally};
use crate::shared;
use crate::shared::service::{Contribution, Service};

/// `None` until a step ends or the run gets a folder.
static HISTORY: Mutex<Option<History>> = Mutex::new(None);
static STEPS: AtomicU64 = AtomicU64::new(0);
/// The number of steps at which the next mark is due.
static NEXT_EDGE: AtomicU64 = AtomicU64::new(0);
/// The reading of the clock at which the latest step ended.
static STEP_ENDED: AtomicU64 = AtomicU64::new(0);

pub(super) struct TimeSeries;

impl Service for TimeSeries {
    fn snapshot(&self, _: &ThreadList) -> Option<Box<dyn Contribution>> {
        let step_ended = || Reading(STEP_ENDED.load(Relaxed));
        Some(Box::new(locked(|history| Some(history.as_mut()?.draft(step_ended())))??))
    }
}

/// A time step has ended. The runtime has started.
pub(crate) fn step() {
    let steps = STEPS.fetch_add(1, Relaxed) + 1;
    if steps >= NEXT_EDGE.load(Relaxed) {
        end_bin_of_steps();
    }
    STEP_ENDED.store(clock::now().0, Relaxed);
}

#[inline(never)]
fn end_bin_of_steps() {
    with_history(|history| {
        let history = history.get_or_insert_with(|| History::new(Axis::Steps));
        if memory::has_room(0) {
            history.count_steps();
            NEXT_EDGE.store(history.mark(), Relaxed);
        }
    });
}

/// Makes sure that the run has a series.
pub(super) fn start() {
    with_history(|history| _ = history.get_or_insert_with(|| History::new(Axis::Time)));
}

/// Takes a mark by the clock if one is due, and returns how long it is until the next. `None` once steps are counted.
pub(super) fn mark_by_time() -> Option<Duration> {
    let offset_ns = shared::with(|shared| shared.wall_clock_offset_ns())?;
    let now = || timed_state_os::monotonic_ns().wrapping_add(offset_ns);
    let next = with_history(|history| {
        let is_due =
            |history: &&mut History| history.grid.axis == Axis::Time && memory::has_room(0);
        let history = history.as_mut().filter(is_due)?;
        Some(
            Some(history.next_edge())
                .filter(|&edge| edge > now())
                .unwrap_or_else(|| history.mark()),
        )
    })??;
    Some(Duration::from_nanos(next.saturating_sub(now())))
}

/// Runs `work` with the thread suspended. `None` in a forked child, and on a thread that is in our code already.
fn with_history<R>(work: impl FnOnce(&mut Option<History>) -> R) -> Option<R> {
    let _suspension = Suspension::shielded()?;
    locked(work)
}

/// For a thread that is suspended.
fn locked<R>(work: impl FnOnce(&mut Option<History>) -> R) -> Option<R> {
    if is_forked() {
        return None;
    }
    boundary::enter(|| work(&mut HISTORY.lock().unwrap_or_else(PoisonError::into_inner)))
}

/// For a thread that is suspended. A history is only made once the runtime has started.
fn with_shared<R>(work: impl FnOnce(&mut shared::Shared) -> R) -> R {
    shared::locked(work).expect("the runtime has started")
}

impl Mark {
    /// The process's running sums as of now.
    fn take(rows: &mut Rows) -> Self {
        let (thread_list, parallel, switches, began, offset_ns) = with_shared(|shared| {
            let offset_ns = shared.wall_clock_offset_ns();
            (
                shared.threads.list(),
                shared.run.parallel.read(),
                shared.registry.switches,
                shared.time.began,
                offset_ns,
            )
        });
        Self {
            steps: STEPS.load(Relaxed),
            unix_ns: timed_state_os::monotonic_ns().wrapping_add(offset_ns),
            wall: clock::now() - began,
            parallel,
            switches,
            tally: Tally::of(&thread_list, rows),
        }
    }
}
