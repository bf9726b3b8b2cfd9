//! How a run went over time: the figures of each call path, in at most 128 bins.

mod grid;
mod track;
mod workload;

use std::ops::Range;

pub use self::grid::{Axis, Grid};
pub use self::track::{Figure, Track};
pub use self::workload::Workload;
use crate::{MetricId, SortedMap, StateId, Tree};

/// The tracks of a call path or of a state, summed over threads and ranks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tracks {
    /// The calls that began.
    pub calls: Track,
    /// The self time. A call that spans several bins has some in each.
    pub self_ns: Track,
    /// The time that other threads worked for its calls, as in [`Stats::helper_ns`](crate::Stats::helper_ns).
    pub helper_ns: Track,
    /// The amount of each metric.
    pub counters: SortedMap<MetricId, Track<u128>>,
}

impl Tracks {
    /// The thread time that was spent here and in no state below.
    #[must_use]
    pub fn own_ns(&self) -> Track {
        let mut own = self.self_ns.clone();
        own.add(&self.helper_ns);
        own
    }

    /// Adds `other`, whose bins have the `places` here, and whose metrics have the ids that `metric` gives.
    fn add_at(&mut self, other: &Self, places: &[usize], metric: impl Fn(MetricId) -> MetricId) {
        self.calls.add_at(&other.calls, places);
        self.self_ns.add_at(&other.self_ns, places);
        self.helper_ns.add_at(&other.helper_ns, places);
        for (&id, track) in &other.counters {
            self.counters.entry(metric(id)).or_default().add_at(track, places);
        }
    }
}

/// The time series of one rank, or the sum of several. Each track of a path adds up to the path's total.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    /// Its bins. There are none if the run has no series.
    pub grid: Grid,
    /// How many ranks are summed.
    pub ranks: u32,
    /// The first position that all of them cover.
    pub common_start: u64,
    /// The position after the last that all of them cover.
    pub common_end: u64,
    /// The wall time before the first bin, if the series is of a part of a run.
    pub earlier_ns: u64,
    /// The steps that ended.
    pub steps: Track,
    /// The most steps that ended on any one rank.
    pub most_steps: u64,
    /// How often states were turned on or off: by a pause, a filter or a strict budget.
    pub switches: Track,
    /// The wall time.
    pub wall_ns: Track,
    /// The part of it between `MPI_Init` and `MPI_Finalize` in which recording was not paused.
    pub parallel_ns: Track,
    /// The thread time in no state.
    pub untimed_ns: Track,
    /// The thread time that recording took.
    pub overhead_ns: Track,
    /// The call paths, with all threads summed.
    pub paths: Tree<Tracks>,
    /// The wall time since the latest step ended.
    pub since_step_ns: u64,
    /// In a summary, the ranks that had the most work towards the end, the busiest first.
    pub busiest: Vec<Workload>,
}

impl Series {
    /// The most bytes that a series adds to a file.
    pub const MAX_BYTES: usize = 96_000;

