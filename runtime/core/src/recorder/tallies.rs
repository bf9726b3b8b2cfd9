//! The [tallies](crate::tally) that a thread's ledger reads. Their calls go to the state's row at the root of the tree.

use timed_state_profile::StateId;

use super::figures::Figures;
use super::paths::{Paths, Step};
use crate::mix::Map;
use crate::tally::TallyRef;
use crate::times::PathIndex;

/// A tally in the slot counts up from minus this, and its thread comes to the ledger when it reaches zero.
const BATCH: i64 = 1 << 16;

struct Listed {
    state: StateId,
    /// Its value when it was last read.
    seen: i64,
    /// A function counts also while its state is off, and those calls are left out.
    is_on: bool,
    is_in_slot: bool,
}

impl Listed {
    fn absorb(&mut self, tally: TallyRef, paths: &mut Paths, figures: &mut Figures) {
        let now = tally.read();
        let calls = (now - std::mem::replace(&mut self.seen, now)) as u64;
        if calls > 0 && self.is_on {
            let path = paths.child(PathIndex::ROOT, Step::State(self.state));
            figures.make_room(paths.len());
            figures[path].add_tallied(calls, self.is_in_slot);
        }
    }
}

#[derive(Default)]
pub(super) struct Tallies(Map<TallyRef, Listed>);

impl Tallies {
    /// Lists the tally of a function, unless it is listed.
    pub(super) fn list(&mut self, tally: TallyRef, state: StateId, is_on: bool) {
        self.0.entry(tally).or_insert(Listed { state, seen: 0, is_on, is_in_slot: false });
    }

    /// Has a tally in the slot count another batch. For the owning thread.
    pub(super) fn refill(
        &mut self,
        tally: TallyRef,
        state: StateId,
        paths: &mut Paths,
        figures: &mut Figures,
    ) {
        let new = Listed { state, seen: 0, is_on: true, is_in_slot: true };
        let listed = self.0.entry(tally).or_insert(new);
        listed.absorb(tally, paths, figures);
        listed.seen = -BATCH;
        tally.write(-BATCH);
    }

    /// Adds the calls since the last time to `figures`.
    pub(super) fn absorb(&mut self, paths: &mut Paths, figures: &mut Figures) {
        self.0.iter_mut().for_each(|(&tally, listed)| listed.absorb(tally, paths, figures));
    }

    /// For just after `absorb`. A tally in the slot needs no switch, since its gate is one.
    pub(super) fn switch(&mut self, is_on: &dyn Fn(StateId) -> bool) {
        self.0
            .values_mut()
            .for_each(|listed| listed.is_on = listed.is_in_slot || is_on(listed.state));
    }

    /// Sets all to zero and forgets them. For the owning thread, just after `absorb`.
    pub(super) fn release(&mut self) {
        self.0.drain().for_each(|(tally, _)| tally.write(0));
    }
}
