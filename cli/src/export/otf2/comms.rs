//! Communicators as the archive has them. OTF2 wants a location for every member, so each holds
//! only the exported ranks: an export of four ranks should not show a million empty rows.

use rustc_hash::FxHashMap;
use timed_state_profile::trace::CommId;

use crate::timeline::Timeline;

pub(super) struct Comm {
    pub(super) name: String,
    /// Its index among the groups.
    pub(super) group: usize,
}

/// The members of one or more communicators.
pub(super) struct Group {
    /// In the communicator's order, each as its position among the exported ranks.
    pub(super) members: Vec<u32>,
    /// World ranks with their ranks here, sorted.
    ranks: Vec<(u32, u32)>,
}

pub(super) struct Comms {
    /// By the archive's id. The first has all ranks, and carries the messages of communicators
    /// that the trace does not describe.
    pub(super) list: Vec<Comm>,
    pub(super) groups: Vec<Group>,
    ids: FxHashMap<CommId, u32>,
    /// How many intercommunicators became ordinary ones.
    pub(super) merged: u64,
}

impl Comms {
    pub(super) fn new(timeline: &Timeline) -> Self {
        let mut exported: Vec<u32> = timeline.tracks.iter().map(|track| track.rank).collect();
        exported.dedup();
        let (mut groups, mut by_members) = (Vec::new(), FxHashMap::default());
        let mut group_of = |members: &[u32]| {
            let position = |rank: &u32| Some(exported.binary_search(rank).ok()? as u32);
            let members: Vec<u32> = members.iter().filter_map(position).collect();
            (!members.is_empty()).then(|| {
                *by_members.entry(members).or_insert_with_key(|members| {
                    let world = members.iter().map(|&member| exported[member as usize]);
                    let mut ranks: Vec<_> = world.zip(0..).collect();
                    ranks.sort_unstable();
                    groups.push(Group { members: members.clone(), ranks });
                    groups.len() - 1
                })
            })
        };
        let all = group_of(&exported).map(|group| Comm { name: "all ranks".into(), group });
        let (mut list, mut ids, mut merged) = (Vec::from_iter(all), FxHashMap::default(), 0);
        for (number, (&id, comm)) in timeline.communicators.iter().enumerate() {
            let Some(group) = group_of(&comm.members) else { continue };
            // PyPI's `otf2` 3.2 cannot construct the definition of an intercommunicator.
            let is_inter = (comm.first_group as usize) < comm.members.len();
            merged += u64::from(is_inter);
            let kind = if is_inter { "intercommunicator" } else { "communicator" };
            let (members, size) = (comm.members.len(), timeline.size);
            ids.insert(id, list.len() as u32);
            list.push(Comm { name: format!("{kind} {number} ({members} of {size} ranks)"), group });
        }
        Self { list, groups, ids, merged }
    }

    pub(super) fn id(&self, comm: CommId) -> Option<u32> {
        self.ids.get(&comm).copied()
    }

    pub(super) fn rank_in(&self, id: u32, world_rank: u32) -> Option<u32> {
        let ranks = &self.groups[self.list[id as usize].group].ranks;
        Some(ranks[ranks.binary_search_by_key(&world_rank, |&(world, _)| world).ok()?].1)
    }
}
