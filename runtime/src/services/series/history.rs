//! The marks that are kept, and how far apart they are.

use std::sync::Arc;

use timed_state_core::clock::{Reading, Ticks};
use timed_state_profile::{Axis, Grid};

use super::draft::Draft;
use super::tally::{Rows, Tally};

/// Bins of wall time are 8.4 ms wide at first.
const FIRST_SHIFT_OF_TIME: u32 = 23;
/// The most sums in all marks together, which take 24 to 32 bytes each.
const MAX_SUMS: usize = 1 << 18;
/// A mark reads every call path of every thread, at some 25 ns each. Marks may read `FREE_READS` paths, and one more
/// for each `NS_PER_READ` of the run, which is 0.5% of its time. Counting reads, unlike timing them, gives a
/// small program the same bins in every run.
const FREE_READS: u64 = 400_000;
const NS_PER_READ: u64 = 5000;

/// The running sums of the process at one moment.
pub(super) struct Mark {
    pub(super) steps: u64,
    /// By the monotonic clock, from the process's start on.
    pub(super) unix_ns: u64,
    pub(super) wall: Ticks,
    pub(super) parallel: Ticks,
    pub(super) switches: u64,
    pub(super) tally: Tally,
}

impl Mark {
    pub(super) fn position(&self, axis: Axis) -> u64 {
        match axis {
            Axis::Time => self.unix_ns,
            Axis::Steps => self.steps,
        }
    }
}

pub(super) struct History {
    /// It reaches to the latest mark.
    pub(super) grid: Grid,
    started_unix_ns: u64,
    rows: Rows,
    /// The first mark that was taken in each bin, which is where that bin begins. The first bin needs none.
    marks: Vec<Arc<Mark>>,
    reads: u64,
}

impl History {
    pub(super) fn new(axis: Axis) -> Self {
        let started_unix_ns = super::with_shared(|shared| shared.run.process.started_unix_ns);
        let (shift, start) = match axis {
            Axis::Time => (FIRST_SHIFT_OF_TIME, started_unix_ns),
            Axis::Steps => (0, 0),
        };
        let grid = Grid { axis, shift, start, end: start };
        Self { grid, started_unix_ns, rows: Rows::default(), marks: Vec::new(), reads: 0 }
    }

    /// Goes by steps from now on. What was marked by the clock so far is all part of step 0.
    pub(super) fn count_steps(&mut self) {
        if self.grid.axis != Axis::Steps {
            // The threads know their paths by these rows.
            *self = Self { rows: std::mem::take(&mut self.rows), ..Self::new(Axis::Steps) };
        }
    }

    /// Takes a mark, and returns the position at which the next is due.
    pub(super) fn mark(&mut self) -> u64 {
        let mark = Mark::take(&mut self.rows);
        let (position, shift) = (mark.position(self.grid.axis), self.grid.shift);
        self.reads += mark.tally.paths_read as u64;
        let allowed = FREE_READS + mark.unix_ns.saturating_sub(self.started_unix_ns) / NS_PER_READ;
        let bins = (MAX_SUMS / mark.tally.len().max(1)).clamp(3, Grid::MAX_BINS);
        self.grid = Grid { end: position.saturating_add(1), ..self.grid }.limited_to(bins);
        if self.reads > allowed && self.marks.len() > 1 {
            self.grid = self.grid.widened();
        }
        let bin_of = |mark: &Mark| self.grid.bin_of(mark.position(self.grid.axis));
        if self.grid.shift != shift {
            self.marks.retain(|mark| bin_of(mark) > 0);
            self.marks.dedup_by_key(|mark| bin_of(mark));
        }
        if bin_of(&mark) > self.marks.last().map_or(0, |last| bin_of(last)) {
            self.marks.push(Arc::new(mark));
        }
        self.next_edge()
    }

    /// The position at which the next mark is due.
    pub(super) fn next_edge(&self) -> u64 {
        self.grid.next_edge(self.grid.end.saturating_sub(1).max(self.grid.start))
    }

    /// The marks so far, and the present. The latest step ended at `step_ended`.
    pub(super) fn draft(&mut self, step_ended: Reading) -> Draft {
        let now = Mark::take(&mut self.rows);
        let end = now.position(self.grid.axis).max(self.grid.start).saturating_add(1);
        let grid = Grid { end, ..self.grid }.limited_to(Grid::MAX_BINS);
        Draft::new(grid, self.rows.clone(), self.marks.clone(), now, step_ended)
    }
}
