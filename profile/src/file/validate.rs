//! Checks between the parts of a file, so that code which reads a profile can index freely.

use super::ReadError;
use crate::{Process, Profile, StateId, Summary};

/// The largest job.
pub(super) const MAX_RANKS: u32 = 1 << 24;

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
