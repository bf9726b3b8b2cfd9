//! What a call costs, and how much of that each node takes out of the times.
//!
//! ```text
//!   caller |  look-up, push | read |   the program's work   | read | record, pop |  caller
//!          |<----- outer ------>|<-- inner -->    <-- inner -->|<----- outer ---->|
//! ```
//!
//! The *outer* cost would fall to the caller's self time, and the *inner* cost to the call's own. But
//! the processor runs the program's work while it reads an unfenced clock, so a call that has work of
//! its own hides most of its inner cost. Taking all of it out would make the call seem faster than it
//! can be.

use super::log::PathIndex;
use super::node::{Node, Timing};
use crate::clock::{self, Ticks};

/// The cost of a timed call that does nothing, in ticks.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    pub(crate) whole: f64,
    /// The part between its two readings of the clock.
    pub(crate) inner: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Costs {
    /// Of a call that is only counted.
    pub(crate) counted: f64,
    pub(crate) timed: Cost,
    /// Of a sampled call that is chosen to be timed.
    pub(crate) sample: Cost,
    /// What adding a timed call to its histogram costs. That work is timed when it is done.
    pub(crate) batch: f64,
}

impl Costs {
    /// What a timed call adds to the program in all.
    pub(crate) fn of_timed_call(&self) -> f64 {
        self.timed.whole + self.batch
    }

    /// Combines each figure with its counterpart.
    pub(super) fn combine(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        let cost = |own: Cost, other: Cost| Cost {
            whole: combine(own.whole, other.whole),
            inner: combine(own.inner, other.inner),
        };
        Self {
            counted: combine(self.counted, other.counted),
            timed: cost(self.timed, other.timed),
            sample: cost(self.sample, other.sample),
            batch: combine(self.batch, other.batch),
        }
    }

    /// How much of a call's inner cost is hidden, if it has `work` ticks of self time without that cost.
    fn hidden(&self, work: f64) -> f64 {
        let inner = self.timed.inner;
        let squared = work * work;
        if work > 0.0 && clock::overlaps_with_work() {
            inner * squared / (squared + inner * inner)
        } else {
            0.0
        }
    }
}

/// A path's self time and timed calls so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    pub(super) own: Ticks,
    pub(super) timed: u64,
}

#[derive(Clone, Copy, Default)]
struct Overlap {
    since: Progress,
    hidden: f64,
}

/// One thread's costs as they stand. They follow the machine, whose speed changes with its clock
/// frequency and with the load on the core's SMT sibling.
#[derive(Default)]
pub(super) struct Tariff {
    pub(super) costs: Costs,
    /// By path.
    overlaps: Vec<Overlap>,
    /// From 0 to 1. Nodes charge whole ticks, and rounding up by this makes their mean right over time.
    rounding: f64,
}

impl Tariff {
    pub(super) fn new(costs: Costs) -> Self {
        Self { costs, overlaps: Vec::new(), rounding: 0.5 }
    }

    /// Moves the costs toward a new measurement, which an interrupt may have hit.
    pub(super) fn follow(&mut self, measured: Costs) {
        let follow = |old: f64, new: f64| old + (new.min(1.5 * old + 1.0) - old) / 4.0;
        self.costs = Costs { batch: self.costs.batch, ..self.costs.combine(measured, follow) };
    }

    /// Learns from a batch of `calls` that took `length`.
    pub(super) fn note_batch(&mut self, length: Ticks, calls: usize) {
        let each = length.as_f64() / calls.max(1) as f64;
        self.costs.batch += (each.min(self.costs.timed.whole) - self.costs.batch) / 8.0;
    }

    /// Learns how much work each path's calls have had since the last time. `paths` gives all in order.
    pub(super) fn revise(&mut self, paths: impl ExactSizeIterator<Item = Progress>) {
        self.overlaps.resize(paths.len(), Overlap::default());
        for (overlap, now) in self.overlaps.iter_mut().zip(paths) {
            if now.timed > overlap.since.timed {
                let each = (now.own - overlap.since.own).as_f64()
                    / (now.timed - overlap.since.timed) as f64;
                *overlap = Overlap { since: now, hidden: self.costs.hidden(each - overlap.hidden) };
            }
        }
        // Multiples of the golden ratio spread evenly.
        self.rounding = (self.rounding + 0.618_033_988_749_895).fract();
    }

    fn hidden(&self, path: PathIndex) -> f64 {
        self.overlaps.get(path.index()).map_or(0.0, |overlap| overlap.hidden)
    }

    /// Sets what `node` charges for each call.
    pub(super) fn price(&self, node: &Node) {
        let cost = match node.timing {
            Timing::Counted => Cost { whole: self.costs.counted, inner: 0.0 },
            Timing::Plain | Timing::Traced | Timing::Exact | Timing::Metered => self.costs.timed,
            Timing::Sample | Timing::SelfSample => self.costs.sample,
        };
        let whole_ticks = |ticks: f64| Ticks((ticks + self.rounding) as i64);
        let outer = whole_ticks((cost.whole - cost.inner).max(0.0));
        node.outer_cost.set(outer);
        node.cost.set(outer + whole_ticks((cost.inner - self.hidden(node.path)).max(0.0)));
    }
}
