//! Whole processes, judged by what they print. Times are only held to bounds that sleeping ensures.

mod describing;
mod endings;
mod recording;
mod reporting;
mod settings;

use std::process::Command;

use timed_state_tests::{Ran, Report};

const MS: u64 = 1_000_000;

/// Variables are given without `TIMED_STATE_`, unless they begin with `$`.
fn scenario(name: &str, variables: &[(&str, &str)]) -> Command {
    let mut command = timed_state_tests::command(env!("CARGO_BIN_EXE_scenario"));
    command.arg(name);
    for (key, value) in variables {
        command.env(
            key.strip_prefix('$').map_or_else(|| format!("TIMED_STATE_{key}"), str::to_owned),
            value,
        );
    }
    command
}

fn run(name: &str, variables: &[(&str, &str)]) -> Ran {
    Ran::of(&mut scenario(name, variables))
}

fn json(name: &str) -> Report {
    run(name, &[("REPORT", "json")]).ok().report()
}
