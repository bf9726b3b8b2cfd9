//! Calls that are only counted: as they were compiled, and by the budget.

use serde_json::Value;
use timed_state_tests::Ran;

use crate::{Folder, MS, json, run};

#[test]
fn every_call_is_counted_on_every_thread_and_what_it_calls_is_below_its_caller() {
    let folder = Folder::new();
    Ran::of(&mut folder.rank("counts_everywhere", 0, 1, &[])).ok();
    let report = folder.report();
    let expected = [
        "Declared: 700000",
        "Vector::dot: 700000",
        "Vector::solve: 1",
        "block: 1",
        "outer: 4",
        "outer > leaf: 4",
        "polled: 1",
        "tiny: 700004",
    ];
    assert_eq!(report.paths(), expected);
    for (name, is_counted) in
        [("tiny", true), ("Declared", true), ("block", true), ("Vector::solve", false)]
    {
        assert_eq!(report.state(name)["calls_only"] == true, is_counted, "{name}");
    }
    assert_eq!(report.get("tiny", "total_ns"), 0);
    assert_eq!(
        folder.cli("report --format json --steps 1-2").ok().report().get("tiny", "calls"),
        2
    );
    let text = folder.cli("report").ok().stdout;
    assert!(
        text.contains("Their time is in their callers' self time") && text.contains("700,004"),
        "{text}"
    );
    assert!(folder.cli("report --format html").ok().stdout.contains("\"counted\":true"));
}

#[test]
fn a_pause_and_a_filter_leave_calls_out() {
    assert_eq!(json("counts_between_switches").paths(), ["Declared: 111", "tiny: 111"]);
}

#[test]
fn a_forked_child_adds_only_its_own_calls() {
    assert_eq!(json("counts_in_a_child").paths(), ["Declared: 1023", "tiny: 1023"]);
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[test]
fn stack_samples_give_a_counted_function_its_time_inlined_or_not_and_leave_a_sleep_to_its_caller() {
    let report =
        run("counts_and_burns", &[("REPORT", "json"), ("STACKS", "signal,1000Hz")]).ok().report();
    let ms = |path: &str, key: &str| report.path(path)[key].as_u64().unwrap() / MS;
    let (inlined, called) =
        (ms("outer > called > inlined", "self_ns"), ms("outer > called", "total_ns"));
    assert!((150..450).contains(&inlined) && called >= inlined, "{inlined} {called}");
    assert!(ms("outer", "self_ns") >= 500 && report.state("inlined")["estimated"] == true);
    let of_all = |key: &str| report.0[key].as_u64().unwrap();
    let selves = report.0["states"]
        .as_array()
        .unwrap()
        .iter()
        .map(|state| state["self_ns"].as_u64().unwrap());
    assert!(
        (selves.sum::<u64>() + of_all("untimed_ns") + of_all("overhead_ns"))
            .abs_diff(of_all("thread_ns"))
            < MS
    );
}

#[test]
fn by_default_a_tiny_hot_state_is_only_counted_with_no_thread_and_no_count_or_work_is_lost() {
    let ran = run("turns_to_counting", &[("REPORT", "json"), ("DIR", "off")]).ok();
    let (report, calls) =
        (ran.report(), ran.stdout.strip_suffix(" 0\n").expect("none of our threads"));
    assert_eq!(
        ["growing", "with_work"].map(|name| report.get(name, "calls").to_string()),
        [calls; 2]
    );
    assert_eq!(
        report.state("with_work")["counters"]["flops"],
        2 * report.get("with_work", "calls")
    );
    assert!(
        report.state("growing")["calls_only"] == true
            && report.state("with_work")["calls_only"].is_null()
    );
    assert!(report.state("nap")["estimated"].is_null() && ran.warnings().is_empty());
    assert!(
        report.0["advice"]
            .as_array()
            .unwrap()
            .iter()
            .all(|line| !line.to_string().contains("FILTER"))
    );
}

#[test]
fn a_counted_state_is_timed_again_when_its_calls_turn_long() {
    assert!(json("turns_long_unwatched").get("growing", "total_ns") >= 500 * MS);
}

#[test]
fn a_trace_and_the_setting_off_have_every_call_timed() {
    for variable in [("TRACE", "1"), ("BUDGET", "off")] {
        let folder = Folder::new();
        Ran::of(&mut folder.rank("too_hot", 0, 1, &[variable])).ok();
        let report = folder.report();
        assert!(report.get("leaf", "calls") >= 200_000);
        assert_eq!(
            ["estimated", "calls_only"].map(|key| &report.state("leaf")[key]),
            [&Value::Null; 2]
        );
    }
}

#[test]
fn a_row_of_one_call_agrees_with_itself_and_gives_its_error() {
    for budget in ["off", "1%"] {
        let report =
            run("one_call_of_many", &[("REPORT", "json"), ("BUDGET", budget)]).ok().report();
        let [total, min, p50, max] =
            ["total_ns", "min_ns", "p50_ns", "max_ns"].map(|key| report.get("outer", key));
        assert!(
            [min, p50, max].iter().all(|length| length.abs_diff(total) <= 2),
            "{}",
            report.state("outer")
        );
        assert!(report.get("outer", "call_error_ns") > 1000 * report.get("leaf", "call_error_ns"));
        assert!(
            report.get("leaf", "call_error_ns") > 0
                && report.get("leaf", "max_ns") <= report.get("leaf", "total_ns")
        );
    }
}
