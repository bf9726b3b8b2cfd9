//! Small programs for the tests to run as processes: `scenario NAME`.

mod backends;
mod benchmarks;
mod counting;
mod endings;
mod harm;
mod metrics;
mod pools;
mod recording;
mod sampling;
mod saving;
mod series;
mod stacks;
mod tracing;

use std::time::Duration;

use timed_state::timed_state;

#[timed_state]
fn leaf() {}

#[timed_state]
fn nap(milliseconds: u64) {
    std::thread::sleep(Duration::from_millis(milliseconds));
}

#[timed_state]
fn outer(work: impl FnOnce()) {
    work();
}

fn main() {
    let name = std::env::args().nth(1).unwrap_or_default();
    let all = [
        backends::ALL,
        counting::ALL,
        endings::ALL,
        harm::ALL,
        metrics::ALL,
        recording::ALL,
        saving::ALL,
        sampling::ALL,
        series::ALL,
        stacks::ALL,
        pools::ALL,
        benchmarks::ALL,
        tracing::ALL,
    ]
    .concat();
    all.iter().find(|(known, _)| *known == name).expect("a scenario's name").1();
}

type Scenarios = &'static [(&'static str, fn())];

/// Lists functions under their names.
macro_rules! scenarios {
    ($($name:ident),* $(,)?) => {
        pub const ALL: crate::Scenarios = &[$((stringify!($name), $name)),*];
    };
}
use scenarios;

// A crate that the program never names is not linked.
use timed_state_tests as _;
