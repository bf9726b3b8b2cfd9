//! The clock. Everything is recorded in its ticks, whose rate is worked out only when figures are
//! wanted, from how far it and the OS clock have moved since the start.

mod choice;
#[cfg(test)]
pub(crate) mod script;
mod stopwatch;
mod ticks;
mod tsc;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use timed_state_profile::ClockSource;
use timed_state_profile::trace::Anchor;

pub use self::stopwatch::Stopwatch;
pub use self::ticks::{Reading, Ticks};
use timed_state_os as os;

static USES_TSC: AtomicBool = AtomicBool::new(false);
static QUANTA: OnceLock<Counter> = OnceLock::new();

/// The counter that `quanta` found. Arm's can step by 40 ns, while our costs are kept in whole
/// ticks, so each step counts as enough ticks to make one last a nanosecond at most.
struct Counter {
    clock: quanta::Clock,
    ticks_per_step: u64,
}

impl Counter {
    fn new() -> Self {
        let clock = quanta::Clock::new();
        let ticks_per_step = clock.delta_as_nanos(0, 1000).div_ceil(1000).max(1);
        Self { clock, ticks_per_step }
    }
}

#[inline(always)]
pub fn now() -> Reading {
    if uses_tsc() { read_tsc() } else { read_other() }
}

#[inline(always)]
pub(crate) fn uses_tsc() -> bool {
    #[cfg(test)]
    if let Some(is_tsc) = script::is_tsc() {
        return is_tsc;
    }
    tsc::AVAILABLE && USES_TSC.load(Ordering::Relaxed)
}

/// Whether the processor goes on with other instructions while it reads the clock. The OS's clock
/// has a fence that prevents this.
pub(crate) fn overlaps_with_work() -> bool {
    #[cfg(test)]
    if script::is_tsc().is_some() {
        return false;
    }
    uses_tsc() || QUANTA.get().is_some()
}

/// The time, if [`uses_tsc`].
#[inline(always)]
pub(crate) fn read_tsc() -> Reading {
    #[cfg(test)]
    if let Some(reading) = script::read() {
        return reading;
    }
    Reading(tsc::read())
}

#[inline(never)]
fn read_other() -> Reading {
    #[cfg(test)]
    if let Some(reading) = script::read() {
        return reading;
    }
    let of_counter = |counter: &Counter| counter.clock.raw().wrapping_mul(counter.ticks_per_step);
    Reading(QUANTA.get().map_or_else(os::monotonic_ns, of_counter))
}

pub fn unix_ns() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}

/// This moment by our clock and by the OS's: the tightest of a few tries, as any may be interrupted.
pub fn anchor() -> Anchor {
    let attempt = |_| {
        let (before, os_ns, after) = (now().0, os::monotonic_ns(), now().0);
        let gap = after.wrapping_sub(before);
        (gap, Anchor { ticks: before.wrapping_add(gap / 2), os_ns })
    };
    (1..5).map(attempt).fold(attempt(0), |best, next| if next.0 < best.0 { next } else { best }).1
}

/// The chosen clock.
pub struct Clock {
    pub source: ClockSource,
    pub reason: String,
    pub start: Anchor,
}

impl Clock {
    /// Chooses the source that [`now`] reads from here on.
    pub fn start(wanted: Option<ClockSource>) -> Self {
        let choice::Choice { source, reason } = choice::choose(wanted);
        match source {
            ClockSource::Tsc => USES_TSC.store(true, Ordering::Relaxed),
            ClockSource::Quanta => _ = QUANTA.get_or_init(Counter::new),
            ClockSource::Os => {}
        }
        Self { source, reason, start: anchor() }
    }

    /// How often the counter itself steps, given the length of a tick.
    pub fn steps_per_second(ns_per_tick: f64) -> u64 {
        (1e9 / ns_per_tick) as u64 / QUANTA.get().map_or(1, |counter| counter.ticks_per_step)
    }

    /// The length of a tick, as measured from the start until now.
    pub fn ns_per_tick(&self) -> f64 {
        let end = anchor();
        let (ticks, ns) = (
            end.ticks.saturating_sub(self.start.ticks),
            end.os_ns.saturating_sub(self.start.os_ns),
        );
        if self.source == ClockSource::Os || ticks == 0 || ns == 0 {
            1.0
        } else {
            ns as f64 / ticks as f64
        }
    }
}

/// The real crate would bring a browser's bindings into a build for wasm.
#[cfg(not(unix))]
mod quanta {
    pub(super) struct Clock;

    impl Clock {
        pub(super) fn new() -> Self {
            Self
        }

        pub(super) fn raw(&self) -> u64 {
            0
        }

        pub(super) fn delta_as_nanos(&self, _: u64, _: u64) -> u64 {
            0
        }
    }
}
