//! Telling a change from noise.

use super::time::Time;

/// In the order of a table's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Slower,
    Added,
    Faster,
    Removed,
    CannotTell,
    Unchanged,
}

/// A change and its interval, as fractions of the old time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Change {
    pub(super) figure: f64,
    pub(super) low: f64,
    pub(super) high: f64,
    old_ns: f64,
}

impl Change {
    /// `machine` is how many times as long a benchmark's fixed work took in the new run.
    pub(super) fn new(old: Time, new: Time, machine: f64) -> Self {
        // Less than a picosecond is nothing, and would not do as a divisor.
        let relative = |old_ns: f64, new_ns: f64| new_ns.max(1e-3) / old_ns.max(1e-3) - 1.0;
        let low = relative(old.ns, (new.ns - new.below_ns.hypot(old.above_ns)) / machine.max(1.0));
        let high = relative(old.ns, (new.ns + new.above_ns.hypot(old.below_ns)) / machine.min(1.0));
        let measured = relative(old.measured_ns, new.measured_ns);
        let (figure, old_ns) = (relative(old.ns, new.ns), old.ns.max(1e-3));
        Self { figure, low: low.min(measured), high: high.max(measured), old_ns }
    }

    /// For a time that other causes move too, so that no change of it is certain.
    pub(super) fn doubtful(self) -> Self {
        Self { low: self.low.min(0.0), high: self.high.max(0.0), ..self }
    }

    /// A change of less than `least_ns` does not matter, however large a part of the old time it is.
    pub(super) fn verdict(self, threshold: f64, least_ns: f64) -> Verdict {
        let limit = threshold.max(least_ns / self.old_ns);
        match self {
            Self { figure, low, .. } if figure > limit && low > 0.0 => Verdict::Slower,
            Self { figure, high, .. } if figure < -limit && high < 0.0 => Verdict::Faster,
            Self { figure, high, .. } if figure.abs() > limit || high > 2.0 * limit => {
                Verdict::CannotTell
            }
            _ => Verdict::Unchanged,
        }
    }
}

pub(super) fn signed(fraction: f64) -> String {
    match fraction {
        _ if !fraction.is_finite() || fraction > 1e6 => "from 0".to_owned(),
        10.0.. => format!("×{:.0}", fraction + 1.0),
        _ => format!("{:+.1}%", fraction * 100.0),
    }
}
