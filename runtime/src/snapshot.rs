//! The figures so far, for the program itself.

use std::fmt;
use std::ops::Sub;
use std::sync::OnceLock;
use std::time::Duration;

use timed_state_profile::{Ending, Profile, StateInfo, Summary};
use timed_state_report::{Format, View, ViewOptions};

use crate::heap::Ours;
use crate::recorder::ledger::Reader;
use crate::tick_profile::TickProfile;
use crate::{Totals, shared};

/// A profile of this process. Subtracting an earlier one leaves what happened in between. It prints
/// as the tree report.
#[derive(Clone)]
pub struct Snapshot {
    ticks: TickProfile,
    summary: OnceLock<Summary>,
}

impl Snapshot {
    pub(crate) fn take(ending: Ending) -> Self {
        let ticks = shared::with(|shared| shared.measure(ending, Reader::Program));
        Self { ticks: ticks.unwrap_or_default(), summary: OnceLock::new() }
    }

    /// The profile in nanoseconds.
    pub(crate) fn profile(&self) -> Profile {
        let _ours = Ours::begin();
        self.ticks.clone().into_ns()
    }

    fn summary(&self) -> &Summary {
        let _ours = Ours::begin();

        self.summary.get_or_init(|| Summary::of(&self.profile()))
    }

    pub(crate) fn totals(&self, wanted: impl Fn(&StateInfo) -> bool) -> Totals {
        let _ours = Ours::begin();
        Totals(self.ticks.sum(wanted))
    }

    /// The figures of the states called `name`, in any group. `None` if there is no such state.
    /// With the feature `off`, every name has figures of zero.
    #[must_use]
    pub fn find(&self, name: &str) -> Option<Totals> {
        let named = |state: &StateInfo| state.name == name;
        (!crate::ON || self.ticks.states().iter().any(named)).then(|| self.totals(named))
    }

    /// Every state, entered or not, with its figures.
    pub fn states(&self) -> impl Iterator<Item = (&StateInfo, Totals)> {
        let (summary, _ours) = (self.summary(), Ours::begin());
        summary
            .states
            .as_slice()
            .iter()
            .zip(summary.by_state())
            .map(|(state, merged)| (state, Totals(merged.stats)))
    }

    /// Every call path, outermost state first, with its figures over all threads.
    pub fn paths(&self) -> impl Iterator<Item = (Vec<&StateInfo>, Totals)> {
        let summary = self.summary();
        (0..).map(timed_state_profile::PathId).zip(summary.tree.nodes()).map(|(path, node)| {
            let _ours = Ours::begin();
            let states =
                summary.tree.states_to(path).into_iter().map(|state| &summary.states[state]);
            (states.collect(), Totals(node.value.stats.clone()))
        })
    }

    /// The wall time covered.
    #[must_use]
    pub fn wall_time(&self) -> Duration {
        self.ticks.wall_time()
    }

    /// What [`set_metadata`](crate::set_metadata) attached under `key`.
    #[must_use]
    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.ticks.metadata(key)
    }

    /// The report, without colour.
    #[must_use]
    pub fn report(&self, format: Format) -> String {
        self.render(format, ViewOptions::default())
    }

    pub(crate) fn render(&self, format: Format, mut options: ViewOptions) -> String {
        if !crate::ON && format != Format::Json {
            return "timed-state: nothing was recorded, because the feature `off` is on\n"
                .to_owned();
        }

        let _ours = Ours::begin();
        options.quiet_about_ranks = true;
        View::new(self.summary(), &options).render(format)
    }
}

impl Sub<&Snapshot> for Snapshot {
    type Output = Snapshot;

    fn sub(mut self, earlier: &Snapshot) -> Snapshot {
        let _ours = Ours::begin();
        self.ticks.subtract(&earlier.ticks);
        Self { summary: OnceLock::new(), ..self }
    }
}

impl Sub for Snapshot {
    type Output = Snapshot;

    fn sub(self, earlier: Snapshot) -> Snapshot {
        self - &earlier
    }
}

impl Sub for &Snapshot {
    type Output = Snapshot;

    fn sub(self, earlier: &Snapshot) -> Snapshot {
        let _ours = Ours::begin();
        self.clone() - earlier
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report(Format::Tree))
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("wall_time", &self.wall_time()).finish_non_exhaustive()
    }
}
