use crate::histogram::scale;
use crate::{Amounts, BySite, BySize, Histogram, LocationId, MetricId, SiteCalls};

/// How far the times of a sampled call path are estimates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Estimate {
    /// Calls that were counted and not timed.
    pub counted_only_calls: u64,
    /// The variance of the total, in ns². An integer, so that merging is associative.
    pub total_variance: u128,
    /// The variance of the self time, which sampled callees add to.
    pub self_variance: u128,
}

impl Estimate {
    /// Half the width of the 95% interval around the total.
    #[must_use]
    pub fn total_error_ns(&self) -> u64 {
        scale(self.total_variance.isqrt() as u64, 1.96)
    }

    /// Half the width of the 95% interval around the self time.
    #[must_use]
    pub fn self_error_ns(&self) -> u64 {
        scale(self.self_variance.isqrt() as u64, 1.96)
    }

    /// Whether the total is an estimate.
    #[must_use]
    pub fn covers_total(&self) -> bool {
        self.counted_only_calls > 0 || self.total_variance > 0
    }

    /// Whether the self time is an estimate.
    #[must_use]
    pub fn covers_self(&self) -> bool {
        self.covers_total() || self.self_variance > 0
    }
}

/// Calls that were counted for their state, and have neither a time nor a call path. A tree has them in the state's
/// row at its root.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallsOnly {
    /// How many.
    pub calls: u64,
    /// Those of them that went through their state's gate. The others were compiled to count, which is cheaper.
    pub at_run_time: u64,
    /// Whether the state has such calls in any row, so that this row may lack some calls and their time.
    pub is_of_state: bool,
    /// The part of the row's total that stack samples have taken from the caller for such calls.
    pub sampled_ns: u64,
}

/// What was measured for a call path, or summed for a state.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// Entries, those still open included.
    pub calls: u64,
    /// Those of them that were only counted, on no call path.
    pub calls_only: CallsOnly,
    /// Time from entry to exit. Recursive calls count once.
    pub total_ns: u64,
    /// The part of the total in which no other state was innermost.
    pub self_ns: u64,
    /// Time that threads which adopted this path spent in it and in no state below it.
    pub helper_ns: u64,
    /// The cost of recording that was taken out of the self time.
    pub overhead_ns: u64,
    /// Whether a strict budget stopped the state, so that the calls and times are lower bounds.
    pub stopped: bool,
    /// The duration of each ended call; for a future, the sum of its polls.
    pub durations: Histogram,
    /// For a future, the time from its first poll to its end.
    pub elapsed: Histogram,
    /// The part of the total that was polls of futures, and not ordinary calls.
    pub busy_ns: u64,
    /// The size of each message, in bytes.
    pub message_sizes: Histogram,
    /// The calls that moved data, by how much.
    pub by_size: BySize,
    /// For an MPI call, the places that made it.
    pub by_site: BySite,
    /// What was charged to it while no other state was innermost, such as bytes and declared work.
    pub counters: Amounts,
    /// Whether reading `TIMED_STATE_COUNTERS` for its calls would have cost too much, on some thread.
    /// That thread's counts are then its caller's.
    pub counters_in_caller: bool,
    /// The error of sampled times.
    pub estimate: Estimate,
}

impl Stats {
    /// Adds `other`.
    pub fn merge(&mut self, other: &Self) {
        self.merge_renamed(other, |metric| metric, |site| site);
    }

    /// Adds `other`, whose metrics and call sites have the ids here that `metric` and `site` give.
    pub(crate) fn merge_renamed(
        &mut self,
        other: &Self,
        metric: impl Fn(MetricId) -> MetricId,
        site: impl Fn(LocationId) -> LocationId,
    ) {
        self.counters.extend(other.counters.renamed(metric));
        let renamed = |calls: &SiteCalls| SiteCalls { site: site(calls.site), ..*calls };
        self.by_site.extend(other.by_site.as_slice().iter().map(renamed));
        self.counters_in_caller |= other.counters_in_caller;
        self.combine(other, u64::saturating_add, u128::saturating_add, Histogram::merge);
        self.stopped |= other.stopped;
        self.by_size.merge(&other.by_size);
    }