    /// Whether the run has no series.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.grid.is_empty()
    }

    /// The bins that can be compared with each other. Every rank covers them whole, and they are neither
    /// the first, which holds the set-up, nor the last, which holds what came after the last step.
    #[must_use]
    pub fn inner_bins(&self) -> Range<usize> {
        let last = self.grid.bin_of(self.common_end.saturating_sub(1)).min(self.grid.len());
        self.grid.bin_of(self.common_start).saturating_add(1).min(last)..last
    }

    /// The inner bins between two switches that have calls for longest. Time moves from one state to another
    /// at a switch, so bins on its two sides cannot be compared.
    #[must_use]
    pub fn unswitched_bins(&self) -> Range<usize> {
        let (inner, mut calls) = (Vec::from_iter(self.inner_bins()), Track::default());
        self.paths.nodes().iter().for_each(|node| calls.add(&node.value.calls));
        let stretches = inner.split(|&bin| self.switches.get(bin) > 0);
        let longest = stretches.max_by_key(|bins| {
            (bins.iter().filter(|&&bin| calls.get(bin) > 0).count(), bins.len())
        });
        longest.and_then(|bins| Some(*bins.first()?..bins.last()? + 1)).unwrap_or_default()
    }

    /// When `bin` began on the mean rank, counted from the start of recording.
    #[must_use]
    pub fn start_ns(&self, bin: usize) -> u64 {
        self.wall_ns.sum_of(0..bin).saturating_add(self.earlier_ns) / u64::from(self.ranks.max(1))
    }

    /// The thread time in each bin, in states or not.
    #[must_use]
    pub fn thread_ns(&self) -> Track {
        let mut all = self.untimed_ns.clone();
        all.add(&self.overhead_ns);
        for node in self.paths.nodes() {
            all.add(&node.value.self_ns);
            all.add(&node.value.helper_ns);
        }
        all
    }

    /// The tracks of each state, summed over its call paths.
    #[must_use]
    pub fn by_state(&self) -> SortedMap<StateId, Tracks> {
        let (mut states, places) = (SortedMap::<_, Tracks>::new(), self.grid.places_in(self.grid));
        for node in self.paths.nodes() {
            states.entry(node.state).or_default().add_at(&node.value, &places, |metric| metric);
        }
        states
    }

    /// The same figures in `grid`, in which its own bins must nest.
    #[must_use]
    pub fn in_grid(&self, grid: Grid) -> Self {
        let mut moved = Self { grid, ..Self::default() };
        moved.add(self, |state| state, |metric| metric);
        moved
    }

    /// Merges bins until the series takes at most [`Self::MAX_BYTES`] in a file.
    pub fn limit_size(&mut self) {
        while self.grid.len() > 3 && self.stored_bytes() > Self::MAX_BYTES {
            *self = self.in_grid(self.grid.widened());
        }
    }

    /// Adds other ranks, whose states and metrics have the ids here that `state` and `metric` give. If only
    /// some ranks count steps, the sum is of those alone.
    pub(crate) fn merge(
        &mut self,
        other: &Self,
        state: impl Fn(StateId) -> StateId,
        metric: impl Fn(MetricId) -> MetricId,
    ) {
        if other.is_empty() || other.grid.axis < self.grid.axis {
            return;
        }
        if self.is_empty() || self.grid.axis < other.grid.axis {
            *self = Self { grid: other.grid, ..Self::default() };
        }
        let grid = self.grid.covering(other.grid);
        if (grid.shift, grid.bin_of(self.grid.start)) != (self.grid.shift, 0) {
            *self = self.in_grid(grid);
        }
        self.grid = grid;
        self.add(other, state, metric);
    }

    /// Adds ranks whose bins nest in those here.
    fn add(
        &mut self,
        other: &Self,
        state: impl Fn(StateId) -> StateId,
        metric: impl Fn(MetricId) -> MetricId,
    ) {
        let places = other.grid.places_in(self.grid);
        let common_end = if self.ranks == 0 { u64::MAX } else { self.common_end };
        self.common_start = self.common_start.max(other.common_start);
        self.common_end = common_end.min(other.common_end);
        self.ranks = self.ranks.saturating_add(other.ranks);
        self.since_step_ns = self.since_step_ns.max(other.since_step_ns);
        self.earlier_ns = self.earlier_ns.saturating_add(other.earlier_ns);
        self.most_steps = self.most_steps.max(other.most_steps);
        self.steps.add_at(&other.steps, &places);
        self.switches.add_at(&other.switches, &places);
        self.wall_ns.add_at(&other.wall_ns, &places);
        self.parallel_ns.add_at(&other.parallel_ns, &places);
        self.untimed_ns.add_at(&other.untimed_ns, &places);
        self.overhead_ns.add_at(&other.overhead_ns, &places);
        let paths = self.paths.graft(&other.paths, &state);
        for (path, node) in paths.into_iter().zip(other.paths.nodes()) {
            self.paths[path].add_at(&node.value, &places, &metric);
        }
        self.keep_busiest(other.busiest.iter().map(|rank| rank.moved_to(&places, &state)));
    }
}
