//! Working for a call that another thread made.
//!
//! The thread grows the caller's path in its own tree, with no calls, and goes below it into a path
//! marked `ADOPTED`. Time there is no part of the self time of whatever the thread was doing before,
//! which is what keeps work stealing right.

use std::sync::Arc;

use timed_state_profile::StateId;

use super::event::Word;
use super::frames::MAX_GUARDS;
use super::paths::{ADOPTED, FOLDED, ROOT};
use super::replay::Recorder;

impl Recorder {
    /// The states of the current path, outermost first.
    pub(crate) fn call_path(&mut self) -> Arc<[StateId]> {
        let at = self.current();
        if let Some(known) =
            self.paths.all[at as usize].extra.as_ref().and_then(|extra| extra.states.clone())
        {
            return known;
        }
        let upward = self
            .paths
            .chain(at, |path| path.parent)
            .map(|path| self.paths.all[path as usize].state);
        let mut states: Vec<_> =
            upward.filter(|&state| state != ADOPTED && state != FOLDED).collect();
        states.reverse();
        Arc::clone(self.paths.all[at as usize].extra().states.insert(states.into()))
    }

    /// Goes to `states` until the exit of `word`. False if there is no need, or no room.
    pub(crate) fn adopt(
        &mut self,
        states: &[StateId],
        word: Word,
        now: impl FnOnce() -> u64,
    ) -> bool {
        let mut own = self
            .paths
            .chain(self.current(), |path| path.parent)
            .map(|path| self.paths.all[path as usize].state)
            .filter(|&state| state != ADOPTED);
        if (states.iter().rev().all(|&state| own.next() == Some(state)) && own.next().is_none())
            || self.guards.len() >= MAX_GUARDS as usize
        {
            return false;
        }
        drop(own);
        let path = states
            .iter()
            .chain([&ADOPTED])
            .fold(ROOT, |from, &state| self.paths.step(from, state, None).path);
        self.push_adopted(word, path, now());
        true
    }
}
