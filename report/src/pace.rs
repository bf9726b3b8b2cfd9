//! How quickly a rank's steps follow each other, now and at first.

use timed_state_profile::{Axis, Series};

use crate::trend::median;

/// The recent steps are at least this many, once a run has four times as many.
const RECENT_STEPS: u64 = 8;

/// Where a rank is in its loop of steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pace {
    /// How many steps have ended, which is also the number of the current one.
    pub steps: u64,
    /// How long the current step has lasted.
    pub since_step_ns: u64,
    /// The mean time of the latest steps, once any has ended after step 0.
    pub recent_ns: Option<f64>,
    /// The usual time of a step in the first quarter of the run, once that is over.
    pub early_ns: Option<f64>,
}

impl Pace {
    /// `None` if the rank that has this `series` counts no steps.
    #[must_use]
    pub fn of(series: &Series) -> Option<Self> {
        if series.grid.axis != Axis::Steps {
            return None;
        }
        let (steps, bins) = (series.steps.sum(), series.grid.len());
        let enough =
            |&from: &usize| series.steps.sum_of(from..bins) >= RECENT_STEPS.min(steps / 4).max(1);
        // The last bin may have just begun, so the one before it always counts.
        let recent_ns = (1..bins.saturating_sub(1)).rev().find(enough).map(|from| {
            let wall_ns = series.wall_ns.sum_of(from..bins).saturating_sub(series.since_step_ns);
            wall_ns as f64 / series.steps.sum_of(from..bins) as f64
        });
        let of_bin = |bin| series.wall_ns.get(bin) as f64 / series.steps.get(bin).max(1) as f64;
        let early: Vec<_> = (1..=bins / 4).map(of_bin).collect();
        let early_ns = (early.len() >= 3).then(|| median(&early));
        Some(Self { steps, since_step_ns: series.since_step_ns, recent_ns, early_ns })
    }
}
