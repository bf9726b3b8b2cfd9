//! The figures so far, for the program itself.

use std::fmt;
use std::ops::Sub;
use std::sync::OnceLock;
use std::time::Duration;

use timed_state_core::ON;
use timed_state_core::boundary::compute;
use timed_state_profile::{Profile, StateInfo, Summary};
use timed_state_report::{Format, View, ViewOptions};

use crate::heap::Internal;
use crate::tick_profile::TickProfile;
use crate::totals::Totals;

/// A profile of this process. Subtracting an earlier one leaves what happened in between. It prints
/// as the tree report.
#[derive(Clone)]
pub struct Snapshot {
    ticks: Internal<TickProfile>,
    summary: Internal<OnceLock<Summary>>,
}

impl Snapshot {
    /// `None` is a profile of nothing.
    pub(crate) fn of(ticks: Option<TickProfile>) -> Self {
        Self {
            ticks: Internal::new(|| ticks.unwrap_or_default()),
            summary: Internal::new(OnceLock::new),
        }
    }

    pub(crate) fn ticks(&self) -> TickProfile {
        self.ticks.with(TickProfile::clone)
    }

    /// Lets `work` change the figures.
    pub(crate) fn amend(&mut self, work: impl FnOnce(&mut TickProfile)) {
        self.ticks.change(work);
        self.summary = Internal::new(OnceLock::new);
    }

    /// The profile in nanoseconds.
    pub(crate) fn profile(&self) -> Profile {
        self.ticks.with(|ticks| ticks.clone().into_ns())
    }

    fn with_summary<'a, R>(&'a self, work: impl FnOnce(&'a Summary) -> R) -> R {
        self.summary.with(|summary| work(summary.get_or_init(|| Summary::of(&self.profile()))))
    }

    pub(crate) fn totals(&self, wanted: impl Fn(&StateInfo) -> bool) -> Totals {
        self.ticks.with(|ticks| Totals::new(ticks.sum(wanted), ticks.metrics()))
    }

    /// The figures of the states called `name`, in any group. `None` if there is no such state.
    /// With the feature `off`, every name has figures of zero.
    #[must_use]
    pub fn find(&self, name: &str) -> Option<Totals> {
        let named = |state: &StateInfo| state.name == name;
        (!ON || self.ticks.with(TickProfile::states).iter().any(named)).then(|| self.totals(named))
    }

    /// Every state, entered or not, with its figures.
    pub fn states(&self) -> impl Iterator<Item = (&StateInfo, Totals)> {
        self.with_summary(|summary| {
            let states = summary.states.as_slice().iter().zip(summary.by_state());
            states.map(|(state, merged)| (state, Totals::new(merged.stats, &summary.metrics)))
        })
    }

    /// Every call path, outermost state first, with its figures over all threads.
    pub fn paths(&self) -> impl Iterator<Item = (Vec<&StateInfo>, Totals)> {
        let summary = self.with_summary(|summary| summary);
        (0..).map(timed_state_profile::PathId).zip(summary.tree.nodes()).map(|(path, node)| {
            compute(|| {
                let states =
                    summary.tree.states_to(path).into_iter().map(|state| &summary.states[state]);
                (states.collect(), Totals::new(node.value.stats.clone(), &summary.metrics))
            })
        })
    }

    /// The wall time covered.
    #[must_use]
    pub fn wall_time(&self) -> Duration {
        self.ticks.with(TickProfile::wall_time)
    }

    /// What [`set_metadata`](crate::set_metadata) attached under `key`.
    #[must_use]
    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.ticks.with(|ticks| ticks.metadata(key))
    }

    /// The report, without colour.
    #[must_use]
    pub fn report(&self, format: Format) -> String {
        self.render(format, ViewOptions::default())
    }

    pub(crate) fn render(&self, format: Format, mut options: ViewOptions) -> String {
        if !ON && format != Format::Json {
            return "timed-state: nothing was recorded, because the feature `off` is on\n"
                .to_owned();
        }

        options.quiet_about_ranks = true;
        self.with_summary(|summary| View::new(summary, &options).render(format))
    }
}

impl Sub<&Snapshot> for Snapshot {
    type Output = Snapshot;

    fn sub(mut self, earlier: &Snapshot) -> Snapshot {
        earlier.ticks.with(|earlier| self.ticks.change(|ticks| ticks.subtract(earlier)));
        Self { summary: Internal::new(OnceLock::new), ..self }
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
