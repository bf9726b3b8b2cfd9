//! Collectives that cannot complete before certain ranks have joined.

use rustc_hash::FxHashMap;
use timed_state_profile::trace::{Collective, CommId, Operation};

use super::Timeline;

/// Collectives that a rank never completes would otherwise be kept for good.
const MAX_OPEN: usize = 1 << 18;

#[derive(Default)]
struct Meeting {
    joined: usize,
    completed: usize,
    last_ns: u64,
    root_ns: Option<u64>,
    /// The tracks that came to their completion too early.
    early: Vec<usize>,
}

pub(super) struct Meetings {
    open: FxHashMap<(CommId, u64), Meeting>,
    /// How many members of each intracommunicator are in the timeline.
    present: FxHashMap<CommId, usize>,
}

impl Meetings {
    pub(super) fn new(timeline: &Timeline) -> Self {
        let is_present =
            |rank: &&u32| timeline.tracks.binary_search_by_key(*rank, |track| track.rank).is_ok();
        let within_one_group = timeline
            .communicators
            .values()
            .filter(|comm| comm.first_group as usize == comm.members.len());
        Self {
            open: FxHashMap::default(),
            present: within_one_group
                .map(|comm| (comm.id, comm.members.iter().filter(is_present).count()))
                .collect(),
        }
    }

    /// Returns the tracks that may now go on.
    pub(super) fn join(&mut self, collective: Collective, rank: u32, time_ns: u64) -> Vec<usize> {
        let Some(&present) = self.present.get(&collective.comm) else { return Vec::new() };
        if self.open.len() == MAX_OPEN {
            self.open.clear();
        }
        let meeting = self.open.entry((collective.comm, collective.number)).or_default();
        (meeting.joined, meeting.last_ns) = (meeting.joined + 1, meeting.last_ns.max(time_ns));
        let is_root = collective.root == Some(rank);
        meeting.root_ns = meeting.root_ns.or(is_root.then_some(time_ns));
        if is_root || meeting.joined >= present {
            std::mem::take(&mut meeting.early)
        } else {
            Vec::new()
        }
    }

    /// The earliest time at which `rank` can have completed. `None` if that is not known yet; `track`
    /// is then among those that a later `join` returns. One that `gives_up` always gets a time.
    pub(super) fn complete(
        &mut self,
        collective: Collective,
        rank: u32,
        track: usize,
        gives_up: bool,
    ) -> Option<u64> {
        use Operation::{
            Allgather, Allreduce, Alltoall, Barrier, Bcast, Gather, Reduce, ReduceScatterBlock,
            Scatter, Scatterv,
        };
        let key = (collective.comm, collective.number);
        let (Some(meeting), Some(&present)) =
            (self.open.get_mut(&key), self.present.get(&collective.comm))
        else {
            return Some(0);
        };
        let all = (meeting.joined >= present).then_some(meeting.last_ns);
        // A rank need not wait for one from which it gets no data, as in a v-collective it may not.
        let earliest = match collective.operation {
            Barrier => all,
            _ if collective.received == 0 => Some(0),
            Allreduce | Allgather | Alltoall | ReduceScatterBlock => all,
            Reduce | Gather if collective.root == Some(rank) => all,
            Bcast | Scatter | Scatterv => meeting.root_ns.or(all.map(|_| 0)),
            _ => Some(0),
        };
        if earliest.is_none() && !gives_up {
            meeting.early.push(track);
            return None;
        }
        meeting.completed += 1;
        if earliest.is_none() || meeting.completed >= present {
            self.open.remove(&key);
        }
        Some(earliest.unwrap_or(0))
    }
}
