//! Which rank a collective had to wait for.

use rustc_hash::FxHashMap;
use timed_state_profile::trace::{Collective, CommId, Operation};

/// A collective that some rank never completes is forgotten once this many more have begun.
const MAX_OPEN: usize = 1 << 18;

/// The moment at which a thread did what another needed.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub(super) track: usize,
    pub(super) time_ns: u64,
}

#[derive(Default)]
struct Meeting {
    last: Option<Arrival>,
    root: Option<Arrival>,
    /// Only for a neighbourhood collective, in which each rank needs others.
    by_rank: FxHashMap<u32, Arrival>,
    joined: usize,
    completed: usize,
}

/// The collectives that some rank has yet to complete.
#[derive(Default)]
pub(super) struct Collectives(FxHashMap<(CommId, u64), Meeting>);

impl Collectives {
    pub(super) fn join(&mut self, collective: Collective, rank: u32, arrival: Arrival) {
        if self.0.len() == MAX_OPEN {
            self.0.retain(|_, meeting| meeting.completed < meeting.joined);
            if self.0.len() > MAX_OPEN / 2 {
                self.0.clear();
            }
        }
        let meeting = self.0.entry((collective.comm, collective.number)).or_default();
        meeting.joined += 1;
        if meeting.last.is_none_or(|last| last.time_ns <= arrival.time_ns) {
            meeting.last = Some(arrival);
        }
        if collective.root == Some(rank) {
            meeting.root = Some(arrival);
        }
        if collective.operation == Operation::Neighbours {
            meeting.by_rank.insert(rank, arrival);
        }
    }

    /// The last arrival that `rank` needed. `sources` are its neighbours, and `members` is the size of the
    /// communicator, if that is known.
    pub(super) fn complete(
        &mut self,
        collective: Collective,
        rank: u32,
        sources: &[u32],
        members: Option<usize>,
    ) -> Option<Arrival> {
        use Operation::{Bcast, Gather, Gatherv, Neighbours, Reduce, Scatter, Scatterv};
        let key = (collective.comm, collective.number);
        let meeting = self.0.get_mut(&key)?;
        let needed = match collective.operation {
            Bcast | Scatter | Scatterv => meeting.root,
            Gather | Gatherv | Reduce if collective.root != Some(rank) => None,
            Neighbours => {
                let arrivals = sources.iter().filter_map(|source| meeting.by_rank.get(source));
                arrivals.max_by_key(|arrival| arrival.time_ns).copied()
            }
            _ => meeting.last,
        };
        meeting.completed += 1;
        if members.is_some_and(|members| members <= meeting.completed) {
            self.0.remove(&key);
        }
        needed
    }
}
