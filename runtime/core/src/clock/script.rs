//! A clock for tests, which stands in for the real one on the calling thread.

use std::cell::Cell;

use super::Reading;

thread_local! {
    /// The time, and how far each reading moves it.
    static SCRIPT: Cell<Option<(u64, u64)>> = const { Cell::new(None) };
    static IS_TSC: Cell<bool> = const { Cell::new(false) };
    /// How many readings succeed before one panics.
    static BREAKS_AFTER: Cell<Option<u32>> = const { Cell::new(None) };
}

/// `is_tsc` chooses which of the hot path's variants the calls take.
pub(crate) fn start(ticks_per_reading: u64, is_tsc: bool) {
    SCRIPT.set(Some((1, ticks_per_reading)));
    IS_TSC.set(is_tsc);
}

/// `None` if the thread uses the real clock.
pub(super) fn is_tsc() -> Option<bool> {
    SCRIPT.get().map(|_| IS_TSC.get())
}

pub(crate) fn set(now: u64) {
    SCRIPT.set(SCRIPT.get().map(|(_, step)| (now, step)));
}

/// The time, without the cost of a reading.
pub(crate) fn peek() -> u64 {
    SCRIPT.get().map_or(0, |(now, _)| now)
}

/// Makes one reading panic, after that many more have succeeded.
pub(crate) fn break_after(readings: u32) {
    BREAKS_AFTER.set(Some(readings));
}

/// Whether that reading has yet to come.
pub(crate) fn is_broken() -> bool {
    BREAKS_AFTER.get().is_some()
}

pub(super) fn read() -> Option<Reading> {
    let left = BREAKS_AFTER.replace(BREAKS_AFTER.get().and_then(|left| left.checked_sub(1)));
    assert!(left != Some(0), "the test broke the clock");
    let (now, step) = SCRIPT.get()?;
    set(now + step);
    Some(Reading(now))
}
