//! Time that the threads of an OpenMP team lose to each other.

use timed_state_profile::{Metric, OPENMP_GROUP, PathId, Role, SortedMap};

use super::{Finding, FindingKind};
use crate::View;
use crate::units::{counted, duration, percent};

/// A smaller share of the thread time is no finding.
const LEAST_SHARE: f64 = 0.1;

/// For each parallel region's path: its threads' time in barriers, and its workers' at its end.
fn waits(view: &View<'_>) -> SortedMap<PathId, u64> {
    let (states, tree) = (&view.summary.states, &view.summary.tree);
    let idle = view.summary.metrics.find(&Metric::WORKERS_IDLE.name);
    let is_region = |path: &PathId| {
        let state = &states[tree.nodes()[path.index()].state];
        state.group == OPENMP_GROUP && state.role == Role::Code
    };
    let mut waits = SortedMap::<PathId, u64>::new();
    for (path, node) in (0..).map(PathId).zip(tree.nodes()) {
        let ns = match states[node.state].is_team_barrier() {
            true => node.value.stats.own_ns(),
            false => idle.map_or(0, |idle| node.value.stats.counters.narrow(idle)),
        };
        if let Some(region) = (ns > 0).then(|| tree.upward(path).find(is_region)).flatten() {
            let sum = waits.entry(region).or_default();
            *sum = sum.saturating_add(ns);
        }
    }
    waits
}

/// The region whose threads wait longest. Its cause is the state that opened it, if any did.
pub(super) fn imbalance(view: &View<'_>) -> Option<Finding> {
    let nodes = view.summary.tree.nodes();
    let regions = waits(view).into_iter().map(|(path, ns)| (&nodes[path.index()], ns));
    let (region, ns) = regions.max_by_key(|&(node, ns)| (ns, view.tie_break(node.state)))?;
    let share = Some(view.share_of(ns)).filter(|&share| share >= LEAST_SHARE)?;
    let (stats, opener) = (&region.value.stats, region.parent.map(|at| nodes[at.index()].state));
    let text = format!(
        "Thread imbalance: {} of the thread time is threads that wait for each other in {}{}, which has {} of {} on average.",
        percent(share.min(1.0)),
        view.label(region.state),
        opener.map(|state| format!(", below {}", view.label(state))).unwrap_or_default(),
        counted(stats.calls, "call"),
        duration(stats.total_ns / stats.calls.max(1)),
    );
    let advice = "Share the work more evenly, for example with `schedule(dynamic)`, or give each region more of it.";
    let finding = Finding::new(FindingKind::LoadImbalance, share, text, advice);
    Some(finding.in_state(view, opener.or(Some(region.state))))
}
