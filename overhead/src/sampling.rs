//! What a budget saves on a kernel of short calls, and how near its estimates come.

use std::path::Path;
use std::process::Command;

use crate::scratch::{Crate, dependency, stdout};
use crate::show;

fn figures(program: &Path, workload: &str) -> Vec<f64> {
    stdout(Command::new(program).arg(workload).env("TIMED_STATE_BUDGET", "2%"))
        .split_whitespace()
        .map(|word| word.parse().expect("a number"))
        .collect()
}

pub fn run() {
    let build = |name, features| {
        Crate::new(name, &dependency(features), include_str!("../kernels/particles.rs").to_owned())
            .build(true)
    };
    let programs = [build("particles-off", &["off"]), build("particles", &[])];
    // The machine's speed drifts by more than the target, so each run is held against its neighbour.
    let pair = |_| programs.each_ref().map(|program| figures(program, "speed")[0]);
    let mut pairs: Vec<_> = (0..21).map(pair).collect();
    pairs.sort_by(|a, b| (a[1] / a[0]).total_cmp(&(b[1] / b[0])));
    let [off, on] = pairs[10];
    show(
        &format!("calls of {off:.0} ns under a 2% budget: slower than `off` by"),
        (on / off - 1.0) * 100.0,
        "%",
        Some(3.0),
    );
    for workload in ["even", "periodic", "two-peaked"] {
        let [ratio, error] = figures(&programs[1], workload)[..] else { panic!("two figures") };
        show(
            &format!(
                "{workload}: the estimate ({:+.1}%, stated ±{:.1}%) is off by",
                (ratio - 1.0) * 100.0,
                error * 100.0
            ),
            (ratio - 1.0).abs() * 100.0,
            "%",
            Some(3.0),
        );
    }
}
