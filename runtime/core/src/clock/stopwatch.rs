use super::{Reading, Ticks};

/// Sums the stretches in which it runs.
#[derive(Clone, Copy, Default)]
pub struct Stopwatch {
    before: Ticks,
    since: Option<Reading>,
}

impl Stopwatch {
    pub fn run_if(&mut self, runs: bool, now: Reading) {
        *self = Self { before: self.read(now), since: runs.then_some(now) };
    }

    pub fn read(&self, now: Reading) -> Ticks {
        self.before + self.since.map_or(Ticks::ZERO, |since| (now - since).max(Ticks::ZERO))
    }
}
