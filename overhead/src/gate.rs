//! How often `timed-state diff --fail-above 10%` is right.

use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};

use timed_state::timed_state;

use crate::scratch::{build, fresh};
use crate::show;

const PAIRS: usize = 20;

#[timed_state]
fn arithmetic(steps: u64) -> f64 {
    (0..steps).fold(1.0, |x: f64, _| black_box(x * 1.000_001 + 0.5).sqrt())
}

#[timed_state]
fn stream(cells: &mut [f64]) {
    cells.iter_mut().for_each(|cell| *cell = *cell * 0.999 + 1.0);
}

#[timed_state]
fn sort(keys: &[u32]) -> Vec<u32> {
    let mut keys = keys.to_vec();
    keys.sort_unstable();
    keys
}

/// The measured program: three kinds of work, of which `GATE_STEPS` sets the first's length.
pub fn subject() {
    let steps = std::env::var("GATE_STEPS").expect("set by `run`").parse().expect("a number");
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut cells, keys): (_, Vec<u32>) =
        (vec![1.0; 100_000], (0..4000).map(|_| rng.u32(..)).collect());
    let mut step = || {
        timed_state::timed!(
            "step",
            drop(black_box((arithmetic(steps), stream(&mut cells), sort(&keys))))
        )
    };
    if std::env::var_os("TIMED_STATE_DIR").is_some() {
        (0..5000).for_each(|_| step())
    } else {
        timed_state_bench::profile("step", step)
    }
}

fn record(folder: &Path, as_benchmark: bool, steps: u64) {
    let mut program = Command::new(std::env::current_exe().expect("our own path"));
    program
        .args([crate::IN_CHILD, "gate-subject", "--bench"])
        .env("GATE_STEPS", steps.to_string())
        .stdout(Stdio::null());
    program.env(if as_benchmark { "CARGO_TARGET_DIR" } else { "TIMED_STATE_DIR" }, folder);
    assert!(program.status().expect("a child process").success());
}

pub fn benchmarks() {
    run(true, "benchmarks");
}

pub fn whole_runs() {
    run(false, "whole runs");
}

fn run(as_benchmark: bool, kind: &str) {
    let command = build(&["-p", "timed-state-cli"], "timed-state");
    let (mut false_alarms, mut missed) = (0, 0);
    for _ in 0..PAIRS {
        let [old, same, slower] =
            [("old", 5000), ("same", 5000), ("slower", 6000)].map(|(name, steps)| {
                let folder = fresh(name);
                record(&folder, as_benchmark, steps);
                if as_benchmark { folder.join("timed-state/latest") } else { folder }
            });
        let diff = |new: &Path| {
            Command::new(&command)
                .arg("diff")
                .args([&old, new])
                .args(["--fail-above", "10%"])
                .output()
                .expect("the command")
        };
        let (same, slower) = (diff(&same), diff(&slower));
        let named =
            String::from_utf8_lossy(&slower.stdout).contains("Slower in its own time: arithmetic");
        false_alarms += u32::from(!same.status.success());
        missed += u32::from(slower.status.code() != Some(1) || !named);
    }
    show(
        &format!("{kind}: false alarms in {PAIRS} unchanged pairs"),
        false_alarms.into(),
        "",
        Some(1.0),
    );
    show(
        &format!("{kind}: 20% slowdowns missed or misnamed, of {PAIRS}"),
        missed.into(),
        "",
        Some(1.0),
    );
}
