use std::time::Duration;

use timed_state_profile::Stats;

/// The figures of a state or a call path in a [`Snapshot`](crate::Snapshot).
///
/// ```
/// let state = timed_state::State::new("app", "step");
/// drop(state.enter());
/// let totals = timed_state::snapshot().get(state);
/// assert_eq!(totals.calls(), 1);
/// assert_eq!(totals.histogram().len(), 1);
/// assert!(totals.self_time() <= totals.total());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Totals(pub(crate) Stats);

impl Totals {
    /// The number of entries, those still open included. It is exact, also under sampling.
    #[must_use]
    pub fn calls(&self) -> u64 {
        self.0.calls
    }

    /// Time from entry to exit, summed over threads. Recursive calls count once, and a future's
    /// suspensions not at all.
    #[must_use]
    pub fn total(&self) -> Duration {
        Duration::from_nanos(self.0.total_ns)
    }

    /// The part of the total that lies in no other state.
    #[must_use]
    pub fn self_time(&self) -> Duration {
        Duration::from_nanos(self.0.self_ns)
    }

    /// The cost of recording that was taken out of the self time.
    #[must_use]
    pub fn overhead(&self) -> Duration {
        Duration::from_nanos(self.0.overhead_ns)
    }

    /// Whether a strict budget stopped the state. Its calls and times then reach only to that moment.
    #[must_use]
    pub fn is_stopped(&self) -> bool {
        self.0.stopped
    }

    /// The shortest call that has ended, or zero.
    #[must_use]
    pub fn min(&self) -> Duration {
        Duration::from_nanos(self.0.durations.min())
    }

    /// The longest call that has ended, or zero.
    #[must_use]
    pub fn max(&self) -> Duration {
        Duration::from_nanos(self.0.durations.max())
    }

    /// The length, within 1%, that this share of ended calls did not exceed: 0.5 gives the median.
    #[must_use]
    pub fn quantile(&self, quantile: f64) -> Duration {
        Duration::from_nanos(self.0.durations.quantile(quantile))
    }

    /// The lengths of the calls that have ended, in nanoseconds.
    #[must_use]
    pub fn histogram(&self) -> hdrhistogram::Histogram<u64> {
        self.0.durations.to_hdr()
    }

    /// For an async state, the summed time from first poll to end of the futures that have ended.
    #[must_use]
    pub fn elapsed(&self) -> Option<Duration> {
        (!self.0.elapsed.is_empty()).then(|| Duration::from_nanos(self.0.elapsed.sum()))
    }

    /// The number of allocations made while this was the innermost state; see
    /// [`TimedAlloc`](crate::TimedAlloc).
    #[must_use]
    pub fn allocs(&self) -> u64 {
        self.0.counters.allocs
    }

    /// Their bytes, with what reallocations added.
    #[must_use]
    pub fn alloc_bytes(&self) -> u64 {
        self.0.counters.alloc_bytes
    }

    /// The number of reallocations.
    #[must_use]
    pub fn reallocs(&self) -> u64 {
        self.0.counters.reallocs
    }

    /// The number of deallocations.
    #[must_use]
    pub fn frees(&self) -> u64 {
        self.0.counters.frees
    }

    /// For an MPI call, the bytes sent or written.
    #[must_use]
    pub fn bytes_sent(&self) -> u64 {
        self.0.counters.bytes_sent
    }

    /// For an MPI call, the bytes received or read.
    #[must_use]
    pub fn bytes_received(&self) -> u64 {
        self.0.counters.bytes_received
    }

    /// For a sampled state, half the width of the 95% interval around the total.
    #[must_use]
    pub fn total_error(&self) -> Option<Duration> {
        self.0
            .estimate
            .covers_total()
            .then(|| Duration::from_nanos(self.0.estimate.total_error_ns()))
    }
}
