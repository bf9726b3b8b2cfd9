//! Stack samples, summed by the call path that was open and by the code that was running.

use std::sync::Arc;

use crate::{Arrange, Location, LocationId, Locations, Place, RankSpread, SortedMap, StateId};

/// Whose time a sample is a part of.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Owner {
    /// The self time of the call path with these states, outermost first. No states are the untimed time.
    Path(Vec<StateId>),
    /// Threads that never entered a state. Their time is in no other figure.
    #[default]
    OtherThreads,
}

impl Owner {
    /// The innermost state, if there is one.
    #[must_use]
    pub fn state(&self) -> Option<StateId> {
        self.states().last().copied()
    }

    /// The states that were open, outermost first.
    #[must_use]
    pub fn states(&self) -> &[StateId] {
        match self {
            Self::Path(states) => states,
            Self::OtherThreads => &[],
        }
    }

    /// The same owner, with each state's id changed by `rename`.
    #[must_use]
    pub fn renamed(&self, rename: impl FnMut(StateId) -> StateId) -> Self {
        match self {
            Self::Path(states) => Self::Path(states.iter().copied().map(rename).collect()),
            Self::OtherThreads => Self::OtherThreads,
        }
    }
}

/// Some samples, and the CPU time that they stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    /// How many.
    pub samples: u64,
    /// The sum of their sampling periods.
    pub ns: u64,
}

impl std::ops::AddAssign for Weight {
    fn add_assign(&mut self, more: Self) {
        self.samples = self.samples.saturating_add(more.samples);
        self.ns = self.ns.saturating_add(more.ns);
    }
}

/// The frames of a stack, outermost first. There is at least one.
pub type Frames = Vec<LocationId>;

/// The stack samples of a process or a job.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stacks {
    /// What the frames' ids stand for.
    pub locations: Locations,
    pub(crate) by_owner: SortedMap<Owner, SortedMap<Frames, Weight>>,
}

impl Stacks {
    /// The most frames of one stack.
    pub const MAX_FRAMES: usize = 64;
    /// The most distinct stacks of one process.
    pub const MAX_OF_PROCESS: usize = 4096;
    /// The most of a whole job.
    pub(crate) const MAX_OF_JOB: usize = 32_768;

    /// Whether there are no samples.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.by_owner.is_empty()
    }

    /// Each owner with its stacks.
    pub fn owners(&self) -> impl Iterator<Item = (&Owner, &SortedMap<Frames, Weight>)> {
        self.by_owner.iter()
    }

    /// Every stack.
    pub fn iter(&self) -> impl Iterator<Item = (&Owner, &Frames, Weight)> {
        self.owners().flat_map(|(owner, stacks)| {
            stacks.iter().map(move |(frames, &weight)| (owner, frames, weight))
        })
    }

    /// The number of samples.
    #[must_use]
    pub fn samples(&self) -> u64 {
        self.iter().fold(0, |sum, (_, _, weight)| sum.saturating_add(weight.samples))
    }

    /// The number of distinct stacks.
    #[must_use]
    pub fn len(&self) -> usize {
        self.by_owner.values().map(SortedMap::len).sum()
    }

    /// Adds samples of the stack with `frames`, outermost first. A stack without frames adds nothing.
    pub fn add(&mut self, owner: Owner, frames: &[Location], weight: Weight) {
        let frames: Frames = frames.iter().map(|frame| self.locations.insert(frame)).collect();
        if !frames.is_empty() {
            *self.by_owner.entry(owner).or_default().entry(frames).or_default() += weight;
        }
    }

    /// Adds the samples of `other`, each for the owner that `rename` gives.
    pub fn merge(&mut self, other: &Self, mut rename: impl FnMut(&Owner) -> Owner) {
        let id = self.locations.absorb(&other.locations);
        for (owner, stacks) in other.owners() {
            let own = self.by_owner.entry(rename(owner)).or_default();
            for (frames, &weight) in stacks {
                *own.entry(frames.iter().copied().map(&id).collect()).or_default() += weight;
            }
        }
    }

    /// Gives each stack to the owner that `rename` gives. Owners must stay distinct.
    pub fn rename_owners(&mut self, mut rename: impl FnMut(&Owner) -> Owner) {
        let owners = std::mem::take(&mut self.by_owner).into_iter();
        self.by_owner = owners.map(|(owner, stacks)| (rename(&owner), stacks)).collect();
    }

    /// Leaves only the samples since `earlier`, which are of the same process.
    pub(crate) fn subtract(&mut self, earlier: &Self) {
        let id = self.locations.absorb(&earlier.locations);
        for (owner, frames, before) in earlier.iter() {
            let frames: Frames = frames.iter().copied().map(&id).collect();
            if let Some(own) = self.by_owner.get_mut(owner).and_then(|own| own.get_mut(&frames)) {
                own.samples = own.samples.saturating_sub(before.samples);
                own.ns = own.ns.saturating_sub(before.ns);
            }
        }
        self.by_owner.retain(|_, stacks| {
            stacks.retain(|_, weight| weight.samples > 0);
            !stacks.is_empty()
        });
    }

    /// Makes room if there are more than `most` stacks. The rarest first lose their callers, and then their
    /// own names too. No sample is lost, and none changes its owner.
    pub fn limit_to(&mut self, most: usize) {
        // Each owner keeps at least one stack.
        let owners = self.by_owner.len();
        if self.len() > most + owners {
            let callers = Location::named(Location::UNKNOWN_CALLERS);
            self.coarsen(most / 4, |innermost| vec![callers.clone(), innermost.clone()]);
            if self.len() > most * 3 / 4 + owners {
                self.coarsen(most / 2, |_| vec![Location::named(Location::OTHER_CODE)]);
            }
        }
    }

    /// Replaces all but the `kept` heaviest stacks by what `coarser` makes of their innermost frames.
    fn coarsen(&mut self, kept: usize, coarser: impl Fn(&Location) -> Vec<Location>) {
        let old = std::mem::take(self);
        let mut stacks: Vec<_> = old.iter().collect();
        stacks.arrange_by_key(|&(_, _, weight)| std::cmp::Reverse(weight.ns));
        for (at, (owner, frames, weight)) in stacks.into_iter().enumerate() {
            let frames = match frames.last() {
                Some(&innermost) if at >= kept => coarser(&old.locations[innermost]),
                _ => frames.iter().map(|&frame| old.locations[frame].clone()).collect(),
            };
            self.add(owner.clone(), &frames, weight);
        }
    }
}

