//! What declared work and the counters for each state cost.

use std::process::Command;

use timed_state_tests::Ran;

use crate::operations::{COUNT, NOTHING};
use crate::scratch::{build, median};
use crate::show;

/// Each run with counters is held against a run without them, just before it.
const TURNS: usize = 31;

pub fn run() {
    show("count!", COUNT.instructions(None) - NOTHING.instructions(None), "instr.", Some(15.0));
    let heat = build(&["--example", "heat"], "examples/heat");
    let run = |counters: &str| {
        let mut command = Command::new(&heat);
        command.env("TIMED_STATE_REPORT", "json").env("TIMED_STATE_COUNTERS", counters);
        let report = Ran::of(&mut command).ok().report().0;
        ["wall_ns", "overhead_ns", "thread_ns"].map(|key| report[key].as_f64().expect("a number"))
    };
    for counters in ["cpu_ns", "cpu_ns,page_faults,forced_switches"] {
        let turns: Vec<_> = (0..TURNS).map(|_| (run(""), run(counters))).collect();
        let slower = turns.iter().map(|(without, with)| 100.0 * (with[0] / without[0] - 1.0));
        let own = turns.iter().map(|(_, [_, overhead, threads])| 100.0 * overhead / threads);
        println!("The heat example with {counters}:");
        show("  slower than without counters", median(slower.collect()), "%", Some(2.0));
        show("  all our work, by its own clock", median(own.collect()), "%", Some(2.0));
    }
}