    /// Removes what an earlier reading of the same path held.
    pub fn subtract(&mut self, earlier: &Self) {
        self.combine(earlier, u64::saturating_sub, u128::saturating_sub, Histogram::subtract);
        self.counters.subtract(&earlier.counters);
        self.by_size.subtract(&earlier.by_size);
        self.by_site.subtract(&earlier.by_site);
        self.self_ns = self.self_ns.min(self.total_ns);
    }

    fn combine(
        &mut self,
        other: &Self,
        narrow: impl Fn(u64, u64) -> u64,
        wide: impl Fn(u128, u128) -> u128,
        histogram: impl Fn(&mut Histogram, &Histogram),
    ) {
        self.calls = narrow(self.calls, other.calls);
        self.calls_only = CallsOnly {
            calls: narrow(self.calls_only.calls, other.calls_only.calls),
            at_run_time: narrow(self.calls_only.at_run_time, other.calls_only.at_run_time),
            is_of_state: self.calls_only.is_of_state || other.calls_only.is_of_state,
            sampled_ns: narrow(self.calls_only.sampled_ns, other.calls_only.sampled_ns),
        };
        self.total_ns = narrow(self.total_ns, other.total_ns);
        self.self_ns = narrow(self.self_ns, other.self_ns);
        self.helper_ns = narrow(self.helper_ns, other.helper_ns);
        self.busy_ns = narrow(self.busy_ns, other.busy_ns);
        self.overhead_ns = narrow(self.overhead_ns, other.overhead_ns);
        histogram(&mut self.durations, &other.durations);
        histogram(&mut self.elapsed, &other.elapsed);
        histogram(&mut self.message_sizes, &other.message_sizes);
        let (own, other) = (&mut self.estimate, &other.estimate);
        own.counted_only_calls = narrow(own.counted_only_calls, other.counted_only_calls);
        own.total_variance = wide(own.total_variance, other.total_variance);
        own.self_variance = wide(own.self_variance, other.self_variance);
    }

    /// Multiplies every time by `factor`.
    pub fn scale(&mut self, factor: f64) {
        for time in
            [&mut self.total_ns, &mut self.self_ns, &mut self.helper_ns, &mut self.overhead_ns]
        {
            *time = scale(*time, factor);
        }
        self.busy_ns = scale(self.busy_ns, factor);
        self.calls_only.sampled_ns = scale(self.calls_only.sampled_ns, factor);
        self.by_size.scale(factor);
        self.by_site.scale(factor);
        self.durations = self.durations.scaled(factor);
        self.elapsed = self.elapsed.scaled(factor);
        for variance in [&mut self.estimate.total_variance, &mut self.estimate.self_variance] {
            *variance = (*variance as f64 * factor * factor).ceil() as u128;
        }
    }

    /// Has the lengths of the calls follow the total, which was `before_ns` and has been adjusted. No call is then
    /// longer than the total, and a single one is as long.
    pub fn fit_lengths(&mut self, before_ns: u64) {
        let is_estimate = self.estimate.counted_only_calls > 0;
        let factor = match self.durations.max() {
            longest if is_estimate && longest > self.total_ns => {
                self.total_ns as f64 / longest as f64
            }
            _ if is_estimate || before_ns == 0 || before_ns == self.total_ns => return,
            _ => self.total_ns as f64 / before_ns as f64,
        };
        // A future's call may have been polled on other threads too, so the total here says nothing of its length.
        if self.elapsed.is_empty() {
            self.durations = self.durations.scaled(factor);
        }
    }

    /// The calls that are on a call path.
    #[must_use]
    pub fn calls_on_paths(&self) -> u64 {
        self.calls.saturating_sub(self.calls_only.calls)
    }

    /// The calls for which the clock was read.
    #[must_use]
    pub fn timed_calls(&self) -> u64 {
        self.calls_on_paths().saturating_sub(self.estimate.counted_only_calls)
    }

    /// Thread time spent here and in no state below. Over a tree, these sum to the timed time.
    #[must_use]
    pub fn own_ns(&self) -> u64 {
        self.self_ns.saturating_add(self.helper_ns)
    }

    /// The time in polls. A file of version 1 does not tell them from ordinary calls.
    #[must_use]
    pub fn busy_or_total_ns(&self) -> u64 {
        if self.busy_ns > 0 { self.busy_ns } else { self.total_ns }
    }

    /// Whether nothing happened here.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.calls == 0
            && self.total_ns == 0
            && self.helper_ns == 0
            && self.overhead_ns == 0
            && self.counters.is_zero()
            && self.durations.is_empty()
    }
}
