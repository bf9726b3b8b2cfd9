//! Whether each command's time grows no faster than its input.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use timed_state_tests::simulated::{Job, MS, chance};

use crate::scratch::{build, fresh, usage};
use crate::show;

const EXPORTS: [&str; 6] = ["paths", "series", "cali", "extrap", "folded", "hlog"];

/// A folder with `count` runs of 1 to 16 ranks.
fn runs(count: u64) -> PathBuf {
    let folder = fresh(&format!("large-inputs/runs-{count}"));
    for launch in 0..count {
        let (ranks, states) = (1 << (launch % 5), 0..10);
        let cost = move |rank, step| MS * (1.0 + chance(launch, rank, step)) / f64::from(ranks);
        let job = states
            .fold(Job::new(ranks, 20), |job, state| job.with(&format!("state {state}"), cost));
        job.changed(|job| job.launch = launch).save(&folder);
    }
    folder
}

/// A folder with a run on one rank and one on two, each of which enters `count` states.
fn states(count: u64) -> PathBuf {
    let folder = fresh(&format!("large-inputs/states-{count}"));
    for ranks in [1, 2] {
        let with = |job: Job, state| {
            job.with(&format!("solver::state_{state}"), move |rank, step| {
                MS * (1.0 + chance(state, rank, step))
            })
        };
        (0..count)
            .fold(Job::new(ranks, 2), with)
            .changed(|job| job.launch = ranks.into())
            .save(&folder);
    }
    folder
}

pub fn run() {
    let command = build(&["-p", "timed-state-cli"], "timed-state");
    let seconds = |line: &str, folder: &Path| {
        let words = line
            .split(' ')
            .map(|word| if word == "DIR" { folder.as_os_str() } else { word.as_ref() });
        let mut command = Command::new(&command);
        command.args(words).stdout(Stdio::null()).stderr(Stdio::null());
        (0..3).map(|_| usage(&mut command).seconds).fold(f64::INFINITY, f64::min)
    };
    let table = |title: &str, folders: [PathBuf; 2], lines: &[String]| {
        println!("{title}:");
        for line in lines {
            let [small, large] = folders.each_ref().map(|folder| seconds(line, folder));
            show(&format!("  {line} ({:.1} × a tenth's)", large / small), large, "s", Some(5.0));
        }
        folders.iter().for_each(|folder| _ = std::fs::remove_dir_all(folder));
    };
    let common =
        ["scale DIR", "scale DIR --format=html", "runs DIR", "report DIR", "top DIR --once"];
    let of_runs = common.into_iter().chain(["diff DIR DIR --runs=all"]).map(str::to_owned);
    table("2,000 runs", [200, 2000].map(runs), &Vec::from_iter(of_runs));

    let diffs =
        ["diff DIR DIR", "diff DIR DIR --format=json", "report DIR --all", "report DIR --by=rank"];
    let reports =
        ["flat", "json", "csv", "html"].map(|format| format!("report DIR --format={format}"));
    let exports = EXPORTS.map(|format| format!("export DIR --format={format}"));
    let lines = common.into_iter().chain(diffs).map(str::to_owned).chain(reports).chain(exports);
    table("60,000 states", [6000, 60_000].map(states), &Vec::from_iter(lines));
}
