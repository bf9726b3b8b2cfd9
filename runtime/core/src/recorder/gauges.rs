//! Reading gauges around calls, within an allowance of time.
//!
//! A *gauge* is a counter of one thread that only grows, such as its cycles or its page faults. The
//! gauges are read when a *metered* call begins and when it ends. Their growth since the previous
//! reading goes to the innermost metered call that was open in between:
//!
//! ```text
//! calls     a [--------------------------------]
//!           b      [------]                         metered
//!           c                 [--] [--] [--]        sampled, or too short
//! charged      aaaa bbbbbb aaaaaaaaaaaaaaaaaaaa
//! ```
//!
//! A reading is one to four system calls. When readings take more than their allowance, the paths whose
//! calls are most frequent and shortest are no longer metered.

use timed_state_profile::{Amounts, Arrange, Incident, MetricId};

use super::equipment::Gauge;
use super::figures::Figures;
use super::node::{Lease, Timing};
use super::stack::Stack;
use crate::clock::{self, Reading, Ticks};
use crate::mix::{Map, Set};
use crate::times::PathIndex;

/// Readings may take this share of the thread's time, and `GRACE` more, which is a millisecond or two.
/// Without that, a few short calls at the start of a run would exceed it.
const ALLOWANCE: f64 = 0.014;
const GRACE: Ticks = Ticks(3_000_000);
/// Once they have taken more, they are cut to this share.
const AFTER_CUT: f64 = 0.012;

/// A path's timed calls and their time.
#[derive(Clone, Copy, Default)]
struct Calls {
    count: u64,
    total: Ticks,
}

#[derive(Default)]
pub(super) struct Gauges {
    open: Vec<Box<dyn Gauge>>,
    /// The latest count of each metric.
    latest: Amounts,
    unmetered: Set<PathIndex>,
    /// When the allowance last began anew, and what readings have taken since.
    since: Reading,
    spent: Ticks,
    /// Each path's calls at that moment.
    before: Map<PathIndex, Calls>,
}

impl Gauges {
    pub(super) fn new(open: Vec<Box<dyn Gauge>>) -> Self {
        Self { open, since: clock::now(), ..Self::default() }
    }

    /// Whether the gauges are to be read around the calls of `path`.
    pub(super) fn meters(&self, path: PathIndex) -> bool {
        !self.open.is_empty() && !self.unmetered.contains(&path)
    }

    /// The metrics that have been read.
    pub(super) fn metrics(&self) -> impl Iterator<Item = MetricId> {
        self.latest.iter().map(|(metric, _)| metric)
    }

    /// Charges what has been counted since the reading before. Any thread may do that.
    pub(super) fn read(&mut self, stack: &Stack, lease: &Lease, figures: &mut Figures) {
        if self.open.is_empty() {
            return;
        }
        let metered = stack.top.read(lease).find(|node| node.timing == Timing::Metered);
        let counters =
            &mut figures[metered.map_or(PathIndex::ROOT, |node| node.path)].extra().counters;
        let (latest, gauges) = (&mut self.latest, self.open.len());
        let mut charge = |metric, count: u64| {
            let before = latest.get(metric).unwrap_or(count.into());
            counters.add(metric, u128::from(count).saturating_sub(before));
            latest.set(metric, before.max(count.into()));
        };
        self.open.retain(|gauge| gauge.read(&mut charge).is_ok());
        figures.incidents.add(Incident::CountersMissing, (self.open.len() < gauges).into());
    }

    /// As `read`, for a call of the owning thread. True if the readings have exceeded their allowance.
    pub(super) fn read_for_call(
        &mut self,
        stack: &Stack,
        lease: &Lease,
        figures: &mut Figures,
    ) -> bool {
        self.read(stack, lease, figures);
        let now = clock::now();
        self.spent += stack.own_work_began().map_or(Ticks::ZERO, |began| now - began);
        (self.spent - GRACE).as_f64() > ALLOWANCE * (now - self.since).as_f64()
    }

    /// Stops metering paths until the others fit the allowance. `figures` must be up to date.
    pub(super) fn cut(&mut self, figures: &Figures) {
        let mut recent = Vec::new();
        for (path, sums) in (0..).map(PathIndex).zip(&figures.paths) {
            let now = Calls { count: sums.metered, total: sums.times.total };
            let before = self.before.insert(path, now).unwrap_or_default();
            if now.count > before.count && self.meters(path) {
                let calls = (now.count - before.count) as f64;
                let mean = (now.total - before.total).as_f64().max(1.0) / calls;
                recent.push((path, calls, calls / mean));
            }
        }
        recent.arrange_by(|a, b| b.2.total_cmp(&a.2));
        let now = clock::now();
        let share = self.spent.as_f64() / (now - self.since).as_f64();
        let mut excess =
            recent.iter().map(|&(_, calls, _)| calls).sum::<f64>() * (1.0 - AFTER_CUT / share);
        for (path, calls, _) in recent {
            if excess > 0.0 {
                self.unmetered.insert(path);
                excess -= calls;
            }
        }
        (self.since, self.spent) = (now, Ticks::ZERO);
    }
}
