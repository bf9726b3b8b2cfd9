/// Sums the stretches in which it runs, in ticks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stopwatch {
    before: u64,
    since: Option<u64>,
}

impl Stopwatch {
    pub(crate) fn run_if(&mut self, runs: bool, now: u64) {
        *self = Self { before: self.read(now), since: runs.then_some(now) };
    }

    pub(crate) fn read(&self, now: u64) -> u64 {
        self.before + self.since.map_or(0, |since| now.saturating_sub(since))
    }
}
