//! Checks between the parts of a file, so that code which reads a profile can index freely.

use super::ReadError;
use crate::histogram::bucket_of;
use crate::{Node, Process, Profile, StateId, Summary, Tree};

/// The largest job.
pub(super) const MAX_RANKS: u32 = 1 << 24;

/// What a list holds, and the longest that it can be.
type Limit = (&'static str, usize);

pub(super) const STATES: Limit = ("states", 1 << 20);
pub(super) const THREADS: Limit = ("threads", 1 << 20);
pub(super) const PEERS: Limit = ("peers", MAX_RANKS as usize);
pub(super) const PATHS: Limit = ("call paths", 1 << 22);
pub(super) const OPEN_STATES: Limit = ("open states", 2 * Tree::<()>::MAX_DEPTH);
pub(super) const BUCKETS: Limit = ("histogram buckets", bucket_of(u64::MAX) as usize + 1);

fn require(holds: bool, otherwise: &'static str) -> Result<(), ReadError> {
    if holds { Ok(()) } else { Err(ReadError::Invalid(otherwise)) }
}

pub(super) fn process(process: &Process) -> Result<(), ReadError> {
    let claimed = process.size.map_or(u64::from(process.rank) + 1, u64::from);
    if claimed > MAX_RANKS.into() {
        return Err(ReadError::TooMany { what: "ranks", claimed, limit: MAX_RANKS as usize });
    }
    require(u64::from(process.rank) < claimed, "its rank is outside its job")
}

/// The tree of `nodes`, if each stands after its parent and none is too deep.
pub(super) fn tree<T>(
    nodes: impl Iterator<Item = Result<Node<T>, ReadError>>,
) -> Result<Tree<T>, ReadError> {
    let (mut tree, mut depths) = (Tree::default(), Vec::<usize>::new());
    for node in nodes {
        let node = node?;
        let above = node.parent.map_or(Some(&0), |parent| depths.get(parent.index()));
        let depth = above.ok_or(ReadError::Invalid("a call path stands before its parent"))? + 1;
        if depth > Tree::<T>::MAX_DEPTH {
            return Err(ReadError::TooMany {
                what: "levels of calls",
                claimed: depth as u64,
                limit: Tree::<T>::MAX_DEPTH,
            });
        }
        depths.push(depth);
        tree.push(node);
    }
    Ok(tree)
}

fn known(mut used: impl Iterator<Item = StateId>, states: usize) -> Result<(), ReadError> {
    require(
        used.all(|state| state.index() < states),
        "a call path has a state that is not described",
    )
}

pub(super) fn profile(profile: &Profile) -> Result<(), ReadError> {
    for thread in &profile.threads {
        let paths = thread.tree.nodes().iter().map(|node| node.state);
        known(paths.chain(thread.open.iter().map(|open| open.state)), profile.states.len())?;
    }
    require(
        profile.peers.keys().all(|&peer| peer < MAX_RANKS),
        "a message went to a rank beyond the limit",
    )
}

pub(super) fn summary(summary: &Summary) -> Result<(), ReadError> {
    let states = summary.states.as_slice().len();
    require(summary.spreads.len() == states, "its states are not distinct")?;
    known(summary.tree.nodes().iter().map(|node| node.state), states)
}
