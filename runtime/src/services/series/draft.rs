//! From marks to bins that add up exactly to a profile's totals.
//!
//! A mark's times are in ticks, and those of sampled states have not been fitted to their callers'.
//! So each path's times are scaled by one factor: its total in the profile, divided by its present
//! running sum. Counts need no factor.

use std::sync::Arc;

use timed_state_core::clock::{self, Reading, Ticks};
use timed_state_profile::{
    Amounts, Axis, Figure, Grid, Node, PathId, Profile, Series, Thread, Track, Tracks, scale,
};

use super::history::Mark;
use super::tally::{RowId, RowSums, Rows};
use crate::shared::service::Contribution;

/// The profile's totals for one row, in nanoseconds.
#[derive(Clone, Default)]
struct Totals {
    calls: u64,
    self_ns: u64,
    helper_ns: u64,
    counters: Amounts,
}

/// A series that waits for the totals of its profile.
pub(super) struct Draft {
    grid: Grid,
    rows: Rows,
    marks: Vec<Arc<Mark>>,
    now: Mark,
    since_step: Ticks,
    /// By row.
    totals: Vec<Totals>,
    untimed_ns: u64,
    overhead_ns: u64,
}

impl Draft {
    pub(super) fn new(
        grid: Grid,
        rows: Rows,
        marks: Vec<Arc<Mark>>,
        now: Mark,
        step_ended: Reading,
    ) -> Self {
        let has_stepped = grid.axis == Axis::Steps && step_ended != Reading(0);
        let since_step = if has_stepped { clock::now() - step_ended } else { Ticks::ZERO };
        Self {
            grid,
            rows,
            marks,
            now,
            since_step,
            totals: Vec::new(),
            untimed_ns: 0,
            overhead_ns: 0,
        }
    }
}

impl Contribution for Draft {
    fn add_thread(&mut self, thread: &Thread, ns_per_tick: f64) {
        let ns = |ticks| scale(ticks, ns_per_tick);
        let mut untimed_ns = ns(thread.span_ns).minus(ns(thread.overhead_ns));
        for (row, node) in self.rows.of(thread).into_iter().zip(thread.tree.nodes()) {
            self.totals.resize_with(self.totals.len().max(row.index() + 1), Totals::default);
            let (totals, stats) = (&mut self.totals[row.index()], &node.value);
            let (self_ns, helper_ns) = (ns(stats.self_ns), ns(stats.helper_ns));
            totals.calls = totals.calls.plus(stats.calls);
            totals.self_ns = totals.self_ns.plus(self_ns);
            totals.helper_ns = totals.helper_ns.plus(helper_ns);
            totals.counters.extend(stats.counters.iter());
            untimed_ns = untimed_ns.minus(self_ns).minus(helper_ns);
        }
        self.untimed_ns = self.untimed_ns.plus(untimed_ns);
        self.overhead_ns = self.overhead_ns.plus(ns(thread.overhead_ns));
    }

    fn finish(&mut self, profile: &mut Profile, ns_per_tick: f64) {
        let (bins, ns) = (Bins::of(self), |ticks| scale(ticks, ns_per_tick));
        let mut series = Series {
            grid: self.grid,
            ranks: 1,
            common_start: self.grid.start,
            common_end: self.grid.end,
            steps: bins.counts(|mark| mark.steps, self.now.steps),
            switches: bins.counts(|mark| mark.switches, self.now.switches),
            most_steps: self.now.steps,
            wall_ns: bins.times(|mark| mark.wall, ns(profile.wall_ns)),
            parallel_ns: bins.times(|mark| mark.parallel, ns(profile.parallel_ns)),
            untimed_ns: bins.times(|mark| mark.tally.untimed, self.untimed_ns),
            overhead_ns: bins.times(|mark| mark.tally.overhead, self.overhead_ns),
            since_step_ns: ns(self.since_step.or_zero()),
            ..Series::default()
        };
        for (id, row) in self.rows.iter() {
            let value = self.totals.get(id.index()).map(|totals| bins.tracks(id, totals));
            let parent = row.parent.map(|parent| PathId(parent.index() as u32));
            series.paths.push(Node { parent, state: row.state, value: value.unwrap_or_default() });
        }
        series.paths.prune(|tracks| *tracks != Tracks::default());
        series.limit_size();
        profile.series = series;
    }
}

struct Bins<'a> {
    /// The mark at which each bin but the last ends. If none was taken in a bin, the bin before it has its figures.
    ends: Vec<&'a Mark>,
    now: &'a Mark,
}

impl<'a> Bins<'a> {
    fn of(Draft { grid, marks, now, .. }: &'a Draft) -> Self {
        let end = |bin| {
            let at = marks.partition_point(|mark| grid.bin_of(mark.position(grid.axis)) < bin);
            marks.get(at).map_or(now, |mark| &**mark)
        };
        Self { ends: (1..grid.len()).map(end).collect(), now }
    }

    fn counts<T: Figure>(&self, read: impl Fn(&Mark) -> T, total: T) -> Track<T> {
        Track::of_running_sum(self.ends.iter().map(|mark| read(mark)), total)
    }

    fn times(&self, read: impl Fn(&Mark) -> Ticks, total_ns: u64) -> Track {
        if total_ns == 0 {
            return Track::default();
        }
        // If the estimates for its callees left a path no time at all, nothing tells when it had its total.
        let is_known = read(self.now) > Ticks::ZERO;
        let read = |mark: &Mark| if is_known { read(mark) } else { mark.wall }.as_f64();
        let factor = total_ns as f64 / read(self.now);
        self.counts(|mark| (read(mark) * factor).round() as u64, total_ns)
    }

    fn tracks(&self, row: RowId, totals: &Totals) -> Tracks {
        let amounts = |(id, total)| (id, self.counts(|mark| mark.tally.amount(row, id), total));
        // Help that no thread has recorded came while the caller waited.
        let is_recorded = self.now.tally.row(row).helper > Ticks::ZERO;
        let help = |sums: RowSums| if is_recorded { sums.helper } else { sums.own };
        Tracks {
            calls: self.counts(|mark| mark.tally.row(row).calls, totals.calls),
            self_ns: self.times(|mark| mark.tally.row(row).own, totals.self_ns),
            helper_ns: self.times(|mark| help(mark.tally.row(row)), totals.helper_ns),
            counters: totals.counters.iter().map(amounts).collect(),
        }
    }
}