/// How the sampled time of each function varies between ranks. It shows which code makes a rank late.
/// A function has the time that it [answers for](Location::answering).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionSpreads {
    /// By the innermost state's id, and the function's name. Time in no state has no id.
    pub(crate) all: SortedMap<(Option<u32>, Arc<str>), RankSpread>,
}

impl FunctionSpreads {
    /// The functions that were running while `state` was innermost, or while no state was open.
    pub fn of(&self, state: Option<StateId>) -> impl Iterator<Item = (&str, &RankSpread)> {
        let state = state.map(|state| state.0);
        let from_there = self.all.iter_from(&(state, Arc::from("")));
        from_there
            .take_while(move |((own, _), _)| *own == state)
            .map(|((_, function), spread)| (&**function, spread))
    }

    /// Adds a rank whose states have the `ids` here.
    pub(crate) fn add(&mut self, stacks: &Stacks, place: &Place, ids: &[StateId]) {
        let mut times = SortedMap::<_, u64>::new();
        for (owner, frames, weight) in stacks.iter() {
            let answering =
                Location::answering(frames.iter().map(|&frame| &stacks.locations[frame]));
            if let (Owner::Path(states), Some(answering)) = (owner, answering) {
                let state = states.last().map(|state| ids[state.index()].0);
                let time = times.entry((state, &answering.function)).or_default();
                *time = time.saturating_add(weight.ns);
            }
        }
        for ((state, function), ns) in times {
            self.all.entry((state, Arc::clone(function))).or_default().add(ns, place);
        }
    }

    /// The same for the ranks of another summary.
    pub(crate) fn merge(&mut self, other: &Self, ids: &[StateId]) {
        for ((state, function), spread) in &other.all {
            let state = state.map(|state| ids[state as usize].0);
            self.all.entry((state, Arc::clone(function))).or_default().merge(spread);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(function: u32, line: u32) -> Location {
        Location { line, ..Location::named(&format!("f{function}")) }
    }

    fn time_of(stacks: &Stacks, wanted: impl Fn(&Owner, &Location) -> bool) -> u64 {
        let is_wanted = |(owner, frames, _): &(&Owner, &Frames, Weight)| {
            wanted(owner, &stacks.locations[*frames.last().unwrap()])
        };
        stacks.iter().filter(is_wanted).map(|(_, _, weight)| weight.ns).sum()
    }

    #[test]
    fn an_endless_variety_of_stacks_takes_bounded_room_and_loses_no_time() {
        let (mut rng, mut stacks) = (fastrand::Rng::with_seed(1), Stacks::default());
        let (mut by_state, one) = ([0; 3], Weight { samples: 1, ns: 10 });
        for round in 0..20_000 {
            let state = rng.usize(..3);
            let leaf = if round % 4 == 0 { line(0, 0) } else { line(rng.u32(1..50), round) };
            let caller = line(rng.u32(1..if round % 4 == 0 { 3 } else { 50 }), 0);
            stacks.add(Owner::Path(vec![StateId(state as u32)]), &[caller, leaf], one);
            by_state[state] += one.ns;
            stacks.limit_to(100);
            assert!(stacks.len() <= 103 && stacks.locations.as_slice().len() <= 210);
        }
        let of_state = |state| time_of(&stacks, |owner, _| owner.state() == Some(StateId(state)));
        assert_eq!([0, 1, 2].map(of_state), by_state);
        assert_eq!(time_of(&stacks, |_, leaf| *leaf == line(0, 0)), 5000 * one.ns);
    }

    #[test]
    fn stacks_merge_and_subtract_by_name_whatever_their_ids() {
        let of = |frames: &[[Location; 2]]| {
            let mut stacks = Stacks::default();
            for frames in frames {
                stacks.add(Owner::OtherThreads, frames, Weight { samples: 1, ns: 7 });
            }
            stacks
        };
        let (first, second) = ([line(1, 0), line(2, 5)], [line(3, 0), line(4, 6)]);
        let mut sum = of(&[first.clone(), second.clone()]);
        sum.merge(&of(&[second.clone(), first.clone(), second.clone()]), Owner::clone);
        assert_eq!((sum.len(), time_of(&sum, |_, leaf| leaf.line == 6)), (2, 21));
        sum.subtract(&of(&[second.clone(), second.clone(), second]));
        assert_eq!((sum.len(), time_of(&sum, |_, _| true)), (1, 14));
    }
}
