//! What kind of time a call path has.

use crate::{MpiKind, Profile, Role, StateId, StateInfo, Thread};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Usage {
    /// The program's own code, which computes or is blocked.
    Work,
    FileIo,
    Mpi,
    /// MPI's start and end, and our own work after that, which are no part of the run.
    SetUp,
    /// Waiting for other threads.
    Waiting,
}

impl Usage {
    pub(super) const ALL: usize = 5;

    /// For a call of `state` from a path that has `self`. What MPI does with files is its own business.
    fn then(self, state: &StateInfo) -> Self {
        match MpiKind::of(state) {
            Some(MpiKind::SetUp) => Self::SetUp,
            Some(MpiKind::File) => Self::FileIo,
            _ if self == Self::SetUp => self,
            Some(_) => Self::Mpi,
            None if state.role == Role::FileIo && self == Self::Mpi => self,
            None if state.role == Role::FileIo => Self::FileIo,
            None if state.is_wait_for_threads() => Self::Waiting,
            None => Self::Work,
        }
    }

    pub(super) fn of_path(profile: &Profile, states: &[StateId]) -> Self {
        states.iter().fold(Self::Work, |usage, state| usage.then(&profile.states[state.index()]))
    }
}

/// What the account needs to know of one of a thread's call paths.
#[derive(Clone, Copy)]
pub(super) struct PathUsage {
    pub(super) usage: Usage,
    /// The innermost parallel region of OpenMP that it lies in.
    pub(super) region: Option<StateId>,
}

/// By path.
pub(super) fn of_thread(profile: &Profile, thread: &Thread) -> Vec<PathUsage> {
    let mut paths = Vec::<PathUsage>::with_capacity(thread.tree.nodes().len());
    for node in thread.tree.nodes() {
        let (state, above) =
            (&profile.states[node.state.index()], node.parent.map(|it| paths[it.index()]));
        paths.push(PathUsage {
            usage: above.map_or(Usage::Work, |above| above.usage).then(state),
            region: state
                .is_region()
                .then_some(node.state)
                .or(above.and_then(|above| above.region)),
        });
    }
    paths
}
