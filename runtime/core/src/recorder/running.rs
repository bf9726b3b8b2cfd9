//! A live thread's running sums, for services that look at them often. They are much quicker to read than its figures.

use timed_state_profile::Amounts;

use super::ledger::Ledger;
use super::paths::Step;
use super::stack::Stack;
use crate::clock::{Reading, Ticks};
use crate::times::PathIndex;

/// A thread whose ledger is locked.
pub struct LiveThread<'a> {
    pub(super) ledger: &'a mut Ledger,
    pub(super) stack: &'a Stack,
    pub(super) started: Reading,
}

/// The counts of one call path so far.
pub struct PathCounts<'a> {
    pub parent: PathIndex,
    pub step: Step,
    pub calls: u64,
    /// How often it was entered, whether by a call or by a later part of one, and whether timed or not.
    pub entries: u64,
    /// Those of the entries that were polls.
    pub polls: u64,
    /// Those of the calls that were counted in the slot's tallies. They are no entries.
    pub tallied: u64,
    /// Its longest timed call.
    pub longest: Ticks,
    pub amounts: Option<&'a Amounts>,
}

/// A thread's times so far. The estimates for counted-only calls are added, and not fitted.
pub struct RunningTimes {
    /// Each path's self time. The root's is the time in no state.
    pub own: Vec<Ticks>,
    /// What recording has taken and no path shows.
    pub overhead: Ticks,
}

/// What a look at a thread's open calls has found.
pub struct Look {
    /// The paths that have had one counted-only call open since the previous look.
    pub long_calls: Vec<PathIndex>,
    /// Each path's total and its self time, with the estimates for the counted-only calls.
    pub totals: Vec<Ticks>,
    pub own: Vec<Ticks>,
    /// All that recording has taken.
    pub overhead: Ticks,
}

impl LiveThread<'_> {
    /// Brings the counts up to the present, and returns the times.
    pub fn times(&mut self) -> RunningTimes {
        self.ledger.read_gauges(self.stack);
        let view = self.ledger.settle(self.stack);
        let (ledger, span) =
            (self.ledger.ledger_view(&view), (view.now - self.started).max(Ticks::ZERO));
        let own = ledger.unfitted(span).iter().map(|times| times.own).collect();
        RunningTimes { own, overhead: ledger.overhead(span) }
    }

    /// Brings the counts up to the present, and times the counted-only calls that are long.
    pub fn look(&mut self) -> Look {
        let (view, long_calls) = self.ledger.catch_up(self.stack);
        let times = self.ledger.ledger_view(&view).unfitted(view.now - self.started);
        let (totals, own) = times.iter().map(|times| (times.total, times.own)).unzip();
        Look { long_calls, totals, own, overhead: view.overhead }
    }

    /// The number of its paths, with the root. Paths are only ever added, and a parent comes before its children.
    pub fn paths(&self) -> usize {
        self.ledger.paths.len()
    }

    /// The counts as of the latest [`times`](Self::times) or [`look`](Self::look).
    #[inline]
    pub fn counts(&self, path: PathIndex) -> PathCounts<'_> {
        let (paths, figures) = (&self.ledger.paths, &self.ledger.figures[path]);
        PathCounts {
            parent: paths.parent(path),
            step: paths.step(path),
            calls: figures.calls,
            entries: figures.timings + figures.counted_only,
            polls: figures.polls,
            tallied: figures.calls_only.at_run_time,
            longest: self.ledger.figures.durations[path.index()].longest(),
            amounts: figures.extra.as_ref().map(|extra| &extra.counters),
        }
    }
}
