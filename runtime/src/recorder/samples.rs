//! Estimating the time of the calls that were counted and not timed.
//!
//! A call timed at a rate of one in `w` stands for `w - 1` untimed ones. The number of untimed calls
//! is known exactly, so their time is that number times the weighted mean of the samples; this stays
//! unbiased when the rate changes. Samples are settled in strata of 32, so that each stretch of the
//! run is estimated from its own samples, and a later phase does not revise an earlier one.

const STRATUM: u32 = 32;

/// Some ticks that were estimated.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Guess {
    pub(super) ticks: f64,
    pub(super) variance: f64,
}

/// What is known of one call's length.
#[derive(Clone, Copy, Debug)]
struct Typical {
    mean: f64,
    variance: f64,
    /// How many equal samples the weighted ones are worth.
    samples: f64,
}

impl Typical {
    /// The error has two parts: the mean is uncertain, and the calls scatter around it.
    fn times(self, calls: u64) -> Guess {
        let calls = calls as f64;
        Guess {
            ticks: calls * self.mean,
            variance: self.variance * (calls * calls / self.samples + calls),
        }
    }
}

#[derive(Default)]
struct Stratum {
    count: u32,
    weights: f64,
    squared_weights: f64,
    sum: f64,
    squares: f64,
}

impl Stratum {
    fn typical(&self) -> Option<Typical> {
        (self.count > 0).then(|| {
            let (mean, samples) =
                (self.sum / self.weights, self.weights * self.weights / self.squared_weights);
            let scatter = (self.squares / self.weights - mean * mean).max(0.0);
            // A handful of samples cannot show how much calls vary, so they are taken to vary a lot.
            let variance = if samples < 4.0 {
                scatter.max(mean * mean)
            } else {
                scatter * samples / (samples - 1.0)
            };
            Typical { mean, variance, samples }
        })
    }
}

#[derive(Default)]
pub(super) struct Samples {
    settled: Guess,
    settled_calls: u64,
    previous: Option<Typical>,
    current: Stratum,
}

impl Samples {
    /// Adds a timed call. `untimed` is the number of the path's untimed calls so far.
    pub(super) fn add(&mut self, ticks: u64, weight: u32, untimed: u64) {
        let (ticks, weight, stratum) = (ticks as f64, f64::from(weight - 1), &mut self.current);
        stratum.count += 1;
        stratum.weights += weight;
        stratum.squared_weights += weight * weight;
        stratum.sum += weight * ticks;
        stratum.squares += weight * ticks * ticks;
        if stratum.count == STRATUM {
            self.settled = self.guess(untimed, 0.0);
            self.settled_calls = untimed;
            self.previous = std::mem::take(&mut self.current).typical();
        }
    }

    /// Notes that a call's length is known only to within about `ticks`.
    pub(super) fn blur(&mut self, ticks: u64) {
        self.settled.variance += (ticks as f64).powi(2) / 4.0;
    }

    /// The time of all `untimed` calls. `fallback` is the length of a call if no sample tells it.
    pub(super) fn guess(&self, untimed: u64, fallback: f64) -> Guess {
        let typical = self.current.typical().or(self.previous).unwrap_or(Typical {
            mean: fallback,
            variance: fallback * fallback,
            samples: 1.0,
        });
        let rest = typical.times(untimed - self.settled_calls);
        Guess {
            ticks: self.settled.ticks + rest.ticks,
            variance: self.settled.variance + rest.variance,
        }
    }
}
