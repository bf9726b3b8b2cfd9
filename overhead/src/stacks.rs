//! Stack samples: what they cost, whether they agree with `perf`, and whether they stay bounded.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use timed_state_tests::Ran;

use crate::scratch::{Crate, dependency, fresh, lammps, median, stdout, usage};
use crate::{nbody, show};

const PHASES: [&str; 7] = ["cluster", "step", "kick", "drift", "gravity", "build", "energy"];
const DEFAULT_HERTZ: f64 = 149.0;
/// A shared machine's noise hides 1%, so the cost is also measured at this rate and scaled down.
const HIGH_HERTZ: f64 = 4000.0;
const TURNS: usize = 11;

/// Each function's share of all samples.
type Shares = HashMap<String, f64>;

/// The N-body example with only its phases annotated. Its lines stay where they are.
fn phases() -> PathBuf {
    let lines: Vec<_> = nbody::SOURCE.lines().collect();
    let is_phase = |line: &&str| PHASES.iter().any(|name| line.contains(&format!("fn {name}(")));
    let kept = lines.iter().enumerate().map(|(at, &line)| match line.trim() {
        nbody::ATTRIBUTE if !lines.get(at + 1).is_some_and(is_phase) => "",
        _ => line,
    });
    let source = kept.collect::<Vec<_>>().join("\n");
    Crate::new("nbody-phases", &dependency(&["stacks"]), source).build(true)
}

fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}

/// `program` runs with the setting that it is given. The time is that of the whole command, with its exit.
fn cost(name: &str, program: impl Fn(&str) -> Command) {
    let settings = ["off".to_owned(), "1".to_owned(), format!("{HIGH_HERTZ}Hz")];
    let turn = |_| settings.each_ref().map(|setting| usage(program(setting).stderr(Stdio::null())));
    let turns: Vec<_> = (0..TURNS).map(turn).collect();
    let slower = |at: usize| {
        100.0
            * (median(turns.iter().map(|turn| turn[at].seconds / turn[0].seconds).collect()) - 1.0)
    };
    println!("{name}, {:.1} s:", median(turns.iter().map(|turn| turn[0].seconds).collect()));
    show("  slower at the default rate by", slower(1), "%", Some(1.0));
    show(&format!("  slower at {HIGH_HERTZ} Hz by"), slower(2), "%", None);
    show(
        "  which at the default rate makes",
        slower(2) * DEFAULT_HERTZ / HIGH_HERTZ,
        "%",
        Some(1.0),
    );
    show("  more resident memory", turns[0][1].peak_mb - turns[0][0].peak_mb, "MB", None);
}

/// The program and our threads share one core, as they do in a job that binds its ranks.
pub fn costs() {
    let program = phases();
    cost("N-body with its phases annotated, on one core", |setting| {
        let mut command = Command::new("taskset");
        command
            .args(["-c", "0"])
            .arg(&program)
            .args(["10000", "12"])
            .env("TIMED_STATE_STACKS", setting);
        command
    });
    let job = lammps();
    cost("LAMMPS on two ranks", |setting| {
        let mut command = job(300);
        command.env("TIMED_STATE_STACKS", setting);
        command
    });
}

/// The samples of all `reports`, by the name that `rename` gives each function.
fn shares(reports: &[Value], rename: fn(&str) -> &str) -> Shares {
    let (mut shares, all) =
        (Shares::new(), reports.iter().map(|report| number(&report["stack_samples"])).sum::<f64>());
    for report in reports {
        let states = report["states"].as_array().expect("states").iter();
        for code in states.map(|state| &state["code"]).chain([&report["untimed_code"]]) {
            for line in code.as_array().expect("code") {
                let name = rename(line["function"].as_str().expect("a name"));
                *shares.entry(name.to_owned()).or_default() += number(&line["samples"]) / all;
            }
        }
    }
    shares
}

/// Code without a symbol is no function, and `perf` lists it address by address.
fn compare(name: &str, ours: &Shares, of_perf: &Shares) {
    let mut largest: Vec<_> = of_perf.iter().filter(|(name, _)| !name.starts_with("0x")).collect();
    largest.sort_by(|first, second| second.1.total_cmp(first.1));
    println!("{name}; the five largest functions by perf:");
    let mut worst = 0.0_f64;
    for &(function, share) in &largest[..5] {
        let own = ours.get(function).copied().unwrap_or(0.0);
        println!("  {function:<56} {:5.1}%, and by perf {:5.1}%", 100.0 * own, 100.0 * share);
        worst = worst.max(100.0 * (own - share).abs());
    }
    show("  the largest difference", worst, "points", Some(3.0));
}

pub fn beside_perf() {
    let without_path: fn(&str) -> &str = |name| name.rsplit("::").next().unwrap_or(name);
    let sampled = |command: &mut Command| {
        Ran::of(command.env("TIMED_STATE_STACKS", "1").env("TIMED_STATE_REPORT", "json"))
            .ok()
            .report()
            .0
    };
    let program = phases();
    let reports: Vec<_> = (0..3).map(|_| sampled(&mut Command::new(&program))).collect();
    let mut of_perf = Shares::new();
    for (name, share) in crate::by_perf::of_functions() {
        *of_perf.entry(without_path(&name).to_owned()).or_default() += share;
    }
    compare("N-body with its phases annotated", &shares(&reports, without_path), &of_perf);

    let (data, job) = (fresh("perf").join("perf.data"), lammps()(1000));
    let mut record = Command::new("perf");
    record.args(["record", "-q", "-e", "cpu-clock:u", "-F", "997", "-o"]).arg(&data);
    let report = sampled(record.arg(job.get_program()).args(job.get_args()));
    let options = [
        "report",
        "--stdio",
        "--comm",
        "lmp",
        "--percentage",
        "relative",
        "--sort",
        "symbol",
        "-i",
    ];
    let listing = stdout(Command::new("perf").args(options).arg(&data));
    let row = |line: &str| {
        let (share, name) = line.split_once("%  [.] ")?;
        Some((
            name.split_whitespace().next()?.to_owned(),
            share.trim().parse::<f64>().ok()? / 100.0,
        ))
    };
    compare(
        "LAMMPS, in the same run",
        &shares(&[report], |name| name),
        &listing.lines().filter_map(row).collect(),
    );
}

/// At this rate, the longer run has as many samples as about ten minutes have at the default one.
pub fn growth() {
    let program = phases();
    for steps in ["10", "100"] {
        let (folder, mut command) = (fresh("stacks"), Command::new(&program));
        command
            .args(["10000", steps])
            .env("TIMED_STATE_STACKS", "5000Hz")
            .env("TIMED_STATE_DIR", &folder);
        let used = usage(command.stderr(Stdio::null()));
        let files = std::fs::read_dir(&folder).expect("a run").flatten();
        let bytes: u64 = files.map(|file| file.metadata().expect("a file").len()).sum();
        show(
            &format!("{:.0} s at 5000 Hz: resident memory", used.seconds),
            used.peak_mb,
            "MB",
            None,
        );
        show("  the saved profile", bytes as f64 / 1e3, "kB", None);
    }
}
