//! `cargo run --release -p timed-state-instructions` counts the instructions that an annotation adds
//! to a call, and fails if they exceed their limits.
//!
//! Callgrind does the counting, so the figures do not depend on the machine's load or on its model of
//! x86-64 processor.

mod program;

use std::hint::black_box;
use std::process::{Command, ExitCode};

use self::program::CALLS_IN_A_STEP;

/// One build of the program.
struct Variant {
    name: &'static str,
    step: fn(u64) -> u64,
    /// The most instructions that it may add to a call of the bare program.
    limit: f64,
}

const BARE: Variant = Variant { name: "bare", step: program::bare::step, limit: 0.0 };
const ANNOTATED: [Variant; 5] = [
    Variant { name: "timed", step: program::timed::step, limit: 90.0 },
    Variant { name: "sampled", step: program::sampled::step, limit: 41.0 },
    Variant { name: "counted", step: program::counted::step, limit: 16.0 },
    Variant { name: "calls_only", step: program::calls_only::step, limit: 10.0 },
    Variant { name: "off", step: program::off::step, limit: 11.0 },
];

/// Two runs of these lengths differ only in steady work, so start-up cancels. Histograms
/// have nearly stopped growing by the end of the first.
const STEPS: [u32; 2] = [100_000, 300_000];

fn main() -> ExitCode {
    if let [_, name, steps] = &std::env::args().collect::<Vec<_>>()[..] {
        let variant = ANNOTATED.into_iter().find(|variant| variant.name == name).unwrap_or(BARE);
        let steps = steps.parse().expect("a number of steps");
        (0..steps).for_each(|x| _ = black_box(black_box(variant.step)(x)));
        return ExitCode::SUCCESS;
    }
    if cfg!(debug_assertions) {
        eprintln!("error: the limits are for an optimised build; add --release");
        return ExitCode::from(2);
    }
    let (bare, annotated) = std::thread::scope(|scope| {
        let counting = ANNOTATED.each_ref().map(|variant| scope.spawn(|| per_call(variant)));
        (per_call(&BARE), counting.map(|thread| thread.join().expect("a count")))
    });
    let mut status = ExitCode::SUCCESS;
    for (Variant { name, limit, .. }, annotated) in ANNOTATED.iter().zip(annotated) {
        let added = annotated - bare;
        println!("{name:<10} {added:>6.2} instructions a call, of at most {limit}");
        if added.round() > *limit {
            eprintln!("error: a call that is {name} takes too many instructions");
            status = ExitCode::FAILURE;
        }
    }
    status
}

fn per_call(variant: &Variant) -> f64 {
    let [few, many] = STEPS.map(|steps| instructions(variant, steps));
    (many - few) / f64::from((STEPS[1] - STEPS[0]) * CALLS_IN_A_STEP)
}

fn instructions(variant: &Variant, steps: u32) -> f64 {
    // Callgrind would make short calls seem long, and the runtime does more around long calls. So
    // `faketime` slows the program's clock as well. Its own instructions are left out.
    let output = Command::new("faketime")
        .args(["-m", "-f", "+0 x0.01", "valgrind", "--tool=callgrind"])
        .args(["--toggle-collect=clock_gettime", "--collect-atstart=yes"])
        .arg("--callgrind-out-file=/dev/null")
        .arg(std::env::current_exe().expect("our own path"))
        .args([variant.name, &steps.to_string()])
        // The limits are for the TSC, also on a machine whose kernel prefers another clock.
        .env("TIMED_STATE_CLOCK", "tsc")
        .env("TIMED_STATE_BUDGET", "off")
        .output()
        .expect("faketime and valgrind are installed");
    let log = String::from_utf8_lossy(&output.stderr);
    let counted =
        log.lines().find_map(|line| line.split_once("Collected :")?.1.trim().parse().ok());
    counted.filter(|_| output.status.success()).unwrap_or_else(|| panic!("callgrind failed: {log}"))
}
