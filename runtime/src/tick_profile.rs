//! A profile whose times are still in ticks.
//!
//! Each profile has its own measure of a tick's length, so two can be subtracted exactly only before
//! they are converted. This type keeps such a profile from being read as if it were in nanoseconds.

use std::time::Duration;

use timed_state_profile::{Incidents, MetricTable, Profile, StateInfo, Stats};

#[derive(Clone)]
pub(crate) struct TickProfile {
    ticks: Profile,
    ns_per_tick: f64,
}

impl Default for TickProfile {
    fn default() -> Self {
        Self::new(Profile::default(), 1.0)
    }
}

impl TickProfile {
    pub(crate) fn new(ticks: Profile, ns_per_tick: f64) -> Self {
        Self { ticks, ns_per_tick }
    }

    /// Gives `work` what [`Self::new`] was given.
    pub(crate) fn with_parts<R>(&self, work: impl FnOnce(&Profile, f64) -> R) -> R {
        work(&self.ticks, self.ns_per_tick)
    }

    pub(crate) fn into_ns(mut self) -> Profile {
        self.ticks.scale(self.ns_per_tick);
        self.ticks
    }

    /// For a trace that has gone on since the profile was taken.
    pub(crate) fn update_trace(&mut self, bytes: u64, incidents: &Incidents) {
        self.ticks.trace_bytes = bytes;
        for (incident, times) in incidents.iter() {
            self.ticks
                .incidents
                .add(incident, times.saturating_sub(self.ticks.incidents.get(incident)));
        }
    }

    pub(crate) fn subtract(&mut self, earlier: &Self) {
        self.ticks.subtract(&earlier.ticks);
    }

    /// The sum, in nanoseconds, of the states that `wanted` picks.
    pub(crate) fn sum(&self, wanted: impl Fn(&StateInfo) -> bool) -> Stats {
        let mut stats = self.ticks.sum(wanted);
        stats.scale(self.ns_per_tick);
        stats
    }

    pub(crate) fn wall_time(&self) -> Duration {
        Duration::from_nanos((self.ticks.wall_ns as f64 * self.ns_per_tick) as u64)
    }

    pub(crate) fn states(&self) -> &[StateInfo] {
        &self.ticks.states
    }

    pub(crate) fn metrics(&self) -> &MetricTable {
        &self.ticks.metrics
    }

    pub(crate) fn metadata(&self, key: &str) -> Option<&str> {
        self.ticks.metadata.get(key).map(String::as_str)
    }
}
