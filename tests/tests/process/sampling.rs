use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use timed_state_tests::{Doomed, Ran};

use crate::{Folder, MS, json, run, scenario};

#[test]
fn sampled_calls_are_all_counted_in_their_places() {
    let report = json("declared_rates");
    assert_eq!(
        report.paths(),
        [
            "Guarded: 32000",
            "Rare: 3",
            "Rare > nap: 3",
            "outer: 2",
            "outer > thinned: 128000",
            "outer > thinned > leaf: 128"
        ]
    );
    // 2,000 are expected; this is eight standard deviations either way.
    assert!(
        ["thinned", "Guarded"]
            .iter()
            .all(|name| (1640..2400).contains(&report.get(name, "timed_calls")))
    );
    assert!(
        report.get("thinned", "total_error_ns") > 0 && report.get("outer", "self_error_ns") > 0
    );
    assert!(
        report.state("Rare")["estimated"].is_null() && report.get("Rare", "total_ns") >= 14 * MS
    );
}

#[test]
fn estimates_merge_and_are_marked_in_every_output() {
    let folder = Folder::new();
    (0..2).for_each(|rank| {
        _ = Ran::of(&mut folder.rank("declared_rates", rank, 2, &[("TRACE", "1")])).ok()
    });
    let of_rank = |rank| folder.cli(&format!("report --format json --ranks {rank}")).ok().report();
    let (merged, errors) =
        (folder.report(), [0, 1].map(|rank| of_rank(rank).get("thinned", "total_error_ns") as f64));
    assert_eq!(merged.get("thinned", "calls"), 256_000);
    assert!(
        (merged.get("thinned", "total_error_ns") as f64 - errors[0].hypot(errors[1])).abs() < 5.0
    );
    let diff = format!("diff {}", folder.path());
    for (line, mark) in [
        ("report --all", "Figures marked ~"),
        ("report --format csv", ",true,"),
        ("report --format html", "Figures marked ~"),
        ("export --format folded", "thinned (~, ±"),
        ("export --format hlog", "thinned is estimated"),
        ("waits", "only their timed calls"),
        (&diff, "~"),
    ] {
        assert!(folder.cli(line).ok().stdout.contains(mark), "{line}");
    }
}

#[test]
fn a_trace_holds_the_timed_calls_of_a_sampled_state() {
    let folder = Folder::new();
    Ran::of(&mut folder.rank("declared_rates", 0, 1, &[("TRACE", "1")])).ok();
    assert_eq!(
        (folder.traced("thinned"), folder.traced("leaf").0),
        ((folder.report().get("thinned", "timed_calls"), 0), 128)
    );
}

#[test]
fn a_budget_thins_a_hot_state_and_lets_it_go_when_it_turns_long() {
    let ran = run("changes_phase", &[("BUDGET", "1%"), ("REPORT", "json")]).ok();
    let report = ran.report();
    assert_eq!(report.get("changing", "calls").to_string(), ran.stdout.trim());
    assert!(
        report.state("changing")["estimated"] == true && report.state("nap")["estimated"].is_null()
    );
}

#[test]
fn a_budget_that_cannot_be_met_says_so() {
    let mut command = scenario("too_hot", &[("BUDGET", "1%"), ("REPORT", "tree")]);
    let mut program = Doomed(command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    let (mut stderr, mut text) = (BufReader::new(program.0.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut text).unwrap();
    assert!(text.contains("the budget of 1.0% cannot be met"), "{text}");
    assert!(
        text.contains("counting the calls alone") && text.contains("`timed-state tune`"),
        "{text}"
    );
    drop(program.0.stdin.take());
    stderr.read_to_string(&mut text).unwrap();
    assert!(
        text.matches("warning").count() == 1
            && text.contains("budget could not be met")
            && !text.contains("distorts the run"),
        "{text}"
    );
}

#[test]
fn without_a_budget_the_report_names_what_distorts_the_run() {
    let advice = run("too_hot", &[("BUDGET", "off"), ("REPORT", "json")]).ok().report().0["advice"]
        [0]
    .to_string();
    assert!(
        advice.contains("Timing leaf distorts")
            && advice.contains("`sample = ")
            && advice.contains("scenario/main.rs:"),
        "{advice}"
    );
    assert_eq!(json("futures").0["advice"].to_string(), "[]");
    assert!(run("plain", &[("BUDGET", "0.01")]).ok().warnings()[0].contains("such as 1%"));
}

#[test]
fn a_budget_reaches_a_recursive_state() {
    let ran = run("recurses_until_sampled", &[("BUDGET", "1%"), ("REPORT", "json")]).ok();
    let report = ran.report();
    assert_eq!(report.paths(), [format!("descend: {}", ran.stdout.trim())]);
    assert!(report.get("descend", "total_ns") <= report.0["thread_ns"].as_u64().unwrap());
}

#[test]
fn a_strict_budget_stops_a_state_and_every_output_says_so() {
    let folder = Folder::new();
    let ran = Ran::of(&mut folder.rank("until_stopped", 0, 1, &[("BUDGET", "1%,strict")])).ok();
    let (made, report) = (ran.stdout.trim().parse::<u64>().unwrap(), folder.report());
    assert!((1..=made - 100_000).contains(&report.get("leaf", "calls")));
    assert!(
        report.state("leaf")["stopped"] == true && report.path("outer > leaf")["stopped"] == true
    );
    assert!(report.state("outer")["stopped"].is_null() && report.path("outer > nap")["calls"] == 1);
    for (line, mark) in [
        ("report --all", "leaf (stopped)"),
        ("report --format flat", "The budget stopped 1 state."),
        ("report --by rank --all", "leaf (stopped)"),
        ("report --format csv", ",true,false,"),
        ("report --format html", "\"stopped\":true"),
    ] {
        assert!(folder.cli(line).ok().stdout.contains(mark), "{line}");
    }
}

#[test]
fn the_finding_about_overhead_gives_the_command_that_tunes_this_run() {
    let folder = Folder::new();
    let ran = Ran::of(&mut folder.rank("too_hot", 0, 1, &[("REPORT", "tree")])).ok();
    for text in [ran.stderr, folder.cli("report").ok().stdout] {
        let command = format!("\ntimed-state tune {}\n", folder.path());
        assert!(text.contains(". Overhead: ") && text.contains(&command), "{text}");
    }
}

#[test]
fn a_budget_is_read_as_people_type_it() {
    let note = |budget| {
        let ran = run("plain", &[("BUDGET", budget), ("REPORT", "tree")]).ok();
        let note = ran.stderr.lines().find_map(|line| line.strip_prefix("Overhead budget: "));
        note.map(str::to_owned).ok_or_else(|| ran.warnings().concat())
    };
    for budget in ["0.5%,strict", " 0.5 %, Strict\r", "strict,0.5%", "0.5% strict"] {
        assert_eq!(note(budget).as_deref(), Ok("0.5%, strict."), "{budget:?}");
    }
    for budget in ["strict", "1%,strikt", "0,5%,strict", "0%,strict"] {
        assert!(note(budget).is_err_and(|warning| warning.contains("0.5%,strict")), "{budget:?}");
    }
}
