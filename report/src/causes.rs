//! Guessing, without a trace, which state the other ranks waited for.
//!
//! A rank is late because a state took longer there: always, which shows in the ranks' sums, or now and then,
//! which shows in the lengths of its calls. The nearest state in the call tree that differs by enough is named.

use timed_state_profile::{Histogram, MpiKind, PathId, RankSpread, StateId};

use crate::View;

/// The share of a path's calls that are taken to have had nothing that delayed them.
const QUICK: f64 = 0.05;

/// What kept other ranks waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cause {
    /// `None` for time in no state.
    pub(crate) state: Option<StateId>,
    /// The rank on which it takes longest, unless that changes.
    pub(crate) rank: Option<u32>,
}

/// A cause, and how much waiting it can explain.
#[derive(Clone, Copy)]
struct Suspect {
    cause: Cause,
    ns: u64,
}

/// What the calls took beyond the quick ones. Recursive calls overlap, so it is a part of `total_ns`.
pub(crate) fn beyond_quick_ns(durations: &Histogram, total_ns: u64) -> f64 {
    let quick_ns = durations.quantile(QUICK) as f64 * durations.count() as f64;
    if durations.sum() == 0 {
        0.0
    } else {
        total_ns as f64 * (1.0 - quick_ns / durations.sum() as f64).max(0.0)
    }
}

pub(crate) struct Suspects<'a> {
    view: &'a View<'a>,
    /// The likeliest on each path or below it.
    below: Vec<Option<Suspect>>,
    of_job: Suspect,
    /// What each state's calls took beyond the quick ones, by id.
    varying_ns: Vec<f64>,
}

impl View<'_> {
    /// Whether a rank can be late for the time that it spends in `state`.
    pub(crate) fn is_work(&self, state: StateId) -> bool {
        matches!(self.kind(state), None | Some(MpiKind::File | MpiKind::Local))
    }
}

impl<'a> Suspects<'a> {
    pub(crate) fn new(view: &'a View<'a>) -> Self {
        let (summary, nodes) = (view.summary, view.summary.tree.nodes());
        let mut varying_ns = vec![0.0; view.states.len()];
        for node in nodes {
            let ns = beyond_quick_ns(&node.value.stats.durations, node.value.stats.total_ns);
            varying_ns[node.state.index()] += ns;
            node.parent.inspect(|parent| varying_ns[nodes[parent.index()].state.index()] -= ns);
        }
        let suspect = |state, spread: &RankSpread, varying_ns: u64| {
            let uneven_ns = spread.excess_ns(summary.ranks.len());
            let rank = (uneven_ns > varying_ns / 2).then_some(spread.slowest.rank);
            Suspect { cause: Cause { state, rank }, ns: uneven_ns.max(varying_ns) }
        };
        let of_state = |state: StateId| {
            let own = &summary.balance.states[state.index()].own;
            let varying_ns = (varying_ns[state.index()] as u64).min(own.sum_ns);
            view.is_work(state).then(|| suspect(Some(state), own, varying_ns))
        };
        let likelier = |first: Option<Suspect>, second: Option<Suspect>| {
            first
                .into_iter()
                .chain(second)
                .max_by_key(|suspect| (suspect.ns, view.tie_break(suspect.cause.state)))
        };
        let mut below: Vec<_> = nodes.iter().map(|node| of_state(node.state)).collect();
        let mut of_job = suspect(None, &summary.balance.untimed, 0);
        for (at, node) in nodes.iter().enumerate().rev() {
            match node.parent {
                Some(parent) => below[parent.index()] = likelier(below[parent.index()], below[at]),
                None => of_job = likelier(Some(of_job), below[at]).unwrap_or(of_job),
            }
        }
        Self { view, below, of_job, varying_ns }
    }

    /// The likely cause of `wait_ns` of waiting on `path`. Without the lengths of calls, one that is late only now
    /// and then cannot be found.
    pub(crate) fn cause(&self, path: PathId, wait_ns: u64) -> Option<Cause> {
        let (view, summary) = (self.view, self.view.summary);
        let near = summary.tree.upward(path).filter_map(|path| self.below[path.index()]);
        if let Some(suspect) = near.chain([self.of_job]).find(|suspect| suspect.ns > wait_ns / 2) {
            return Some(suspect.cause);
        }
        // One long call can hold up every other rank. If even that is too little, the ranks do equal work one
        // after the other. Time in no state has no calls that could show a difference.
        let held_up_ns = |state: StateId| {
            let ns = self.varying_ns[state.index()] * summary.ranks.len().saturating_sub(1) as f64;
            Some(ns as u64).filter(|&ns| ns > wait_ns / 2)
        };
        let largest = view.all_entered().filter(|&(state, _)| view.is_work(state));
        let largest = largest
            .max_by_key(|&(id, state)| (held_up_ns(id), state.stats.own_ns(), view.tie_break(id)))
            .map(|(state, _)| state);
        let state = largest.filter(|_| summary.untimed_ns() < wait_ns / 2);
        view.has_histograms().then_some(Cause { state, rank: None })
    }
}
