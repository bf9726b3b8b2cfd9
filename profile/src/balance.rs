//! How the work is spread over ranks. A rank that is long in MPI is usually waiting, so it is the time
//! outside MPI that shows which ranks are overloaded.

use std::cmp::Reverse;

use crate::{Arrange, Place, Profile, RankSpread, StateId, mpi_time};

/// How many of the busiest ranks are kept.
const MAX_BUSIEST: usize = 16;

/// One state's time on each rank.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StateBalance {
    /// Its self time.
    pub own: RankSpread,
    /// Its total, without the MPI calls below it.
    pub outside_mpi: RankSpread,
}

/// A rank, and its time outside MPI.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RankLoad {
    /// Which rank.
    pub place: Place,
    /// Between `MPI_Init` and `MPI_Finalize`.
    pub useful_ns: u64,
}

/// The work of each rank, in a size that does not depend on the number of ranks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Balance {
    /// Each rank's time in no state.
    pub untimed: RankSpread,
    /// The ranks with the most time outside MPI, the busiest first.
    pub busiest: Vec<RankLoad>,
    /// By state id.
    pub states: Vec<StateBalance>,
}

impl Balance {
    /// Adds a rank whose states have the `ids` here. `states` must have room for those.
    pub(crate) fn add(&mut self, profile: &Profile, place: &Place, ids: &[StateId]) {
        self.untimed.add(profile.untimed_ns(), place);
        let load = |useful_ns| RankLoad { place: place.clone(), useful_ns };
        self.keep_busiest(profile.useful_ns().map(load));

        let mut times = vec![None::<[u64; 2]>; ids.len()];
        for tree in profile.threads.iter().map(|thread| &thread.tree) {
            let in_mpi = tree.inclusive(|node| {
                mpi_time::of_path(profile, node).map_or(0, |_| node.value.self_ns)
            });
            for (node, in_mpi) in tree.nodes().iter().zip(in_mpi) {
                let [own, outside] = times[node.state.index()].get_or_insert_default();
                *own = own.saturating_add(node.value.own_ns());
                *outside = outside.saturating_add(node.value.total_ns.saturating_sub(in_mpi));
            }
        }
        for (id, times) in ids.iter().zip(times) {
            if let Some([own, outside]) = times {
                self.states[id.index()].own.add(own, place);
                self.states[id.index()].outside_mpi.add(outside, place);
            }
        }
    }

    /// The same for the ranks of another summary.
    pub(crate) fn merge(&mut self, other: &Self, ids: &[StateId]) {
        self.untimed.merge(&other.untimed);
        self.keep_busiest(other.busiest.iter().cloned());
        for (id, state) in ids.iter().zip(&other.states) {
            self.states[id.index()].own.merge(&state.own);
            self.states[id.index()].outside_mpi.merge(&state.outside_mpi);
        }
    }

    fn keep_busiest(&mut self, more: impl IntoIterator<Item = RankLoad>) {
        self.busiest.extend(more);
        self.busiest.arrange_by_key(|load| (Reverse(load.useful_ns), load.place.rank));
        self.busiest.truncate(MAX_BUSIEST);
    }
}
