//! What a thread has done since the budget's last check.

use std::collections::HashMap;

use timed_state_profile::StateId;

use super::figures::Figures;
use super::log::PathIndex;
use super::paths::Paths;
use super::stack::StackView;
use crate::clock::Ticks;

/// One state's part of a [`Load`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Used {
    /// Calls that a sampling period applies to.
    pub(crate) calls: u64,
    /// Further timings, which no sampling can save: the polls of futures.
    pub(crate) polls: u64,
    /// Whether a counted-only call has been open since the last check.
    pub(crate) has_long_call: bool,
}

#[derive(Default)]
pub(crate) struct Load {
    pub(crate) states: HashMap<StateId, Used>,
    /// All that recording took.
    pub(crate) overhead: Ticks,
}

impl Load {
    pub(super) fn add(&mut self, other: Load) {
        self.overhead += other.overhead;
        for (state, used) in other.states {
            let sum = self.states.entry(state).or_default();
            (sum.calls, sum.polls) = (sum.calls + used.calls, sum.polls + used.polls);
        }
    }
}

/// The thread's running sums at the last check.
#[derive(Default)]
pub(super) struct LoadBaseline {
    /// By path.
    paths: Vec<Used>,
    overhead: Ticks,
}

impl LoadBaseline {
    /// `long` are the paths that have a long call.
    pub(super) fn take(
        &mut self,
        paths: &Paths,
        figures: &Figures,
        view: &StackView,
        long: &[PathIndex],
    ) -> Load {
        let overhead = view.overhead - std::mem::replace(&mut self.overhead, view.overhead);
        let mut load = Load { overhead, ..Load::default() };
        self.paths.resize(paths.len(), Used::default());
        for (path, state) in paths.iter().filter_map(|path| Some((path, paths.state(path)?))) {
            let (sums, polls) = (&figures[path], figures[path].polls);
            let now = Used {
                calls: sums.timings + sums.counted_only - polls,
                polls,
                has_long_call: false,
            };
            let before = std::mem::replace(&mut self.paths[path.index()], now);
            if now != before {
                let sum = load.states.entry(state).or_default();
                sum.calls += now.calls - before.calls;
                sum.polls += now.polls - before.polls;
            }
        }
        for state in long.iter().filter_map(|&path| paths.state(path)) {
            load.states.entry(state).or_default().has_long_call = true;
        }
        load
    }
}
