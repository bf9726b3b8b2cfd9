//! The clock. Everything is recorded in its ticks, whose rate is worked out only when figures are
//! wanted, from how far it and the OS clock have moved since the start.

mod choice;
mod stopwatch;
mod tsc;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use timed_state_profile::ClockSource;
use timed_state_profile::trace::Anchor;

pub(crate) use self::stopwatch::Stopwatch;
use crate::sys;

static USES_TSC: AtomicBool = AtomicBool::new(false);
static QUANTA: OnceLock<quanta::Clock> = OnceLock::new();

/// The time in ticks.
#[inline(always)]
pub(crate) fn now() -> u64 {
    if uses_tsc() { read_tsc() } else { read_other() }
}

#[inline(always)]
pub(crate) fn uses_tsc() -> bool {
    tsc::AVAILABLE && USES_TSC.load(Ordering::Relaxed)
}

/// The time in ticks, if [`uses_tsc`].
#[inline(always)]
pub(crate) fn read_tsc() -> u64 {
    tsc::read()
}

#[inline(never)]
fn read_other() -> u64 {
    QUANTA.get().map_or_else(sys::monotonic_ns, quanta::Clock::raw)
}

pub(crate) fn unix_ns() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}

/// This moment by our clock and by the OS's: the tightest of a few tries, as any may be interrupted.
pub(crate) fn anchor() -> Anchor {
    let attempt = |_| {
        let (before, os_ns, after) = (now(), sys::monotonic_ns(), now());
        let gap = after.wrapping_sub(before);
        (gap, Anchor { ticks: before.wrapping_add(gap / 2), os_ns })
    };
    (1..5).map(attempt).fold(attempt(0), |best, next| if next.0 < best.0 { next } else { best }).1
}

/// The ticks between two readings with nothing in between, which is what an empty call seems to take.
pub(crate) fn ticks_to_read() -> f64 {
    let mean = |_| {
        let start = now();
        (0..32).fold(start, |_, _| std::hint::black_box(now())).saturating_sub(start) as f64 / 32.0
    };
    (0..3).map(mean).fold(f64::INFINITY, f64::min)
}

/// The chosen clock.
pub(crate) struct Clock {
    pub(crate) source: ClockSource,
    pub(crate) reason: String,
    pub(crate) start: Anchor,
}

impl Clock {
    /// Chooses the source that [`now`] reads from here on.
    pub(crate) fn start(wanted: Option<ClockSource>) -> Self {
        let choice::Choice { source, reason } = choice::choose(wanted);
        match source {
            ClockSource::Tsc => USES_TSC.store(true, Ordering::Relaxed),
            ClockSource::Quanta => _ = QUANTA.get_or_init(quanta::Clock::new),
            ClockSource::Os => {}
        }
        Self { source, reason, start: anchor() }
    }

    /// The length of a tick, as measured from the start until now.
    pub(crate) fn ns_per_tick(&self) -> f64 {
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
