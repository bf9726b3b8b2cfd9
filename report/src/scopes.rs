//! The stack samples of a summary, by the time that they divide up.

use std::collections::HashMap;

use timed_state_profile::{Location, LocationId, Owner, PathId, StateId, Summary, Weight};

/// A time that stack samples divide up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    /// The self time of a call path.
    Path(PathId),
    /// The self time of a state, over all its paths.
    State(StateId),
    /// The time in no state.
    Untimed,
    /// The CPU time of threads that never entered a state.
    OtherThreads,
}

/// The samples of one stack.
#[derive(Clone, Copy)]
pub(crate) struct Stack<'a> {
    pub(crate) frames: &'a [LocationId],
    /// For an MPI call that is in no state: the program's frames that led to it, if they are known.
    pub(crate) callers: &'a [LocationId],
    /// The time is scaled down where the samples would otherwise exceed the exact time that they divide up.
    pub(crate) weight: Weight,
}

/// The stacks of each scope that has any.
pub(crate) fn by_scope(summary: &Summary) -> HashMap<Scope, Vec<Stack<'_>>> {
    let mut scopes = HashMap::<_, Vec<_>>::new();
    if summary.stacks.is_empty() {
        return scopes;
    }
    let nodes = (0..).map(PathId).zip(summary.tree.nodes());
    let paths: HashMap<_, _> =
        nodes.map(|(path, node)| ((node.parent, node.state), path)).collect();
    let is_mark =
        |&frame: &LocationId| *summary.stacks.locations[frame].function == *Location::CALL_OF_MPI;
    for (owner, stacks) in summary.stacks.owners() {
        let mut states = owner.states().iter();
        let path =
            states.try_fold(None, |above, &state| paths.get(&(above, state)).copied().map(Some));
        let (scope, exact_ns) = match (owner, path) {
            (Owner::OtherThreads, _) => (Scope::OtherThreads, u64::MAX),
            (_, Some(None)) => (Scope::Untimed, summary.untimed_ns()),
            (_, Some(Some(path))) => (Scope::Path(path), summary.tree[path].stats.own_ns()),
            // The path was first entered after its thread's times were read.
            (_, None) => continue,
        };
        let sampled_ns: u128 = stacks.values().map(|weight| u128::from(weight.ns)).sum();
        let fit =
            |ns| (u128::from(ns) * sampled_ns.min(exact_ns.into()) / sampled_ns.max(1)) as u64;
        let fitted = stacks.iter().map(|(all, weight)| {
            let (callers, frames) = match all.iter().position(is_mark) {
                Some(mark) if mark + 1 < all.len() => (&all[..mark], &all[mark + 1..]),
                _ => (&[][..], &all[..]),
            };
            Stack { frames, callers, weight: Weight { ns: fit(weight.ns), ..*weight } }
        });
        for scope in [scope].into_iter().chain(owner.state().map(Scope::State)) {
            scopes.entry(scope).or_default().extend(fitted.clone());
        }
    }
    scopes
}
