use std::time::Duration;

use timed_state_core::boundary::compute;
use timed_state_profile::{MetricId, MetricTable, Stats};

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
#[derive(Clone, Debug, Default)]
pub struct Totals {
    stats: Stats,
    metrics: MetricTable,
}

/// Metrics that were declared between two snapshots do not make their figures differ.
impl PartialEq for Totals {
    fn eq(&self, other: &Self) -> bool {
        self.stats == other.stats
    }
}

impl Eq for Totals {}

impl Totals {
    pub(crate) fn new(stats: Stats, metrics: &MetricTable) -> Self {
        Self { stats, metrics: metrics.clone() }
    }

    /// The number of entries, those still open included. It is exact, also under sampling.
    #[must_use]
    pub fn calls(&self) -> u64 {
        self.stats.calls
    }

    /// Time from entry to exit, summed over threads. Recursive calls count once, and a future's
    /// suspensions not at all.
    #[must_use]
    pub fn total(&self) -> Duration {
        Duration::from_nanos(self.stats.total_ns)
    }

    /// The part of the total that lies in no other state.
    #[must_use]
    pub fn self_time(&self) -> Duration {
        Duration::from_nanos(self.stats.self_ns)
    }

    /// The cost of recording that was taken out of the self time.
    #[must_use]
    pub fn overhead(&self) -> Duration {
        Duration::from_nanos(self.stats.overhead_ns)
    }

    /// Whether some or all of the calls were only counted. The times then lack those calls, unless stack samples
    /// give an estimate.
    #[must_use]
    pub fn is_calls_only(&self) -> bool {
        self.stats.calls_only.calls > 0
    }

    /// Whether a strict budget stopped the state. Its calls and times then reach only to that moment.
    #[must_use]
    pub fn is_stopped(&self) -> bool {
        self.stats.stopped
    }

    /// The shortest call that has ended, or zero.
    #[must_use]
    pub fn min(&self) -> Duration {
        Duration::from_nanos(self.stats.durations.min())
    }

    /// The longest call that has ended, or zero.
    #[must_use]
    pub fn max(&self) -> Duration {
        Duration::from_nanos(self.stats.durations.max())
    }

    /// The length, within 1%, that this share of ended calls did not exceed: 0.5 gives the median.
    #[must_use]
    pub fn quantile(&self, quantile: f64) -> Duration {
        Duration::from_nanos(compute(|| self.stats.durations.quantile(quantile)))
    }

    /// The lengths of the calls that have ended, in nanoseconds.
    #[must_use]
    pub fn histogram(&self) -> hdrhistogram::Histogram<u64> {
        compute(|| self.stats.durations.to_hdr())
    }

    /// For an async state, the summed time from first poll to end of the futures that have ended.
    #[must_use]
    pub fn elapsed(&self) -> Option<Duration> {
        (!self.stats.elapsed.is_empty()).then(|| Duration::from_nanos(self.stats.elapsed.sum()))
    }

    /// The number of allocations made while this was the innermost state; see
    /// [`TimedAlloc`](crate::TimedAlloc).
    #[must_use]
    pub fn allocs(&self) -> u64 {
        self.stats.counters.narrow(MetricId::ALLOCS)
    }

    /// Their bytes, with what reallocations added.
    #[must_use]
    pub fn alloc_bytes(&self) -> u64 {
        self.stats.counters.narrow(MetricId::ALLOC_BYTES)
    }

    /// The number of reallocations.
    #[must_use]
    pub fn reallocs(&self) -> u64 {
        self.stats.counters.narrow(MetricId::REALLOCS)
    }

    /// The number of deallocations.
    #[must_use]
    pub fn frees(&self) -> u64 {
        self.stats.counters.narrow(MetricId::FREES)
    }

    /// For an MPI call, the bytes sent or written.
    #[must_use]
    pub fn bytes_sent(&self) -> u64 {
        self.stats.counters.narrow(MetricId::BYTES_SENT)
    }

    /// For an MPI call, the bytes received or read.
    #[must_use]
    pub fn bytes_received(&self) -> u64 {
        self.stats.counters.narrow(MetricId::BYTES_RECEIVED)
    }

    /// The amount of the metric `name` that was charged while this was the innermost state, or zero.
    /// The name is one given to [`count!`](crate::count), or one in `TIMED_STATE_COUNTERS`.
    #[must_use]
    pub fn counter(&self, name: &str) -> u64 {
        self.metrics.find(name).map_or(0, |metric| self.stats.counters.narrow(metric))
    }

    /// For a sampled state, half the width of the 95% interval around the total.
    #[must_use]
    pub fn total_error(&self) -> Option<Duration> {
        self.stats
            .estimate
            .covers_total()
            .then(|| Duration::from_nanos(compute(|| self.stats.estimate.total_error_ns())))
    }
}
