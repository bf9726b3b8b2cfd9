//! Checks between the parts of a file, so that code which reads a profile can index freely.

use std::collections::HashSet;

use super::ReadError;
use crate::histogram::bucket_of;
use crate::{
    LocationId, Locations, MetricId, MetricTable, PathId, Process, Profile, Series, Stacks,
    StateId, Stats, Summary, Tree,
};

/// The largest job.
pub(crate) const MAX_RANKS: u32 = 1 << 24;

/// What a list holds, and the longest that it can be.
type Limit = (&'static str, usize);

pub(super) const STATES: Limit = ("states", 1 << 20);
pub(super) const METRICS: Limit = ("metrics", MetricTable::MAX_ADDED);
pub(super) const RATIOS: Limit = ("derived figures of a metric", 16);
pub(super) const SIZE_CLASSES: Limit = ("classes of sizes", 64);
pub(super) const THREADS: Limit = ("threads", 1 << 20);
pub(super) const PEERS: Limit = ("peers", MAX_RANKS as usize);
pub(super) const PATHS: Limit = ("call paths", 1 << 22);
pub(super) const OPEN_STATES: Limit = ("open states", 2 * Tree::<()>::MAX_DEPTH);
pub(super) const BUCKETS: Limit = ("histogram buckets", bucket_of(u64::MAX) as usize + 1);

fn require(holds: bool, otherwise: &'static str) -> Result<(), ReadError> {
    if holds { Ok(()) } else { Err(ReadError::Invalid(otherwise)) }
}

pub(super) fn process(process: &Process) -> Result<(), ReadError> {
    let claimed = process.size.map_or(u64::from(process.rank) + 1, u64::from);
    if claimed > MAX_RANKS.into() {
        return Err(ReadError::TooMany { what: "ranks", claimed, limit: MAX_RANKS as usize });
    }
    require(u64::from(process.rank) < claimed, "its rank is outside its job")
}

/// The depths of the call paths of a tree that is being read.
#[derive(Default)]
pub(super) struct Depths(Vec<usize>);

impl Depths {
    /// Checks that the next path stands after its parent, and is not too deep.
    pub(super) fn add(&mut self, parent: Option<PathId>) -> Result<(), ReadError> {
        let above = parent.map_or(Some(&0), |parent| self.0.get(parent.index()));
        let depth = above.ok_or(ReadError::Invalid("a call path stands before its parent"))? + 1;
        let limit = Tree::<()>::MAX_DEPTH;
        if depth > limit {
            return Err(ReadError::TooMany {
                what: "levels of calls",
                claimed: depth as u64,
                limit,
            });
        }
        self.0.push(depth);
        Ok(())
    }
}

fn known(mut used: impl Iterator<Item = StateId>, states: usize) -> Result<(), ReadError> {
    require(
        used.all(|state| state.index() < states),
        "a call path has a state that is not described",
    )
}

fn metrics(table: &MetricTable, mut used: impl Iterator<Item = MetricId>) -> Result<(), ReadError> {
    let mut names = HashSet::new();
    require(
        table.iter().all(|(_, metric)| names.insert(&metric.name)),
        "two metrics have one name",
    )?;
    require(used.all(|metric| table.has(metric)), "an amount has a metric that is not described")
}

fn located(
    mut used: impl Iterator<Item = LocationId>,
    locations: &Locations,
) -> Result<(), ReadError> {
    require(used.all(|id| locations.has(id)), "a place in the code is not described")
}

fn sites(stats: &Stats) -> impl Iterator<Item = LocationId> {
    stats.by_site.as_slice().iter().map(|calls| calls.site)
}

fn stacks(stacks: &Stacks, states: usize) -> Result<(), ReadError> {
    known(stacks.owners().flat_map(|(owner, _)| owner.states()).copied(), states)?;
    require(
        stacks.iter().all(|(_, frames, _)| (1..=Stacks::MAX_FRAMES).contains(&frames.len())),
        "a stack has no frames, or too many",
    )?;
    located(stacks.iter().flat_map(|(_, frames, _)| frames).copied(), &stacks.locations)
}

fn series(series: &Series, states: usize, table: &MetricTable) -> Result<(), ReadError> {
    series.check_lengths()?;
    let paths = series.paths.nodes();
    let of_ranks = series.busiest.iter().flat_map(|rank| &rank.states).map(|&(state, _)| state);
    known(paths.iter().map(|node| node.state).chain(of_ranks), states)?;
    metrics(table, paths.iter().flat_map(|node| node.value.counters.keys().copied()))
}

pub(super) fn profile(profile: &Profile) -> Result<(), ReadError> {
    let of_threads = profile.threads.iter().flat_map(|thread| {
        thread.tree.nodes().iter().map(|node| &node.value.counters).chain([&thread.counters])
    });
    let amounts = of_threads.chain(profile.state_counters.values()).chain([&profile.counters]);
    metrics(
        &profile.metrics,
        amounts.flat_map(|amounts| amounts.iter().map(|(metric, _)| metric)),
    )?;
    known(profile.state_counters.keys().copied(), profile.states.len())?;
    for thread in &profile.threads {
        let paths = thread.tree.nodes().iter().map(|node| node.state);
        let open = thread.open.iter().map(|open| (open.state, open.site));
        let calls = open.chain(thread.latest.map(|call| (call.state, call.site)));
        known(paths.chain(calls.clone().map(|(state, _)| state)), profile.states.len())?;
        let of_paths = thread.tree.nodes().iter().flat_map(|node| sites(&node.value));
        located(of_paths.chain(calls.filter_map(|(_, site)| site)), &profile.call_sites)?;
    }
    known(profile.crew.phases.keys().flatten().copied(), profile.states.len())?;
    stacks(&profile.stacks, profile.states.len())?;
    series(&profile.series, profile.states.len(), &profile.metrics)?;
    require(
        profile.peers.keys().all(|&peer| peer < MAX_RANKS),
        "a message went to a rank beyond the limit",
    )
}

pub(super) fn summary(summary: &Summary) -> Result<(), ReadError> {
    let states = summary.states.as_slice().len();
    require(
        summary.spreads.len() == states && summary.balance.states.len() == states,
        "its states are not distinct",
    )?;
    let all = || summary.tree.nodes().iter().map(|node| &node.value).chain(&summary.spreads);
    let amounts =
        all().flat_map(|merged| merged.stats.counters.iter()).chain(summary.counters.iter());
    let work = all().flat_map(|merged| merged.work.keys().copied());
    metrics(&summary.metrics, amounts.map(|(metric, _)| metric).chain(work))?;
    located(all().flat_map(|merged| sites(&merged.stats)), &summary.call_sites)?;
    stacks(&summary.stacks, states)?;
    series(&summary.series, states, &summary.metrics)?;
    let of_groups = summary.account.groups.keys().map(|code| &code.state);
    known(summary.account.states.keys().chain(of_groups).flatten().copied(), states)?;
    known(summary.functions.all.keys().filter_map(|&(state, _)| state.map(StateId)), states)?;
    known(summary.tree.nodes().iter().map(|node| node.state), states)
}
