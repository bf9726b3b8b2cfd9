use timed_state_core::clock::{Clock, Reading};

/// The clock, and the moment from which wall time counts.
pub(crate) struct Timebase {
    pub(crate) clock: Clock,
    pub(crate) began: Reading,
    steady_ns_per_tick: Option<f64>,
}

impl Timebase {
    pub(super) fn new(clock: Clock) -> Self {
        Self { began: Reading(clock.start.ticks), clock, steady_ns_per_tick: None }
    }

    /// The length of a tick as it was first asked for, so that times given out never go back.
    pub(crate) fn steady_ns_per_tick(&mut self) -> f64 {
        *self.steady_ns_per_tick.get_or_insert_with(|| self.clock.ns_per_tick())
    }
}
