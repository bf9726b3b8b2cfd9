//! What a call costs, and how much of that each node takes out of the times.
//!
//! ```text
//!   caller |  look-up, push | read |   the program's work   | read | record, pop |  caller
//!          |<----- outer ------>|<-- inner -->    <-- inner -->|<----- outer ---->|
//! ```
//!
//! The *outer* cost would fall to the caller's self time, and the *inner* cost to the call's own. The
//! clock is read without a fence, so the processor may run some of the program's work meanwhile. How much differs
//! between processors and programs. It is not corrected, and reports give it as the error of a call.

use super::node::{Node, Timing};
use crate::clock::Ticks;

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
            timed: cost(self.timed, other.timed),
            tallied: combine(self.tallied, other.tallied),
            sample: cost(self.sample, other.sample),
            batch: combine(self.batch, other.batch),
        }
    }
}

/// One thread's current estimate of what its calls cost. The estimate follows the machine, whose
/// speed changes with its clock frequency and with the load on the core's SMT sibling.
#[derive(Default)]
pub(super) struct CostModel {
    pub(super) costs: Costs,
    /// Nodes charge whole ticks. This fraction, from 0 to 1, is added before rounding down. It
    /// varies, so that the mean charge is right.
    rounding: f64,
}

impl CostModel {
    pub(super) fn new(costs: Costs) -> Self {
        Self { costs, rounding: 0.5 }
    }

    /// Moves the costs toward a new measurement, which an interrupt may have hit.
    pub(super) fn follow(&mut self, measured: Costs) {
        let follow = |old: f64, new: f64| old + (new.min(1.5 * old + 1.0) - old) / 4.0;
        self.costs = Costs { batch: self.costs.batch, ..self.costs.combine(measured, follow) };
        // Multiples of the golden ratio spread evenly.
        self.rounding = (self.rounding + 0.618_033_988_749_895).fract();
    }

    /// Learns from a batch of `calls` that took `length`.
    pub(super) fn note_batch(&mut self, length: Ticks, calls: usize) {
        let each = length.as_f64() / calls.max(1) as f64;
        self.costs.batch += (each.min(self.costs.timed.whole) - self.costs.batch) / 8.0;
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
        node.outer_cost.set(outer);
        node.cost.set(outer + whole_ticks(cost.inner.max(0.0)));
    }
}
