use std::collections::HashMap;
use std::ops::Index;

use crate::{Color, Role};

/// The group of the states that timed-state itself defines.
pub const OWN_GROUP: &str = "timed-state";

/// The group of the states that stand for MPI calls.
pub const MPI_GROUP: &str = "MPI";

/// The group of the states that stand for OpenMP's regions, barriers and routines.
pub const OPENMP_GROUP: &str = "OMP";

/// The group of the states that stand for the C library's calls on files.
pub const IO_GROUP: &str = "IO";

/// The group of the states of timed locks.
pub const LOCKS_GROUP: &str = "locks";

/// A state's position in the list of states of one process or one merged run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StateId(pub u32);

impl StateId {
    /// The id as an index into the list.
    #[must_use]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// The description of one state. Its identity is `(group, name)`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StateInfo {
    /// Dense from 0. Declared states come first, sorted by identity, so their ids agree between
    /// builds and ranks. States named at run time follow in order of definition.
    pub id: u32,
    /// The name shown in reports.
    pub name: String,
    /// The group that the state belongs to.
    pub group: String,
    /// What kind of work it does.
    pub role: Role,
    /// The declared colour, or one derived from the identity.
    pub color: Color,
    /// The declaration's doc comment, or empty.
    pub description: String,
    /// The source file of the declaration.
    pub file: String,
    /// The first line of the declaration.
    pub line: u32,
    /// Its last line.
    pub end_line: u32,
}

impl StateInfo {
    /// A state with this identity, its derived colour, and nothing else set.
    #[doc(hidden)]
    #[must_use]
    pub fn new(group: &str, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            group: group.to_owned(),
            color: Color::derived(group, name),
            ..Self::default()
        }
    }

    /// Whether it stands for a thread's wait for the others of its OpenMP team.
    #[doc(hidden)]
    #[must_use]
    pub fn is_team_barrier(&self) -> bool {
        self.role == Role::Barrier && self.group == OPENMP_GROUP
    }

    /// Whether it stands for a parallel region of OpenMP.
    #[doc(hidden)]
    #[must_use]
    pub fn is_region(&self) -> bool {
        self.role == Role::Code
            && self.group == OPENMP_GROUP
            && self.name.starts_with("omp parallel")
    }

    /// Whether all its time is waiting for other threads.
    #[doc(hidden)]
    #[must_use]
    pub fn is_wait_for_threads(&self) -> bool {
        let is_of_lock = [OPENMP_GROUP, LOCKS_GROUP].contains(&&*self.group);
        self.is_team_barrier() || (is_of_lock && self.name.ends_with("wait)"))
    }

    /// Whether threads that run while it sleeps may be working for it. They are not for a call of MPI or on a file, and
    /// the threads of OpenMP say themselves what they work for.
    #[doc(hidden)]
    #[must_use]
    pub fn can_be_helped(&self) -> bool {
        !self.is_wrapped_call() && self.group != OPENMP_GROUP
    }

    /// Whether it stands for a call of a library that is wrapped, and so is no code of the program's.
    #[doc(hidden)]
    #[must_use]
    pub fn is_wrapped_call(&self) -> bool {
        [MPI_GROUP, IO_GROUP].contains(&&*self.group)
    }
}

/// A list of states without two of one identity.
#[derive(Clone, Debug, Default)]
pub struct StateTable {
    states: Vec<StateInfo>,
    by_group: HashMap<String, HashMap<String, StateId>>,
}

impl StateTable {
    /// The state with this identity.
    #[must_use]
    pub fn find(&self, group: &str, name: &str) -> Option<StateId> {
        self.by_group.get(group)?.get(name).copied()
    }

    /// Adds `state` under the next id, unless its identity is here already.
    pub fn insert(&mut self, mut state: StateInfo) -> StateId {
        let next = StateId(self.states.len() as u32);
        let names = self.by_group.entry(state.group.clone()).or_default();
        let id = *names.entry(state.name.clone()).or_insert(next);
        if id == next {
            state.id = id.0;
            self.states.push(state);
        }
        id
    }

    /// Adds the states of another process, and returns the id here of each.
    pub fn absorb(&mut self, states: &[StateInfo]) -> Vec<StateId> {
        let absorb = |(index, state): (usize, &StateInfo)| match self.states.get(index) {
            // Ranks of one binary list the same states in the same order.
            Some(own) if own.name == state.name && own.group == state.group => StateId(own.id),
            _ => self.find(&state.group, &state.name).unwrap_or_else(|| self.insert(state.clone())),
        };
        states.iter().enumerate().map(absorb).collect()
    }

    /// The states, by id.
    #[must_use]
    pub fn as_slice(&self) -> &[StateInfo] {
        &self.states
    }
}

impl Index<StateId> for StateTable {
    type Output = StateInfo;

    fn index(&self, id: StateId) -> &StateInfo {
        &self.states[id.index()]
    }
}
