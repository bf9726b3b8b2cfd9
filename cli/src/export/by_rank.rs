//! Each rank's call paths, numbered as those of the whole run, for the formats that list every rank.

use timed_state_profile::{MetricTable, PathId, Profile, StateTable, Stats, Summary, Tree};

/// The states, metrics and call paths of all ranks. They grow if a job that still runs has gained some.
pub(super) struct Numbering {
    pub(super) states: StateTable,
    pub(super) paths: Tree<()>,
    metrics: MetricTable,
}

impl Numbering {
    pub(super) fn of(summary: &Summary) -> Self {
        let mut paths = Tree::default();
        paths.graft(&summary.tree, |state| state);
        Self { states: summary.states.clone(), paths, metrics: summary.metrics.clone() }
    }

    /// The call paths of one rank, summed over its threads, each before those below it.
    pub(super) fn paths_of(&mut self, profile: &Profile) -> Vec<(PathId, Stats)> {
        let (ids, metric) =
            (self.states.absorb(&profile.states), self.metrics.absorb(&profile.metrics));
        let mut own = Tree::<Stats>::default();
        profile.threads.iter().for_each(|thread| own.merge(&thread.tree));
        let places = self.paths.graft(&own, |state| ids[state.index()]);
        let renamed = |stats: &mut Stats| {
            let stats = std::mem::take(stats);
            Stats { counters: stats.counters.renamed(&metric).collect(), ..stats }
        };
        let mut paths: Vec<_> = places.into_iter().zip(own.values_mut().map(renamed)).collect();
        paths.sort_by_key(|&(path, _)| path);
        paths
    }
}
