//! Whether the threads of a job had cores to run on.

use crate::account::Lanes;
use crate::{CoreSet, Profile, RankSet};

/// A rank is descheduled if its threads waited for a core for this share of their time, and
/// for at least this long. Start-up alone can take the first in a very short run.
const LEAST_SHARE: f64 = 0.1;
const LEAST_WAIT_NS: u64 = 50_000_000;
/// Only the first hosts are listed, so that a summary does not grow with the job.
const MAX_PLACEMENTS: usize = 16;

/// The threads of descheduled ranks that were allowed the same cores of one host.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// The host.
    pub host: String,
    /// The cores that they may run on.
    pub cores: CoreSet,
    /// Their ranks.
    pub ranks: RankSet,
    /// How many of the threads were at work. A caller that sleeps meanwhile is none of them.
    pub threads: u64,
    /// The summed time for which they ran, or were ready to.
    pub ready_ns: u64,
    /// The part of it in which they ran.
    pub cpu_ns: u64,
    /// The longest wall time of their ranks.
    pub wall_ns: u64,
}

impl Placement {
    /// Whether these threads kept each other from running. Otherwise something else had their cores.
    ///
    /// They did if they used most of what the cores can give, or if they asked for more than that.
    #[must_use]
    pub fn is_shared(&self) -> bool {
        let capacity = self.wall_ns as f64 * self.cores.len() as f64;
        self.threads > self.cores.len()
            && (self.ready_ns as f64 > capacity * (1.0 + LEAST_SHARE)
                || self.cpu_ns as f64 > capacity / 2.0)
    }

    fn key(&self) -> (&str, Vec<(u32, u32)>) {
        (
            &self.host,
            self.cores.ranges().iter().map(|range| (*range.start(), *range.end())).collect(),
        )
    }
}

/// The ranks that had to wait for cores, and why.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scheduling {
    /// Which ranks were descheduled.
    pub descheduled: RankSet,
    /// The summed time for which their threads ran, or were ready to.
    pub ready_ns: u64,
    /// The part of it in which they waited for a core.
    pub wait_ns: u64,
    /// Where those threads were allowed to run, by host and cores.
    pub placements: Vec<Placement>,
}

impl Scheduling {
    pub(crate) fn add(&mut self, profile: &Profile, Lanes { all: lanes, .. }: &Lanes<'_>) {
        let wait_ns = lanes.iter().map(|lane| lane.core_wait_ns).fold(0, u64::saturating_add);
        let ready_ns = lanes.iter().map(|lane| lane.cpu_ns).fold(wait_ns, u64::saturating_add);
        if wait_ns < LEAST_WAIT_NS
            || (wait_ns as f64) < LEAST_SHARE * ready_ns.max(profile.wall_ns) as f64
        {
            return;
        }
        let ranks = RankSet::from_iter([profile.process.rank]);
        let placements = lanes.iter().filter(|lane| !lane.cores.is_empty()).map(|lane| Placement {
            host: profile.process.host.clone(),
            cores: lane.cores.clone(),
            ranks: ranks.clone(),
            threads: lane.at_work,
            ready_ns: lane.cpu_ns.saturating_add(lane.core_wait_ns),
            cpu_ns: lane.cpu_ns,
            wall_ns: profile.wall_ns,
        });
        let placements = placements.collect();
        self.merge(&Self { descheduled: ranks, ready_ns, wait_ns, placements });
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.descheduled.merge(&other.descheduled);
        self.ready_ns = self.ready_ns.saturating_add(other.ready_ns);
        self.wait_ns = self.wait_ns.saturating_add(other.wait_ns);
        for new in &other.placements {
            match self.placements.binary_search_by(|own| own.key().cmp(&new.key())) {
                Ok(at) => {
                    let own = &mut self.placements[at];
                    own.ranks.merge(&new.ranks);
                    own.threads = own.threads.saturating_add(new.threads);
                    own.ready_ns = own.ready_ns.saturating_add(new.ready_ns);
                    own.cpu_ns = own.cpu_ns.saturating_add(new.cpu_ns);
                    own.wall_ns = own.wall_ns.max(new.wall_ns);
                }
                Err(at) => self.placements.insert(at, new.clone()),
            }
            self.placements.truncate(MAX_PLACEMENTS);
        }
    }

    /// Whether the job has more threads at work than cores.
    #[must_use]
    pub fn is_crowded(&self) -> bool {
        self.placements.iter().any(Placement::is_shared)
    }

    /// The share of their ready time in which the descheduled ranks waited, if there are any.
    #[must_use]
    pub fn wait_share(&self) -> Option<f64> {
        (self.ready_ns > 0).then(|| self.wait_ns as f64 / self.ready_ns as f64)
    }
}
