//! A path's calls by the place that made them. Each call site has nodes of its own, so these are only the sums of
//! those nodes, and no call does any work for them.

use timed_state_profile::{BySite, LocationId, SiteCalls, SortedMap};

use super::node::{Node, Timing};
use crate::clock::Ticks;
use crate::key::CallSite;

#[derive(Clone, Copy, Default)]
struct Sums {
    calls: u64,
    /// Those of the calls that were timed, and their time.
    timed: u64,
    time: Ticks,
}

#[derive(Clone, Default)]
pub(super) struct Sites(SortedMap<CallSite, Sums>);

/// A profile lists the call sites in the order of their numbers.
fn id(site: CallSite) -> LocationId {
    LocationId(site.0.into())
}

pub(super) fn id_of(node: &Node) -> Option<LocationId> {
    node.key.site().map(id)
}

impl Sites {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds more `calls` of `node`, and more `time`.
    pub(super) fn add(&mut self, node: &Node, calls: u64, time: Ticks) {
        if let Some(site) = node.key.site() {
            let sums = self.0.entry(site).or_default();
            sums.calls += calls;
            sums.timed += if node.timing == Timing::Counted { 0 } else { calls };
            sums.time += time;
        }
    }

    /// Gives each site its part of the path's `total`. Where every call was timed, that is its measured time.
    /// Otherwise the site's timed calls stand for its others.
    pub(super) fn share_out(&self, total: Ticks) -> BySite {
        let weight =
            |sums: &Sums| sums.time.or_zero() as f64 * sums.calls as f64 / sums.timed.max(1) as f64;
        let factor = total.or_zero() as f64 / self.0.values().map(weight).sum::<f64>().max(1.0);
        let part = |(&site, sums): (&CallSite, &Sums)| SiteCalls {
            site: id(site),
            calls: sums.calls,
            total_ns: (weight(sums) * factor).round() as u64,
        };
        self.0.iter().map(part).collect()
    }
}
