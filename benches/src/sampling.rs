//! What sampling saves, and how near its estimates come.

use std::path::Path;
use std::process::Command;

use timed_state::{timed, timed_state};

use crate::rounds::{Scale, bare, best_of, floor, round, work};
use crate::scratch::{Crate, dependency, stdout};
use crate::show;

#[timed_state(sample = 64)]
#[inline(never)]
fn sampled(x: u64) -> u64 {
    work(x)
}

fn figures(program: &Path, workload: &str) -> Vec<f64> {
    stdout(Command::new(program).arg(workload).env("TIMED_STATE_BUDGET", "2%"))
        .split_whitespace()
        .map(|word| word.parse().expect("a number"))
        .collect()
}

pub fn run() {
    let [bare_ns, floor_ns, sampled] = timed!(
        "rounds",
        best_of([&mut || round(&[bare]), &mut || round(&[floor]), &mut || round(&[sampled])])
    );
    Scale { bare: bare_ns, floor: floor_ns }.show(
        "a sampled call, one in 64 timed",
        sampled - bare_ns,
        Some(0.25),
    );

    let build = |name, features| {
        Crate::new(name, &dependency(features), include_str!("../kernels/particles.rs").to_owned())
            .build(true)
    };
    let programs = [build("particles-off", &["off"]), build("particles", &[])];
    let mut best = [f64::INFINITY; 2];
    for at in [0, 1].repeat(8) {
        best[at] = best[at].min(figures(&programs[at], "speed")[0]);
    }
    show(
        &format!("calls of {:.0} ns under a 2% budget: slower than `off` by", best[0]),
        (best[1] / best[0] - 1.0) * 100.0,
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
