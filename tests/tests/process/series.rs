//! The time series of real processes.

use std::collections::BTreeMap;

use timed_state_tests::{Doomed, Ran, wait_until};

use crate::{Folder, MS, run};

/// The rows of `export --format series`.
struct Series(Vec<BTreeMap<String, String>>);

impl Series {
    fn of(folder: &Folder) -> Self {
        let text = folder.cli("export --format series").ok().stdout;
        assert!(
            text.starts_with("bin,first_step,steps,start_ns,wall_ns,rank,group,name,calls,self_ns")
        );
        Self(csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect())
    }

    fn column(&self, name: &str, key: &str) -> Vec<u64> {
        self.0
            .iter()
            .filter(|row| row["name"] == name)
            .map(|row| row[key].parse().unwrap())
            .collect()
    }

    fn sum(&self, name: &str, key: &str) -> u64 {
        self.column(name, key).iter().sum()
    }
}

/// Saves a scenario, and checks its series against its totals.
fn saved(name: &str, variables: &[(&str, &str)]) -> (Folder, Series) {
    let folder = Folder::new();
    Ran::of(&mut folder.rank(name, 0, 1, variables)).ok();
    let series = adding_up(&folder);
    (folder, series)
}

#[track_caller]
fn adding_up(folder: &Folder) -> Series {
    let (series, report) = (Series::of(folder), folder.report());
    let states = report.0["states"].as_array().unwrap();
    for key in
        ["calls", "self_ns", "helper_ns"].into_iter().filter(|&key| series.0[0].contains_key(key))
    {
        for name in states.iter().map(|state| state["name"].as_str().unwrap()) {
            let namesakes = states.iter().filter(|state| state["name"] == name);
            let total: u64 = namesakes.map(|state| state[key].as_u64().unwrap_or(0)).sum();
            assert_eq!(series.sum(name, key), total, "{key} of {name}");
        }
    }
    series
}

#[test]
fn each_bin_has_the_calls_and_the_work_of_its_steps() {
    for steps in [2, 50, 127, 128, 1000, 100_000] {
        let (folder, series) = saved("steps", &[("$STEPS", &steps.to_string())]);
        let [first, counts, calls, cells] =
            ["first_step", "steps", "calls", "cells"].map(|key| series.column("advance", key));
        assert_eq!((&counts, counts.iter().sum::<u64>()), (&calls, steps));
        assert!((steps.min(60)..=128).contains(&(first.len() as u64)), "{} bins", first.len());
        for ((first, count), cells) in first.into_iter().zip(counts).zip(cells) {
            assert_eq!(cells, (first..first + count).sum::<u64>());
        }
        assert_eq!(series.column("set up", "bin"), [0]);
        assert_eq!(series.column("write", "bin").last(), series.column("(untimed)", "bin").last());
        let report = folder.report();
        assert_eq!(report.0["steps"], steps);
        assert_eq!(report.0["wall_ns"], series.sum("(untimed)", "wall_ns"));
    }
}

#[test]
fn a_long_run_takes_no_more_room_than_a_short_one() {
    let size = |steps| saved("steps", &[("$STEPS", steps)]).0.files()[0].metadata().unwrap().len();
    let (short, long) = (size("2000"), size("500000"));
    assert!(long < short + 8000, "{short} and {long} bytes");
}

#[test]
fn bins_add_up_whatever_the_program_does() {
    for name in [
        "plain",
        "recursion",
        "futures",
        "adopts",
        "steals",
        "contends",
        "forks",
        "steps_on_threads",
    ] {
        saved(name, &[]);
    }
    for setting in [
        ("BUDGET", "0.1%"),
        ("BUDGET", "0.1%,strict"),
        ("FILTER", "-leaf"),
        ("TRACE", "1"),
        ("CHECKPOINT", "off"),
    ] {
        let (_, series) = saved("steps", &[("$STEPS", "300000"), setting]);
        assert_eq!(series.sum("(untimed)", "steps"), 300_000);
    }
}

#[test]
fn threads_that_come_and_go_keep_their_calls_in_their_steps() {
    let (_, series) = saved("steps_on_threads", &[]);
    let twice: Vec<_> = series.column("leaf", "steps").iter().map(|steps| 2 * steps).collect();
    assert_eq!(series.column("leaf", "calls"), twice);
}

#[test]
fn a_forked_child_neither_hangs_in_step_nor_changes_the_series() {
    assert_eq!(saved("steps_in_children", &[]).1.sum("advance", "calls"), 20_000);
}

