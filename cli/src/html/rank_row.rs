//! What the page keeps of each rank.

use timed_state_profile::stable_hash;
use timed_state_profile::{Ending, Profile, StateInfo};

use super::course::RankCourse;
use super::traffic::Sent;

/// One rank, small enough that those of a whole job can be held at once.
pub(crate) struct RankRow {
    pub(super) rank: u32,
    pub(super) host: Box<str>,
    pub(super) finished: bool,
    pub(super) times: Box<[StateTime]>,
    pub(super) untimed_ns: f32,
    /// Zero if no MPI call was timed.
    pub(super) outside_mpi_ns: f32,
    pub(super) sent: Sent,
    pub(super) course: RankCourse,
}

/// A rank's time in a state that it entered. The page shows three digits, so `f32` is enough.
pub(super) struct StateTime {
    pub(super) identity: u64,
    pub(super) self_ns: f32,
    pub(super) total_ns: f32,
}

/// A key for `state` that, unlike its id, all ranks agree on.
pub(super) fn identity(state: &StateInfo) -> u64 {
    stable_hash([state.group.as_str(), state.name.as_str()])
}

impl RankRow {
    pub(crate) fn of(profile: &Profile) -> Self {
        let mut sums = vec![(0.0, 0.0); profile.states.len()];
        for node in profile.threads.iter().flat_map(|thread| thread.tree.nodes()) {
            let (own, total) = &mut sums[node.state.index()];
            *own += node.value.own_ns() as f64;
            *total += node.value.total_ns as f64;
        }
        let entered = profile.states.iter().zip(sums).filter(|&(_, (_, total))| total > 0.0);
        let times = entered.map(|(state, (own, total))| StateTime {
            identity: identity(state),
            self_ns: own as f32,
            total_ns: total as f32,
        });
        Self {
            rank: profile.process.rank,
            host: profile.process.host.as_str().into(),
            finished: profile.ending == Ending::Finished,
            times: times.collect(),
            untimed_ns: profile.untimed_ns() as f32,
            outside_mpi_ns: profile.useful_ns().unwrap_or(0) as f32,
            sent: Sent::of(profile),
            course: RankCourse::of(profile),
        }
    }
}
