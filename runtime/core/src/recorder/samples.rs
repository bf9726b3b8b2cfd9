//! Estimating the time of the calls that were counted and not timed.
//!
//! A call timed at a rate of one in `w` stands for `w - 1` counted-only ones. The number of counted-only calls
//! is known exactly, so their time is that number times the weighted mean of the samples; this stays
//! unbiased when the rate changes. Samples are settled in blocks, so that each stretch of the run is
//! estimated from its own samples, and a later phase does not revise an earlier one.

use crate::clock::Ticks;
use crate::times::EstimatedTime;

/// The fewest samples that a block is settled with.
const BLOCK: f64 = 64.0;
/// Added to each weight, so that calls which were certain to be timed serve until there are real samples.
const CERTAIN: f64 = 1.0 / 64.0;

/// Sums of weights, and of the weighted lengths and their squares.
#[derive(Clone, Copy, Default)]
struct Moments([f64; 3]);

impl Moments {
    fn add(&mut self, weight: f64, other: Moments) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| *sum += weight * more);
    }

    /// The weighted sum of the squared distances from `mean`.
    fn scatter(self, mean: f64) -> f64 {
        let [weights, lengths, squares] = self.0;
        (squares - 2.0 * mean * lengths + mean * mean * weights).max(0.0)
    }
}

#[derive(Clone, Copy, Default)]
struct Block {
    by_weight: Moments,
    by_squared_weight: Moments,
}

impl Block {
    /// How many equal samples the weighted ones are worth.
    fn worth(&self) -> f64 {
        let weights = self.by_weight.0[0];
        if weights > 0.0 { weights * weights / self.by_squared_weight.0[0] } else { 0.0 }
    }

    /// The time of `calls` calls like these.
    fn estimate(&self, calls: u64) -> EstimatedTime {
        let ([weights, lengths, _], calls) = (self.by_weight.0, calls as f64);
        if weights == 0.0 {
            return EstimatedTime::default();
        }
        let (mean, worth) = (lengths / weights, self.worth());
        let of_mean = self.by_squared_weight.scatter(mean) / (weights * weights);
        let of_call = self.by_weight.scatter(mean) / weights;
        // Lengths are skewed, so a few samples usually lack the long calls, and then show too low a
        // mean and too little scatter. This allows for one more sample of three times the mean.
        let unseen = (2.0 * mean / (worth + 1.0)).powi(2);
        let variance = calls * calls * (of_mean * (1.0 + 4.0 / worth) + unseen) + calls * of_call;
        EstimatedTime { ticks: calls * mean, variance }
    }

    fn with(mut self, other: Self) -> Self {
        self.by_weight.add(1.0, other.by_weight);
        self.by_squared_weight.add(1.0, other.by_squared_weight);
        self
    }
}

/// Samples in a row that have one rate. They are weighted together, which is quicker.
#[derive(Clone, Copy, Default)]
struct Run {
    rate: u32,
    sums: Moments,
}

impl Run {
    fn weighted(self) -> Block {
        let (weight, mut block) = (f64::from(self.rate) - 1.0 + CERTAIN, Block::default());
        block.by_weight.add(weight, self.sums);
        block.by_squared_weight.add(weight * weight, self.sums);
        block
    }
}

#[derive(Default)]
pub(super) struct Samples {
    settled: EstimatedTime,
    settled_calls: u64,
    previous: Block,
    current: Block,
    run: Run,
}

impl Samples {
    /// Adds a call that was timed with a chance of one in `rate`.
    #[inline]
    pub(super) fn add(&mut self, length: Ticks, rate: u32) {
        if rate != self.run.rate {
            self.begin_run(rate);
        }
        let length = length.as_f64();
        self.run.sums.add(1.0, Moments([1.0, length, length * length]));
    }

    #[cold]
    fn begin_run(&mut self, rate: u32) {
        self.current = self.current.with(self.run.weighted());
        self.run = Run { rate, ..Run::default() };
    }

    /// Fixes the estimate of the `counted_only` calls so far, if it has samples enough.
    pub(super) fn settle(&mut self, counted_only: u64) {
        self.begin_run(self.run.rate);
        if self.current.worth() >= BLOCK {
            (self.settled, self.settled_calls) = (self.estimate(counted_only), counted_only);
            self.previous = std::mem::take(&mut self.current);
        }
    }

    /// The time of all `counted_only` calls.
    pub(super) fn estimate(&self, counted_only: u64) -> EstimatedTime {
        let current = self.current.with(self.run.weighted());
        let block =
            if current.worth() >= BLOCK / 8.0 { current } else { current.with(self.previous) };
        self.settled + block.estimate(counted_only.saturating_sub(self.settled_calls))
    }
}
