//! Whole processes, judged by what they print. Times are only held to bounds that sleeping ensures.

mod benchmarks;
mod command;
#[cfg(target_os = "linux")]
mod counters;
mod counting;
mod damage;
mod describing;
mod diff;
mod endings;
mod folding;
mod harm;
mod memory;
mod pools;
mod recording;
mod released;
mod reporting;
mod run;
mod sampling;
mod saving;
mod scale;
mod series;
mod settings;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod stacks;
#[cfg(target_os = "linux")]
mod storage;
mod tracing;
mod waits;
mod work;

use std::path::PathBuf;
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

/// A folder for saved runs.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    /// A scenario that saves here, as `rank` of `size`.
    fn rank(&self, name: &str, rank: u32, size: u32, variables: &[(&str, &str)]) -> Command {
        let (rank, size) = (rank.to_string(), size.to_string());
        scenario(
            name,
            &[&[("DIR", self.path()), ("$PMI_RANK", &rank), ("$PMI_SIZE", &size)], variables]
                .concat(),
        )
    }

    fn run_ranks(&self, names: &[&str]) {
        for (rank, name) in (0..).zip(names) {
            assert_eq!(
                Ran::of(&mut self.rank(name, rank, names.len() as u32, &[])).ok().stderr,
                ""
            );
        }
    }

    /// The profiles' files, by rank.
    fn files(&self) -> Vec<PathBuf> {
        self.files_ending("tsp")
    }

    fn files_ending(&self, wanted: &str) -> Vec<PathBuf> {
        let all = std::fs::read_dir(self.path()).unwrap().map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = all
            .filter(|path| path.extension().is_some_and(|extension| extension == wanted))
            .collect();
        files.sort();
        files
    }

    /// Runs `timed-state COMMAND FOLDER OPTIONS...`, given as one line.
    fn cli(&self, line: &str) -> Ran {
        let mut words = line.split(' ');
        Ran::of(cli().args([words.next().unwrap(), self.path()]).args(words))
    }

    fn report(&self) -> Report {
        self.cli("report --format json").ok().report()
    }
}

fn cli() -> Command {
    timed_state_tests::command(env!("CARGO_BIN_EXE_command"))
}

fn json(name: &str) -> Report {
    run(name, &[("REPORT", "json")]).ok().report()
}
