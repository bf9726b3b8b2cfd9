//! How often `timed-state diff --fail-above 10%` is right.

use std::collections::BTreeSet;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use timed_state::timed_state;
use timed_state_tests::Ran;

use crate::scratch::{build, fresh, stdout};
use crate::show;

const TRIALS: usize = 20;

fn roots(steps: u64) -> f64 {
    (0..steps).fold(1.0, |x: f64, _| black_box(x * 1.000_001 + 0.5).sqrt())
}

#[timed_state]
fn arithmetic(steps: u64) -> f64 {
    roots(steps)
}

#[timed_state]
fn in_parallel(steps: u64) {
    (0..200).into_par_iter().for_each(|_| _ = black_box(roots(steps)));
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
    let steps =
        std::env::var("GATE_STEPS").expect("set by `mixed_kernels`").parse().expect("a number");
    match std::env::var("GATE_KIND").as_deref() {
        Ok("sizes") => {
            return (0..2000).for_each(|call| _ = black_box(arithmetic(steps << (call % 2 * 3))));
        }
        Ok(_) => return (0..100).for_each(|_| in_parallel(steps)),
        Err(_) => {}
    }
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

fn mixed_kernels(is_slower: bool) -> Command {
    let mut program = Command::new(std::env::current_exe().expect("our own path"));
    program.args([crate::IN_CHILD, "gate-subject", "--bench"]);
    program.env("GATE_STEPS", if is_slower { "6000" } else { "5000" });
    program
}

pub fn benchmarks() {
    judge("a benchmark", "arithmetic", 1, |folder, is_slower| {
        stdout(mixed_kernels(is_slower).env("CARGO_TARGET_DIR", folder));
        folder.join("timed-state/latest")
    });
}

fn saved_run(program: &mut Command, folder: &Path) -> PathBuf {
    stdout(program.env("TIMED_STATE_DIR", folder));
    folder.to_owned()
}

pub fn whole_runs() {
    judge("three kernels", "arithmetic", 3, |folder, is_slower| {
        saved_run(&mut mixed_kernels(is_slower), folder)
    });

    let heat = build(&["--example", "heat"], "examples/heat");
    judge("heat on two threads", "Strip::sweep", 1, |folder, is_slower| {
        // A fifth more cells.
        saved_run(Command::new(&heat).arg(if is_slower { "842" } else { "768" }), folder)
    });

    let nbody = build(&["--example", "nbody"], "examples/nbody");
    judge("N-body, all timed", "Sources::pull_of_cells", 1, |folder, is_slower| {
        // With the pass before the first step, the forces are computed 6 times and not 5.
        saved_run(Command::new(&nbody).args(["6000", if is_slower { "5" } else { "4" }]), folder)
    });
}

/// LAMMPS has no states, so its time outside MPI is measured only once in each run.
pub fn lammps() {
    let job = crate::scratch::lammps();
    judge("LAMMPS on two ranks", "(untimed)", 3, |folder, is_slower| {
        saved_run(&mut job(if is_slower { 240 } else { 200 }), folder)
    });
}

/// Programs that a guess at disturbances gets wrong, and a machine that has them.
pub fn hard_cases() {
    let record = |kind: &'static str| {
        move |folder: &Path, is_slower| {
            saved_run(mixed_kernels(is_slower).env("GATE_KIND", kind), folder)
        }
    };
    judge("calls of two sizes", "arithmetic", 3, record("sizes"));
    judge("rayon", "in_parallel", 3, record("rayon"));

    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| compete(&is_over));
        judge("two sizes and a competitor", "arithmetic", 3, record("sizes"));
        judge("rayon and a competitor", "in_parallel", 3, record("rayon"));
        is_over.store(true, Relaxed);
    });
}

/// Computes and sleeps in turn, each for up to two seconds, so that it disturbs some runs and not others.
fn compete(is_over: &AtomicBool) {
    let mut rng = fastrand::Rng::with_seed(1);
    while !is_over.load(Relaxed) {
        let until = Instant::now() + Duration::from_millis(rng.u64(..2000));
        while Instant::now() < until {}
        std::thread::sleep(Duration::from_millis(rng.u64(..2000)));
    }
}

/// Each trial holds unchanged runs, and runs in which `culprit` takes a fifth longer, against old ones: first
/// one run of each side, and then all `runs`. `record` saves one in a folder, and returns what `diff` takes.
fn judge(name: &str, culprit: &str, runs: usize, record: impl Fn(&Path, bool) -> PathBuf) {
    let command = build(&["-p", "timed-state-cli"], "timed-state");
    let trial = |trial| -> Vec<[PathBuf; 3]> {
        let folder = |side, run| fresh(&format!("gate/{name}/{trial}/{side}-{run}"));
        (0..runs)
            .map(|run| {
                ["old", "same", "slower"].map(|side| record(&folder(side, run), side == "slower"))
            })
            .collect()
    };
    let trials: Vec<_> = (0..TRIALS).map(trial).collect();
    for used in BTreeSet::from([1, runs]) {
        let (mut false_alarms, mut missed) = (0, 0);
        for trial in &trials {
            let side = |at: usize| trial[..used].iter().map(move |run| &run[at]);
            let [same, slower] = [1, 2].map(|new| {
                let mut diff = Command::new(&command);
                diff.args(["diff", "--fail-above=10%", "--format=json"])
                    .args(side(0))
                    .arg("--new")
                    .args(side(new));
                Ran::of(&mut diff)
            });
            let report = slower.report().0;
            let states = report["comparisons"][0]["states"].as_array().expect("states");
            let is_named =
                states.iter().any(|state| state["name"] == culprit && state["verdict"] == "slower");
            false_alarms += u32::from(same.code != Some(0));
            missed += u32::from(slower.code != Some(1) || !is_named);
        }
        println!("{name}, {used} against {used}, in {TRIALS} trials:");
        show("  false alarms", false_alarms.into(), "", Some(1.0));
        show("  20% slowdowns missed or misnamed", missed.into(), "", Some(1.0));
    }
}
