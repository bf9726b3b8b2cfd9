//! Estimating, without a trace, how much of the time in MPI is waiting for other ranks.
//!
//! The job's shortest call of a size had nobody to wait for, so whatever other calls of that size take beyond
//! it is *at most* waiting. Whatever they take beyond a slow transfer's time is *at least* waiting. The two are
//! close for small messages:
//!
//! ```text
//! one call   |-- shortest --|-- a slow transfer --|------------ at least ------------|
//!                           |----------------------- at most ------------------------|
//! ```
//!
//! What counts as slow follows from the job's own quickest calls, so no network is assumed. A rank waits only while
//! another works, which bounds the sum in a job that does little but communicate.

use timed_state_profile::{
    MetricId, MpiKind, SizeClass, SizedCalls, SortedMap, StateId, Stats, Summary,
};

/// A transfer is slow if it takes this many times as long as the job's quickest small calls, plus the second
/// number of them for each KiB. It also has to take the third number times as long as the quickest of its size.
const SLOW_LATENCIES: u64 = 32;
const SLOW_FOR_A_KIB: u64 = 4;
const SLOW_FACTOR: u64 = 2;

/// The part of some MPI calls' time that is waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Wait {
    /// What transfer cannot explain.
    pub least_ns: u64,
    /// The upper bound.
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
    let (mut small_calls, mut small_ns, mut may_wait_ns) = (0.0, 0.0, 0.0);
    for node in nodes.iter().filter(|node| kinds[node.state.index()].is_some_and(MpiKind::can_wait))
    {
        may_wait_ns += node.value.stats.self_ns as f64;
        for SizedCalls { class, min_ns, .. } in classes(&node.value.stats) {
            let known = shortest.entry(key(node.state, class)).or_insert_with(|| min_ns);
            *known = min_ns.min(*known);
        }
    }
    for node in nodes.iter().filter(|it| kinds[it.state.index()] != Some(MpiKind::Poll)) {
        let quickest = shortest
            .get(&key(node.state, SizeClass::of(0)))
            .filter(|_| kinds[node.state.index()].is_some());
        for small in classes(&node.value.stats).filter(|it| it.class == SizeClass::of(0)) {
            small_calls += quickest.map_or(0.0, |_| small.calls as f64);
            small_ns += quickest.map_or(0.0, |&ns| small.calls as f64 * ns as f64);
        }
    }
    let latency_ns = (small_ns / f64::max(small_calls, 1.0)) as u64;
    let wait = |state: StateId, stats: &Stats| match kinds[state.index()] {
        Some(MpiKind::Poll) => of_polls(stats),
        Some(kind) if kind.can_wait() => {
            of_calls(stats, latency_ns, |class| shortest[&key(state, class)])
        }
        _ => Wait::default(),
    };
    let mut waits: Vec<_> = nodes.iter().map(|node| wait(node.state, &node.value.stats)).collect();

    // Each moment of one rank's work can keep all others waiting, and nothing else can.
    let ranks = f64::from(summary.useful.ranks);
    let work_ns = (summary.parallel.sum_ns as f64 - may_wait_ns).max(summary.useful.sum_ns as f64);
    let all_ns: f64 = waits.iter().map(|wait| wait.most_ns as f64).sum();
    let factor = (ranks - 1.0) * work_ns / all_ns.max(1.0);
    if summary.useful.ranks == summary.size && factor < 1.0 {
        for Wait { least_ns, most_ns } in &mut waits {
            *most_ns = (*most_ns as f64 * factor) as u64;
            *least_ns = (*least_ns).min(*most_ns);
        }
    }
    waits
}

fn of_calls(stats: &Stats, latency_ns: u64, shortest: impl Fn(SizeClass) -> u64) -> Wait {
    let slow = |class: SizeClass| {
        let latencies = SLOW_LATENCIES + SLOW_FOR_A_KIB * (class.most_bytes() / 1024);
        latency_ns.saturating_mul(latencies).max(shortest(class).saturating_mul(SLOW_FACTOR))
    };
    let beyond = |each: &dyn Fn(SizeClass) -> u64| {
        let of = |own: SizedCalls| {
            own.total_ns.saturating_sub(own.calls.saturating_mul(each(own.class)))
        };
        classes(stats).map(of).fold(0, u64::saturating_add)
    };
    // In a sum, many quick calls would hide a few long ones. Those have waited, and then had an ordinary transfer.
    let [slowest, ordinary] =
        [&slow as &dyn Fn(_) -> _, &|class| shortest(class).saturating_mul(SLOW_FACTOR)]
            .map(|each| classes(stats).map(|own| each(own.class)).max().unwrap_or(0));
    let long = stats.durations.iter().filter(|&(ns, _)| ns > slowest);
    let long = long.map(|(ns, calls)| (ns - ordinary).saturating_mul(calls));
    let most_ns = beyond(&shortest).min(stats.self_ns);
    Wait { least_ns: beyond(&slow).max(long.fold(0, u64::saturating_add)).min(most_ns), most_ns }
}

/// A poll that completes nothing is waiting.
fn of_polls(stats: &Stats) -> Wait {
    let completing = stats.by_size.as_slice().iter().map(|own| own.total_ns);
    let ns = completing.fold(stats.self_ns, u64::saturating_sub);
    Wait { least_ns: ns, most_ns: ns }
}
