//! Estimating, without a trace, how much of the time in MPI is waiting for other ranks.
//!
//! The job's shortest call of a size had nobody to wait for, so whatever other calls of that size take beyond
//! it is *at most* waiting. Whatever they take beyond a slow network's time is *at least* waiting. The two are
//! close for small messages:
//!
//! ```text
//! one call   |-- shortest --|-- a slow network --|------------ at least ------------|
//!                           |----------------------- at most -----------------------|
//! ```

use timed_state_profile::{
    MetricId, MpiKind, SizeClass, SizedCalls, SortedMap, StateId, Stats, Summary,
};

/// The latency of a slow network. It then moves a byte in each nanosecond.
const SLOW_LATENCY_NS: u64 = 5000;

/// The part of some MPI calls' time that is waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Wait {
    /// What transfer cannot explain.
    pub least_ns: u64,
    /// The upper bound, which reports show.
    pub most_ns: u64,
}

/// The calls of `stats` by size. Those that moved nothing are among the smallest.
fn classes(stats: &Stats) -> impl Iterator<Item = SizedCalls> {
    let sized = stats.by_size.as_slice();
    let rest =
        |all: u64, of: fn(&SizedCalls) -> u64| sized.iter().map(of).fold(all, u64::saturating_sub);
    let calls = rest(stats.calls, |own| own.calls);
    // A file of version 1 has only the sum of the sizes.
    let moved =
        [MetricId::BYTES_SENT, MetricId::BYTES_RECEIVED].map(|id| stats.counters.narrow(id));
    let bytes = if sized.is_empty() { moved[0].saturating_add(moved[1]) / calls.max(1) } else { 0 };
    let rest = SizedCalls {
        class: SizeClass::of(bytes),
        calls,
        total_ns: rest(stats.total_ns, |own| own.total_ns),
        min_ns: stats.durations.min(),
    };
    sized.iter().copied().chain((calls > 0).then_some(rest))
}

/// The waiting on each call path of `summary`. `kinds` is by state id.
pub(crate) fn by_path(summary: &Summary, kinds: &[Option<MpiKind>]) -> Vec<Wait> {
    // A receiver that always waits has no clean call, but its sender has. So all point-to-point calls are
    // held against each other, and a collective against its own calls, in which some rank came last.
    let key = |state: StateId, class: SizeClass| match kinds[state.index()]? {
        MpiKind::Message => Some((None, class)),
        MpiKind::Poll | MpiKind::Collective => Some((Some(state), class)),
        MpiKind::SetUp | MpiKind::File | MpiKind::Local => None,
    };
    let (nodes, mut shortest) = (summary.tree.nodes(), SortedMap::new());
    for node in nodes.iter().filter(|node| kinds[node.state.index()].is_some()) {
        for SizedCalls { class, min_ns, .. } in classes(&node.value.stats) {
            let known = shortest.entry(key(node.state, class)).or_insert_with(|| min_ns);
            *known = min_ns.min(*known);
        }
    }
    let wait = |state: StateId, stats: &Stats| match kinds[state.index()] {
        Some(MpiKind::Poll) => of_polls(stats),
        Some(kind) if kind.can_wait() => of_calls(stats, |class| shortest[&key(state, class)]),
        _ => Wait::default(),
    };
    nodes.iter().map(|node| wait(node.state, &node.value.stats)).collect()
}

fn of_calls(stats: &Stats, shortest: impl Fn(SizeClass) -> u64) -> Wait {
    let slow = |class: SizeClass| shortest(class).max(SLOW_LATENCY_NS + class.most_bytes());
    let beyond = |each: &dyn Fn(SizeClass) -> u64| {
        let of = |own: SizedCalls| {
            own.total_ns.saturating_sub(own.calls.saturating_mul(each(own.class)))
        };
        classes(stats).map(of).fold(0, u64::saturating_add)
    };
    // In a sum, many quick calls would hide a few long ones.
    let slowest = classes(stats).map(|own| slow(own.class)).max().unwrap_or(0);
    let long =
        stats.durations.iter().map(|(ns, calls)| ns.saturating_sub(slowest).saturating_mul(calls));
    let most_ns = beyond(&shortest).min(stats.self_ns);
    Wait { least_ns: beyond(&slow).max(long.fold(0, u64::saturating_add)).min(most_ns), most_ns }
}

/// A poll that completes nothing is waiting.
fn of_polls(stats: &Stats) -> Wait {
    let completing = stats.by_size.as_slice().iter().map(|own| own.total_ns);
    let ns = completing.fold(stats.self_ns, u64::saturating_sub);
    Wait { least_ns: ns, most_ns: ns }
}
