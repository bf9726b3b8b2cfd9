//! The profile of a part of a run, made from its series.

use std::ops::Range;

use crate::histogram::scale;
use crate::{
    Amounts, BySize, CallsOnly, Estimate, MpiKind, Profile, SizeClass, SizedCalls, StateId, Stats,
    Thread, Tree,
};
use crate::{Figure, Grid, Series, Track, Tracks};

impl Profile {
    /// What happened in the bins that begin at `positions`.
    ///
    /// Calls, self times and metrics are those of the series, and a path's total is the sum of the self times below
    /// it. All threads are summed in one. Histograms, call sites, samples and all else that is known only for the
    /// whole run are left out.
    #[must_use]
    pub fn part(&self, positions: Range<u64>) -> Self {
        let series = &self.series;
        let before = |position| series.grid.bins().filter(|bin| bin.start < position).count();
        let bins = before(positions.start)..before(positions.end);
        let sum = |track: &Track| track.sum_of(bins.clone());

        let mut whole = Tree::<Stats>::default();
        self.threads.iter().for_each(|thread| whole.merge(&thread.tree));
        let of_whole = whole.graft(&series.paths, |state| state);
        let is_poll =
            |state: StateId| MpiKind::of(&self.states[state.index()]) == Some(MpiKind::Poll);
        let totals = series.paths.inclusive(|node| sum(&node.value.own_ns()));
        let mut tree = Tree::<Stats>::default();
        let places = tree.graft(&series.paths, |state| state);
        for (at, node) in series.paths.nodes().iter().enumerate() {
            let whole = &mut whole[of_whole[at]];
            // A poll that has no size has completed nothing, and must stay apart from those that have.
            if !is_poll(node.state) {
                give_all_calls_a_size(whole);
            }
            tree[places[at]] = stats(&node.value, bins.clone(), totals[at], whole);
        }
        tree.prune(|stats| !stats.is_empty());

        let (span_ns, overhead_ns) = (sum(&series.thread_ns()), sum(&series.overhead_ns));
        let mut part = Self {
            process: self.process.clone(),
            clock: self.clock.clone(),
            ending: self.ending,
            taken_unix_ns: self.taken_unix_ns,
            wall_ns: sum(&series.wall_ns),
            parallel_ns: sum(&series.parallel_ns),
            metrics: self.metrics.clone(),
            states: self.states.clone(),
            metadata: self.metadata.clone(),
            threads: vec![Thread { span_ns, overhead_ns, tree, ..Thread::default() }],
            series: series.part(bins),
            ..Self::default()
        };
        part.fill_in_counters();
        part
    }
}

/// Puts the calls that moved nothing among the smallest, where their shortest is kept without a histogram.
fn give_all_calls_a_size(stats: &mut Stats) {
    let mut rest = SizedCalls {
        class: SizeClass::of(0),
        calls: stats.calls,
        total_ns: stats.total_ns,
        min_ns: stats.durations.min(),
    };
    for sized in stats.by_size.as_slice() {
        (rest.calls, rest.total_ns) =
            (rest.calls.minus(sized.calls), rest.total_ns.minus(sized.total_ns));
    }
    if rest.calls > 0 {
        stats.by_size.add(rest);
    }
}

/// A path's figures in `bins`. What the series does not hold is taken from those of the `whole` run.
fn stats(tracks: &Tracks, bins: Range<usize>, total_ns: u64, whole: &Stats) -> Stats {
    let (calls, self_ns) =
        (tracks.calls.sum_of(bins.clone()), tracks.own_ns().sum_of(bins.clone()));
    let of_calls = calls as f64 / whole.calls.max(1) as f64;
    let of_time = self_ns as f64 / whole.own_ns().max(1) as f64;
    // The estimate of waiting needs the shortest call of each size, which is as true of a part as of the whole.
    let sized = |all: &SizedCalls| SizedCalls {
        calls: (all.calls as f64 * of_calls).ceil() as u64,
        total_ns: scale(all.total_ns, of_time),
        ..*all
    };
    // The errors of the bins are independent, so a part has its share of the variance.
    let variance = |all: u128| (all as f64 * of_time).ceil() as u128;
    let amounts = tracks.counters.iter().map(|(&id, track)| (id, track.sum_of(bins.clone())));
    Stats {
        calls,
        total_ns,
        self_ns,
        overhead_ns: scale(whole.overhead_ns, of_calls),
        calls_only: CallsOnly {
            calls: scale(whole.calls_only.calls, of_calls).min(calls),
            at_run_time: scale(whole.calls_only.at_run_time, of_calls).min(calls),
            ..whole.calls_only
        },
        stopped: whole.stopped,
        by_size: BySize(whole.by_size.as_slice().iter().map(sized).collect()),
        counters: Amounts::from_iter(amounts),
        counters_in_caller: whole.counters_in_caller,
        estimate: Estimate {
            counted_only_calls: scale(whole.estimate.counted_only_calls, of_calls),
            total_variance: variance(whole.estimate.total_variance),
            self_variance: variance(whole.estimate.self_variance),
        },
        ..Stats::default()
    }
}

impl Series {
    /// The series of some of a rank's bins. Its times still count from the start of the whole run.
    fn part(&self, bins: Range<usize>) -> Self {
        fn cut<T: Figure>(track: &Track<T>, bins: &Range<usize>) -> Track<T> {
            bins.clone().map(|bin| track.get(bin)).collect()
        }
        let edge = |bin| self.grid.bins().nth(bin).map_or(self.grid.end, |bin| bin.start);
        let grid = Grid { start: edge(bins.start), end: edge(bins.end), ..self.grid };
        let mut paths = self.paths.clone();
        for tracks in paths.values_mut() {
            for track in [&mut tracks.calls, &mut tracks.self_ns, &mut tracks.helper_ns] {
                *track = cut(track, &bins);
            }
            tracks.counters.values_mut().for_each(|track| *track = cut(track, &bins));
        }
        Self {
            grid,
            ranks: self.ranks,
            common_start: grid.start,
            common_end: grid.end,
            earlier_ns: self.wall_ns.sum_of(0..bins.start),
            steps: cut(&self.steps, &bins),
            most_steps: self.steps.sum_of(bins.clone()),
            switches: cut(&self.switches, &bins),
            wall_ns: cut(&self.wall_ns, &bins),
            parallel_ns: cut(&self.parallel_ns, &bins),
            untimed_ns: cut(&self.untimed_ns, &bins),
            overhead_ns: cut(&self.overhead_ns, &bins),
            paths,
            ..Self::default()
        }
    }
}
