//! The change in a mean time, with its interval by Student's t.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The interval is that of 90%, so chance puts all of it above zero in one comparison of twenty.
const ONE_SIDED: f64 = 0.95;
/// No larger number of runs is advised.
pub(super) const MOST_RUNS: u32 = 100;

/// The measurements of one time on one side.
#[derive(Clone, Debug)]
pub(super) enum Measured {
    /// There are at least two.
    Runs(Vec<f64>),
    Once {
        ns: f64,
        /// What each step or benchmark sample makes of the part of `ns` that they cover. There may be none.
        repeats: Vec<f64>,
        /// The standard error that those do not show.
        error_ns: f64,
    },
}

/// A part of the variance of a difference.
#[derive(Clone, Copy)]
struct Doubt {
    variance: f64,
    freedom: f64,
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

impl Doubt {
    fn of_mean(values: &[f64]) -> Option<Self> {
        let (count, middle) = (values.len() as f64, mean(values));
        let squares: f64 = values.iter().map(|value| (value - middle).powi(2)).sum();
        (count > 1.0)
            .then(|| Self { variance: squares / (count - 1.0) / count, freedom: count - 1.0 })
    }
}

impl Measured {
    pub(super) fn ns(&self) -> f64 {
        match self {
            Self::Runs(runs) => mean(runs),
            Self::Once { ns, .. } => *ns,
        }
    }

    fn repeats(&self) -> &[f64] {
        let (Self::Runs(repeats) | Self::Once { repeats, .. }) = self;
        repeats
    }

    /// What the repeats do not show.
    fn unseen(&self) -> Option<Doubt> {
        let Self::Once { error_ns, .. } = self else { return None };
        Some(Doubt { variance: error_ns.powi(2), freedom: f64::INFINITY })
    }

    fn runs(&self) -> usize {
        if let Self::Runs(runs) = self { runs.len() } else { 1 }
    }
}

/// The quantiles that have been asked for. Each takes a search, and a run may have many thousand states.
#[derive(Default)]
pub(super) struct Quantiles(Vec<f64>);

impl Quantiles {
    /// Beyond this, the quantile falls by less than a hundredth.
    const MOST_FREEDOM: usize = 120;

    /// The degrees of freedom are rounded down, as in a printed table.
    fn at(&mut self, freedom: f64) -> f64 {
        let freedom = ((freedom + 1e-6) as usize).clamp(1, Self::MOST_FREEDOM);
        let of = |freedom| {
            StudentsT::new(0.0, 1.0, freedom as f64).map_or(f64::NAN, |t| t.inverse_cdf(ONE_SIDED))
        };
        self.0.extend((self.0.len() + 1..=freedom).map(of));
        self.0[freedom - 1]
    }
}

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
    /// The standard error that one run of each side would have.
    deviation: f64,
    runs: usize,
}

impl Change {
    /// If the repeats `are_paired`, each belongs with the one in its place on the other side.
    pub(super) fn new(old: &Measured, new: &Measured, are_paired: bool, t: &mut Quantiles) -> Self {
        let (before, now) = (old.repeats(), new.repeats());
        let seen = match are_paired && before.len() == now.len() {
            true => {
                let differences =
                    Vec::from_iter(now.iter().zip(before).map(|(now, old)| now - old));
                [Doubt::of_mean(&differences), None]
            }
            false => [before, now].map(Doubt::of_mean),
        };
        let doubts = || seen.into_iter().chain([old.unseen(), new.unseen()]).flatten();
        let variance: f64 = doubts().map(|it| it.variance).sum();
        // Welch and Satterthwaite's formula.
        let freedom =
            variance.powi(2) / doubts().map(|it| it.variance.powi(2) / it.freedom).sum::<f64>();

        // Less than a picosecond is nothing, and would not do as a divisor.
        let (old_ns, runs) = (old.ns().max(1e-3), old.runs().min(new.runs()));
        let (figure, error) = ((new.ns() - old.ns()) / old_ns, variance.sqrt() / old_ns);
        let reach = t.at(freedom) * error;
        let deviation = error * (runs as f64).sqrt();
        Self { figure, low: (figure - reach).max(-1.0), high: figure + reach, deviation, runs }
    }

    pub(super) fn verdict(self, threshold: f64) -> Verdict {
        match self {
            Self { figure, low, .. } if figure > threshold && low > 0.0 => Verdict::Slower,
            Self { figure, high, .. } if figure < -threshold && high < 0.0 => Verdict::Faster,
            Self { figure, low, high, .. }
                if figure.abs() > threshold || high.max(-low) > 2.0 * threshold =>
            {
                Verdict::CannotTell
            }
            _ => Verdict::Unchanged,
        }
    }

    /// Whether the whole interval gives one verdict.
    pub(super) fn is_clear(self, threshold: f64) -> bool {
        [-threshold, threshold].iter().all(|end| !(self.low..=self.high).contains(end))
    }

    /// About how many runs of each side would give a verdict, if the change and the scatter stay as they are.
    pub(super) fn runs_needed(self, threshold: f64, t: &mut Quantiles) -> Option<u32> {
        (self.runs as u32 + 1..=MOST_RUNS).find(|&runs| {
            let reach = t.at(f64::from(runs - 1)) * self.deviation / f64::from(runs).sqrt();
            let then = Self { low: self.figure - reach, high: self.figure + reach, ..self };
            then.verdict(threshold) != Verdict::CannotTell
        })
    }
}

pub(super) fn signed(fraction: f64) -> String {
    match fraction {
        _ if !fraction.is_finite() || fraction > 1e6 => "from 0".to_owned(),
        10.0.. => format!("×{:.0}", fraction + 1.0),
        _ => format!("{:+.1}%", fraction * 100.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(old: &[f64], new: &[f64], are_paired: bool) -> Change {
        let [old, new] = [old, new].map(|runs| Measured::Runs(runs.to_vec()));
        Change::new(&old, &new, are_paired, &mut Quantiles::default())
    }

    /// The differences have the mean 12 and the standard error 2 / √3, and the table's t is 2.920 or 2.353.
    #[test]
    fn the_intervals_are_those_of_the_textbook() {
        let (old, new) = ([90.0, 100.0, 110.0], [100.0, 112.0, 124.0]);
        let (paired, apart) = (change(&old, &new, true), change(&old, &new, false));
        assert!((paired.high - (0.12 + 2.920 * 0.02 / 3_f64.sqrt())).abs() < 1e-4, "{paired:?}");
        let error = ((100.0 + 144.0) / 3_f64).sqrt() / 100.0;
        assert!((apart.low - (0.12 - 2.353 * error)).abs() < 1e-4, "{apart:?}");
        assert_eq!(
            [paired, apart].map(|it| it.verdict(0.1)),
            [Verdict::Slower, Verdict::CannotTell]
        );
        assert_eq!(apart.runs_needed(0.1, &mut Quantiles::default()), Some(7));
    }

    #[test]
    fn chance_alone_puts_one_interval_in_twenty_above_zero() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut runs = |count| Vec::from_iter((0..count).map(|_| (0..12).map(|_| rng.f64()).sum()));
        for (count, are_paired) in [(3, true), (3, false), (9, true), (9, false)] {
            let alarms =
                (0..1000).filter(|_| change(&runs(count), &runs(count), are_paired).low > 0.0);
            assert!((20..=70).contains(&alarms.count()));
        }
    }
}
