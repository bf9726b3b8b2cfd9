//! How far to trust a state's or a call path's times.

use timed_state_profile::{PathId, StateId, Stats};

use crate::View;

/// A length is marked as doubtful if its error is more than this much of it.
const DOUBTFUL: f64 = 0.1;

impl View<'_> {
    /// The length below which a call cannot be told from the error in our own cost.
    #[must_use]
    pub(crate) fn resolution_ns(&self) -> u64 {
        self.summary.origin.clock.call_cost_ps / 2000
    }

    /// Whether the mean call is shorter than `resolution_ns`, and stack samples do not tell its time either.
    #[must_use]
    pub fn is_too_short(&self, stats: &Stats) -> bool {
        stats
            .total_ns
            .checked_div(stats.calls_on_paths())
            .is_some_and(|ns| ns < self.resolution_ns())
            && !stats.durations.is_empty()
            && stats.calls_only.sampled_ns == 0
    }

    /// The mark of times that say less than an estimate does: `≥` if they lack the calls that were only counted or
    /// came after the budget stopped the state, and `?` if the calls are too short to measure.
    #[must_use]
    pub fn caveat(&self, stats: &Stats) -> Option<char> {
        let lacks_calls = stats.calls_only.is_of_state && stats.calls_only.sampled_ns == 0;
        if stats.stopped || lacks_calls {
            Some('≥')
        } else {
            self.is_too_short(stats).then_some('?')
        }
    }

    /// How far the length of one call of a path, and so a percentile, may be off.
    #[must_use]
    pub fn call_error_of_path(&self, path: PathId) -> u64 {
        self.call_error_ns(&self.summary.tree[path].stats, self.overhead_within[path.index()])
    }

    /// The same for a state.
    #[must_use]
    pub fn call_error_of_state(&self, state: StateId) -> u64 {
        self.call_error_ns(
            &self.states[state.index()].stats,
            self.overhead_within_states[state.index()],
        )
    }

    /// The processor runs some of a call's work while it reads the clock, and some of the caller's. That can be
    /// as much as timing the call costs. Half of the overhead that was taken out within the call may be wrong for the
    /// same reason, and a histogram's buckets are 1% wide.
    fn call_error_ns(&self, stats: &Stats, overhead_within_ns: u64) -> u64 {
        let clock = &self.summary.origin.clock;
        let is_sampled = stats.estimate.counted_only_calls > 0;
        let own_ps = clock.call_cost_ps.max(if is_sampled { clock.sample_cost_ps } else { 0 });
        let of_all_ns = (overhead_within_ns / 2).saturating_add(stats.total_ns / 100);
        of_all_ns
            .checked_div(stats.calls_on_paths())
            .map_or(0, |ns| ns.saturating_add(own_ps / 1000))
    }

    /// What the calls that were turned to counting have cost. It is left in their callers' times, unless stack
    /// samples have found it.
    pub(crate) fn tally_overhead_ns(&self) -> u64 {
        let costs = self.states.iter().map(|it| self.summary.origin.clock.tally_cost_ns(&it.stats));
        if self.has_samples() { 0 } else { costs.fold(0, u64::saturating_add) }
    }

    /// All that recording is estimated to have taken, in the states' times or not.
    #[must_use]
    pub fn all_overhead_ns(&self) -> u64 {
        self.summary.all_overhead_ns().saturating_add(self.tally_overhead_ns())
    }
}

/// Whether a call's length of `ns` is too uncertain to show without a mark.
pub(crate) fn is_doubtful(ns: u64, call_error_ns: u64) -> bool {
    call_error_ns as f64 > DOUBTFUL * ns as f64
}
