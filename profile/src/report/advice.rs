//! Naming the states whose timing distorts the run.

use super::View;
use crate::units::{duration, share};

/// Below this, the whole run is too short for its overhead to be worth a change.
const LEAST_NS: u64 = 500_000;

impl View<'_> {
    /// A sentence for each state whose timing takes 1% of the run and 5% of its own time, with the
    /// line that would fix it. None under a budget, which does that by itself.
    #[must_use]
    pub fn advice(&self) -> Vec<String> {
        let (summary, clock) = (self.summary, &self.summary.origin.clock);
        let mut costly = Vec::new();
        for (info, state) in
            summary.states.as_slice().iter().zip(&self.states).filter(|_| clock.budget_ppm == 0)
        {
            let stats = &state.stats;
            let cost_ns = stats
                .calls
                .saturating_sub(stats.estimate.untimed_calls)
                .saturating_mul(clock.call_cost_ps)
                / 1000;
            if cost_ns >= LEAST_NS.max(summary.thread_ns / 100).max(stats.total_ns / 20)
                && stats.elapsed.is_empty()
            {
                costly.push((cost_ns, info, stats.total_ns / stats.calls));
            }
        }
        costly.sort_by_key(|&(cost_ns, ..)| std::cmp::Reverse(cost_ns));
        let advise = |&(cost_ns, info, mean_ns): &(u64, &crate::StateInfo, u64)| {
            let rate = (cost_ns.saturating_mul(1000) / summary.thread_ns.max(1))
                .clamp(64, 1024)
                .next_power_of_two();
            let edit = if info.group == crate::MPI_GROUP {
                String::new()
            } else {
                format!("add `sample = {rate}` to its options at {}:{}, or ", info.file, info.line)
            };
            format!(
                "Timing {} distorts the run: its calls take {} each, and timing them {} of the time. To fix it, {edit}set TIMED_STATE_BUDGET=1%.",
                info.name,
                duration(mean_ns),
                share(cost_ns, summary.thread_ns)
            )
        };
        costly.iter().take(3).map(advise).collect()
    }
}
