//! The work of single ranks over time. A sum over ranks cannot show that one of them falls behind, and a summary
//! has no room for them all, so it keeps those that are busiest towards the end.

use std::cmp::Reverse;

use super::{Axis, Series, Track};
use crate::{Arrange, MetricId, MpiKind, StateId, StateInfo};

const MAX_RANKS: usize = 16;
const MAX_STATES: usize = 8;

/// What one rank did outside MPI.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Workload {
    /// Which rank.
    pub rank: u32,
    /// How busy it was in the last quarter of its run. The figure serves only to order the ranks.
    pub(crate) late_load: u128,
    /// Its wall time outside MPI.
    pub useful_ns: Track,
    /// Its thread time in no state.
    pub untimed_ns: Track,
    /// The self time of the states that were its largest in that last quarter.
    pub states: Vec<(StateId, Track)>,
}

impl Workload {
    pub(super) fn moved_to(&self, places: &[usize], state: impl Fn(StateId) -> StateId) -> Self {
        Self {
            useful_ns: self.useful_ns.moved_to(places),
            untimed_ns: self.untimed_ns.moved_to(places),
            states: self
                .states
                .iter()
                .map(|(id, own)| (state(*id), own.moved_to(places)))
                .collect(),
            ..*self
        }
    }

    fn order(&self) -> impl Ord + use<> {
        (Reverse(self.late_load), self.rank)
    }
}

impl Series {
    /// The wall time outside MPI calls and outside our own work. `states` are those of its profile or summary.
    #[must_use]
    pub fn useful_ns(&self, states: &[StateInfo]) -> Track {
        let mut other = self.overhead_ns.clone();
        for node in self.paths.nodes() {
            if MpiKind::of(&states[node.state.index()]).is_some() {
                other.add(&node.value.self_ns);
            }
        }
        (0..self.grid.len())
            .map(|bin| self.wall_ns.get(bin).saturating_sub(other.get(bin)))
            .collect()
    }

    /// Adds the series of a rank, whose states are `infos`. They and its metrics have the ids here that `ids` and `metric` give.
    pub(crate) fn add_rank(
        &mut self,
        rank: u32,
        own: &Series,
        infos: &[StateInfo],
        ids: &[StateId],
        metric: impl Fn(MetricId) -> MetricId,
    ) {
        let state = |state: StateId| ids[state.index()];
        self.merge(own, state, metric);
        if own.is_empty() || own.grid.axis != self.grid.axis {
            return;
        }
        let (inner, useful_ns) = (own.inner_bins(), own.useful_ns(infos));
        let late = || inner.end - inner.len().div_ceil(4)..inner.end;
        let per = if own.grid.axis == Axis::Steps { &own.steps } else { &own.wall_ns };
        let late_load =
            (u128::from(useful_ns.sum_of(late())) << 32) / u128::from(per.sum_of(late()).max(1));
        let mut rank = Workload { rank, late_load, useful_ns, ..Workload::default() };
        if self.busiest.get(MAX_RANKS - 1).is_some_and(|last| last.order() < rank.order()) {
            return;
        }
        let states = own.by_state().into_iter().map(|(id, tracks)| (id, tracks.own_ns()));
        rank.states = states.filter(|(id, _)| MpiKind::of(&infos[id.index()]).is_none()).collect();
        rank.states.arrange_by_key(|(_, own)| Reverse(own.sum_of(late())));
        rank.states.truncate(MAX_STATES);
        rank.untimed_ns = own.untimed_ns.clone();
        self.keep_busiest([rank.moved_to(&own.grid.places_in(self.grid), state)]);
    }

    pub(super) fn keep_busiest(&mut self, more: impl IntoIterator<Item = Workload>) {
        self.busiest.extend(more);
        self.busiest.arrange_by_key(Workload::order);
        self.busiest.truncate(MAX_RANKS);
    }
}