#[test]
fn without_steps_the_bins_go_by_wall_time_and_share_a_long_call() {
    let (folder, series) = saved("phases", &[]);
    assert_eq!(series.sum("(untimed)", "steps"), 0);
    let (first, second) = (series.column("nap", "bin"), series.column("late phase", "bin"));
    assert!(
        first.len() >= 3 && second.len() >= 3 && first.last() <= second.first(),
        "{first:?} {second:?}"
    );

    let page = folder.cli("report --format html").ok().stdout;
    let data =
        page.split_once(r#"type="application/json">"#).unwrap().1.split_once("</").unwrap().0;
    let data: serde_json::Value = serde_json::from_str(data).unwrap();
    let layers = data["course"]["figures"][0]["layers"].as_array().unwrap();
    for bin in 0..layers[0]["values"].as_array().unwrap().len() {
        let share: f64 = layers.iter().filter_map(|layer| layer["values"][bin].as_f64()).sum();
        assert!(share < 1.001, "the page's shares in bin {bin} add up to {share}");
    }

    let late = folder.cli("report --format json --from 100ms").ok().report();
    assert!(late.get("early phase", "calls") < 10 && late.get("late phase", "self_ns") >= 200 * MS);
    assert!(folder.cli("report --steps 3-").stderr.contains("never called step()"));
    assert!(folder.cli("report --from 1h").stderr.contains("the run lasted only"));
}

#[test]
fn ranks_with_different_numbers_of_steps_get_the_same_bins() {
    let folder = Folder::new();
    for (rank, steps) in (0..).zip(["100", "1000"]) {
        Ran::of(&mut folder.rank("steps", rank, 2, &[("$STEPS", steps)])).ok();
    }
    let series = adding_up(&folder);
    let [bins, first] = ["bin", "first_step"].map(|key| series.column("advance", key));
    assert!(
        bins.iter()
            .zip(&first)
            .all(|(&bin, &first)| first == bin.min(1).max(8 * bin.saturating_sub(1)))
    );
    assert_eq!(
        folder.cli("report --format json --steps 96-").ok().report().get("advance", "calls"),
        4 + 904
    );
}

#[test]
fn the_series_survives_a_kill_and_top_shows_the_step() {
    let folder = Folder::new();
    let program =
        Doomed(folder.rank("steps_for_ever", 0, 1, &[("CHECKPOINT", "5ms")]).spawn().unwrap());
    wait_until(|| !folder.files().is_empty() && folder.report().0["steps"].as_u64() > Some(1000));
    drop(program);
    let (series, steps) = (adding_up(&folder), folder.report().0["steps"].as_u64().unwrap());
    assert_eq!(series.sum("(untimed)", "steps"), steps);
    let top = folder.cli("top --once").ok().stdout;
    assert!(top.contains(&format!("tep {}", timed_state_report::units::count(steps))), "{top}");
}

#[test]
fn a_sudden_change_is_in_the_report_at_exit_and_in_top() {
    let report = run("slows_down", &[("REPORT", "json")]).ok().report();
    let findings = report.0["findings"].as_array().unwrap();
    let finding = findings.iter().find(|finding| finding["kind"] == "growing").unwrap();
    assert_eq!(finding["state"], "search");
    assert!(finding["text"].as_str().unwrap().contains("step "), "{finding}");
    let top = saved("slows_down", &[]).0.cli("top --once").ok().stdout;
    assert!(top.contains("self time of search"), "{top}");
}

#[test]
fn a_range_of_steps_leaves_out_the_warm_up() {
    let (folder, series) = saved("warms_up", &[]);
    let part =
        |steps: &str| folder.cli(&format!("report --format json --steps {steps}")).ok().report();
    let (early, late) = (part("0-9"), part("10-"));
    assert_eq!([&early, &late].map(|part| part.get("search", "calls")), [10, 30]);
    assert!(early.get("search", "self_ns") >= 300 * MS);
    assert_eq!(
        early.get("search", "self_ns") + late.get("search", "self_ns"),
        series.sum("search", "self_ns")
    );
    assert!(late.state("search")["p50_ns"].is_null());
    for format in ["tree", "flat", "csv", "html", "tree --by rank", "tree --by group"] {
        folder.cli(&format!("report --steps 10- --format {format}")).ok();
    }
    assert!(folder.cli("report --steps 40-").stderr.contains("only 40 steps"));
}

#[test]
fn metadata_from_the_environment_is_read_as_people_type_it() {
    let read = |value| {
        let ran = run("steps", &[("REPORT", "json"), ("METADATA", value)]).ok();
        (ran.report().0["metadata"].to_string(), ran.warnings().len())
    };
    for value in ["mesh=very fine,nodes=2", " \"nodes = 2; mesh=very fine,\"\r"] {
        assert_eq!(read(value), (r#"{"mesh":"very fine","nodes":"2"}"#.to_owned(), 0));
    }
    assert_eq!(read("nodes=2,threads="), (r#"{"nodes":"2"}"#.to_owned(), 1));
    assert_eq!(read("nodes=2 threads=4"), ("{}".to_owned(), 1));
}

/// Runs a scenario until the states and the texts of its findings on growth are `expected`. A busy machine can
/// really slow a run down, so one may fail; a wrong analysis fails them all.
#[track_caller]
fn assert_grows(name: &str, expected: impl Fn(&[(String, String)]) -> bool) {
    let growing = || {
        let report = saved(name, &[]).0.report();
        let findings = report.0["findings"].as_array().unwrap().iter();
        let texts = |finding: &serde_json::Value| {
            ["state", "text"].map(|key| finding[key].as_str().unwrap_or("").to_owned()).into()
        };
        findings.filter(|finding| finding["kind"] == "growing").map(texts).collect::<Vec<_>>()
    };
    let failures: Vec<_> =
        std::iter::repeat_with(growing).take(4).take_while(|found| !expected(found)).collect();
    assert!(failures.len() < 4, "{failures:#?}");
}

#[test]
fn a_pause_a_filter_and_threads_that_end_are_no_change() {
    assert_grows("pauses", <[_]>::is_empty);
    assert_grows("outlives_others", <[_]>::is_empty);
}

#[test]
fn calls_that_cross_the_edges_of_bins_still_show_their_growth() {
    let is_true_length = |text: &str| (21..=26).any(|ms| text.contains(&format!(" to {ms}.")));
    assert_grows(
        "lengthens",
        |found| matches!(found, [(_, text)] if text.starts_with("Growing") && is_true_length(text)),
    );
}

#[test]
fn threads_that_wait_for_growing_work_are_not_named() {
    assert_grows("drags_a_thread", |found| matches!(found, [(state, _)] if state == "nap"));
}
