//! Whether the self times of N-body's functions are those that `perf` finds in the build without annotations.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use timed_state_tests::Ran;

use crate::nbody::{bare, command, number, ours};
use crate::scratch::{fresh, stdout};
use crate::{show, whole};

/// Enough for the error of the samples to be about one point.
const STEPS: [&str; 2] = ["10000", "100"];

/// Each state's name, and its lines in the example.
struct Lines {
    name: String,
    lines: std::ops::RangeInclusive<u64>,
}

/// The share of `perf`'s samples in each of `states`. A sample belongs to the innermost of them in its
/// stack, inlined frames included.
fn shares(program: &Path, states: &[Lines]) -> HashMap<String, f64> {
    let data = fresh("perf").join("perf.data");
    let record =
        ["record", "-q", "-e", "cpu-clock:u", "-F", "1000", "--call-graph", "dwarf,4096", "-o"];
    stdout(Command::new("perf").args(record).arg(&data).arg(program).args(STEPS));
    let script = stdout(
        Command::new("perf").args(["script", "--no-inline", "-F", "ip,dso", "-i"]).arg(&data),
    );
    let own = program.to_str().expect("a plain path");
    // `perf` gives offsets in the file, and the code is loaded at a fixed distance from those.
    let headers = stdout(Command::new("objdump").args(["-h", "-j", ".text"]).arg(program));
    let text: Vec<_> = headers
        .lines()
        .find(|line| line.contains(".text"))
        .expect("code")
        .split_whitespace()
        .collect();
    let hex = |digits: &str| u64::from_str_radix(digits, 16).expect("an address");
    let address = |frame: &str| {
        hex(frame.split_whitespace().next().expect("an address")) + hex(text[3]) - hex(text[5])
    };
    let stacks: Vec<Vec<u64>> = script
        .split("\n\n")
        .map(|stack| stack.lines().filter(|frame| frame.contains(own)).map(address).collect())
        .collect();

    let mut addresses: Vec<u64> = stacks.iter().flatten().copied().collect();
    addresses.sort_unstable();
    addresses.dedup();
    let list = data.with_file_name("addresses");
    let mut file = std::fs::File::create(&list).expect("a scratch file");
    addresses.iter().for_each(|address| writeln!(file, "{address:x}").expect("a line"));
    let frames = stdout(
        Command::new("addr2line")
            .args(["-a", "-i", "-e"])
            .arg(program)
            .stdin(std::fs::File::open(list).expect("the list")),
    );
    let state_at = |frame: &str| {
        let line =
            frame.split_once("nbody-bare/src/main.rs:")?.1.split(' ').next()?.parse().ok()?;
        states.iter().find(|state| state.lines.contains(&line))
    };
    let owners: HashMap<u64, &Lines> = addresses
        .into_iter()
        .zip(frames.split("0x").skip(1))
        .filter_map(|(address, frames)| Some((address, frames.lines().find_map(state_at)?)))
        .collect();

    let mut shares = HashMap::new();
    for owner in
        stacks.iter().filter_map(|stack| stack.iter().find_map(|address| owners.get(address)))
    {
        *shares.entry(owner.name.clone()).or_default() += 1.0 / stacks.len() as f64;
    }
    shares
}

fn lines(state: &Value) -> Lines {
    Lines {
        name: state["name"].as_str().expect("a name").to_owned(),
        lines: number(&state["line"]) as u64..=number(&state["end_line"]) as u64,
    }
}

/// The share of `perf`'s samples in each function of the example.
pub fn of_functions() -> HashMap<String, f64> {
    let report = Ran::of(command(&ours(), &[]).args(["100", "2"])).ok().report().0;
    let functions: Vec<_> =
        report["states"].as_array().expect("states").iter().map(lines).collect();
    shares(&bare(), &functions)
}

pub fn run() {
    let (builds, sampled) = (whole::of_nbody(), of_functions());
    for (title, program) in [("With no setting", &builds.untuned), ("After tune", &builds.tuned)] {
        let mut command = whole::command(program, &[("REPORT", "json"), ("DIR", "off")]);
        let report = Ran::of(command.args(STEPS)).ok().report().0;
        let whole = number(&report["thread_ns"]) - number(&report["overhead_ns"]);
        let share = |state: &Value| (lines(state).name, 100.0 * number(&state["self_ns"]) / whole);
        let mut largest: Vec<_> =
            report["states"].as_array().expect("states").iter().map(share).collect();
        largest.sort_by(|first, second| second.1.total_cmp(&first.1));
        println!("{title}; self time as a share of the program's own time:");
        let mut widest = 0.0_f64;
        for (name, share) in &largest[..5] {
            let of_perf = 100.0 * sampled.get(name).copied().unwrap_or(0.0);
            println!("  {name:<26} {share:5.1}%, and by perf {of_perf:5.1}%");
            widest = widest.max((share - of_perf).abs());
        }
        show("  the widest gap", widest, "points", Some(3.0));
    }
}
