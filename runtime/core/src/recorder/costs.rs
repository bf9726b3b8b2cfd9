//! What a call costs, and how much of that each node takes out of the times.
//!
//! ```text
//!   caller |  look-up, push | read |   the program's work   | read | record, pop |  caller
//!          |<----- outer ------>|<-- inner -->    <-- inner -->|<----- outer ---->|
//! ```
//!
//! The *outer* cost would fall to the caller's self time, and the *inner* cost to the call's own. The
//! clock is read without a fence, so the processor may run the program's work meanwhile, and a call with work of its
//! own *hides* some of its inner cost. Taking all of that out would make calls of 200 ns seem 5% too fast on some
//! processors, so it is measured too. What remains of the effect is the error that reports give for a call.

use super::node::{Node, Timing};
use crate::clock::{self, Ticks};

/// The cost of a timed call that does nothing, in ticks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub whole: f64,
    /// The part between its two readings of the clock.
    pub inner: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Costs {
    /// Of a call that is only counted.
    pub counted: f64,
    /// Of one that is counted in a tally in the slot.
    pub tallied: f64,
    pub timed: Cost,
    /// The whole cost of a timed call that has work of its own.
    pub working: f64,
    /// Of a sampled call that is chosen to be timed.
    pub sample: Cost,
    /// What adding a timed call to its histogram costs. That work is timed when it is done.
    pub batch: f64,
}

impl Costs {
    /// What a timed call adds to the program in all.
    pub fn of_timed_call(&self) -> f64 {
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
            tallied: combine(self.tallied, other.tallied),
            timed: cost(self.timed, other.timed),
            working: combine(self.working, other.working),
            sample: cost(self.sample, other.sample),
            batch: combine(self.batch, other.batch),
        }
    }

    /// How much of a call's inner cost is hidden, if it has `work` ticks of self time without that cost.
    fn hidden(&self, work: f64) -> f64 {
        let inner = self.timed.inner.max(0.0);
        let squared = work * work;
        if work > 0.0 && clock::overlaps_with_work() {
            (self.timed.whole - self.working).clamp(0.0, inner) * squared
                / (squared + inner * inner)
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

/// One thread's current estimate of what its calls cost. The estimate follows the machine, whose
/// speed changes with its clock frequency and with the load on the core's SMT sibling.
#[derive(Default)]
pub(super) struct CostModel {
    pub(super) costs: Costs,
    /// By path.
    overlaps: Vec<Overlap>,
    /// Nodes charge whole ticks. This fraction, from 0 to 1, is added before rounding down. It
    /// varies, so that the mean charge is right.
    rounding: f64,
}

impl CostModel {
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

    /// Sets what `node` charges for each call.
    pub(super) fn set_costs(&self, node: &Node) {
        let cost = match node.timing {
            Timing::Counted => Cost { whole: self.costs.counted, inner: 0.0 },
            Timing::Plain | Timing::Traced | Timing::Exact | Timing::Metered => self.costs.timed,
            Timing::Sample | Timing::SelfSample => self.costs.sample,
        };
        let whole_ticks = |ticks: f64| Ticks((ticks + self.rounding) as i64);
        let outer = whole_ticks((cost.whole - cost.inner).max(0.0));
        let overlap = self.overlaps.get(node.path.index()).copied().unwrap_or_default();
        node.outer_cost.set(outer);
        node.cost.set(outer + whole_ticks((cost.inner - overlap.hidden).max(0.0)));
    }
}
