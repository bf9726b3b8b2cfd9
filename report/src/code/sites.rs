//! The places from which an MPI function was called.

use std::borrow::Cow;
use std::cmp::Reverse;

use timed_state_profile::{Arrange, Location, StateId, StateInfo, Stats};

use crate::View;

/// The calls of an MPI function from one place.
#[derive(Clone, Copy, Debug)]
pub struct CallSite<'a> {
    /// The place.
    pub location: &'a Location,
    /// How many calls it made.
    pub calls: u64,
    /// Their time.
    pub total_ns: u64,
}

impl<'a> View<'a> {
    /// The places that made the calls of `stats`, the one with the most time first.
    #[must_use]
    pub fn call_sites(&self, stats: &Stats) -> Vec<CallSite<'a>> {
        let mut sites = Vec::from_iter(stats.by_site.as_slice().iter().map(|own| CallSite {
            location: &self.summary.call_sites[own.site],
            calls: own.calls,
            total_ns: own.total_ns,
        }));
        sites.arrange_by_key(|site| (Reverse(site.total_ns), site.location));
        sites
    }

    /// A state's description. The source of an MPI function is the line whose calls of it took longest.
    #[must_use]
    pub fn info(&self, state: StateId) -> Cow<'a, StateInfo> {
        let mut info = Cow::Borrowed(&self.summary.states[state]);
        let sites = self.call_sites(&self.states[state.index()].stats);
        if let Some(site) = sites.iter().find(|site| site.location.line > 0) {
            let own = info.to_mut();
            own.file = site.location.file.to_string();
            (own.line, own.end_line) = (site.location.line, site.location.line);
        }
        info
    }
}
