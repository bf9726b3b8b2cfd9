//! What the operating system counts. The scenarios use a fixed CPU time, so a busy machine changes no bound.

use std::thread;

use serde_json::{Value, json};
use timed_state_tests::{Doomed, Ran, cores};

use crate::{Folder, MS, json, run, scenario};

const ALL: (&str, &str) = ("COUNTERS", "cpu_ns,page_faults,forced_switches");

fn own(figures: &Value, metric: &str) -> u64 {
    figures["counters"][metric].as_u64().unwrap_or_else(|| panic!("no {metric} in {figures}"))
}

#[track_caller]
fn assert_faults(figures: &Value, expected: u64) {
    assert!((expected..expected + 90).contains(&own(figures, "page_faults")), "{figures}");
}

#[test]
fn the_job_has_counters_unasked_and_its_states_have_none() {
    let report = json("touches");
    assert!(own(&report.0, "cpu_ns") > 30 * MS && own(&report.0, "page_faults") > 4400);
    assert!(own(&report.0, "peak_resident_bytes") > 1_000_000);
    assert!(report.0["counters"]["forced_switches"].is_u64());
    assert_eq!(report.state("touch")["counters"], json!({}));
}

#[test]
fn each_state_gets_its_own_counts() {
    let report = run("touches", &[("REPORT", "json"), ALL]).ok().report();
    assert_faults(report.state("touch"), 1000);
    assert_faults(report.state("outer"), 300 + 400);
    assert!(
        (1700..1900)
            .contains(&report.state("outer")["counters_total"]["page_faults"].as_u64().unwrap())
    );
    assert!((30 * MS..60 * MS).contains(&own(report.state("spin"), "cpu_ns")));
    assert!(own(report.state("nap"), "cpu_ns") < 30 * MS);
    assert_faults(report.path("first > second"), 200);
    assert_faults(report.path("second"), 500);
}

#[test]
fn hot_and_sampled_states_leave_their_counts_to_their_caller_and_say_so() {
    let folder = Folder::new();
    Ran::of(&mut folder.rank("touches", 0, 1, &[ALL])).ok();
    let report = folder.report();
    for state in ["leaf", "sampled"].map(|name| report.state(name)) {
        assert_eq!((&state["counters_in_caller"], &state["counters"]), (&json!(true), &json!({})));
    }
    assert_eq!(report.get("leaf", "calls"), 200_000);
    assert!(report.state("caller")["counters_in_caller"].is_null());
    assert_faults(report.state("caller"), 2000);
    let text = folder.cli("report --all").ok().stdout;
    assert!(
        text.lines().any(|line| line.starts_with("leaf ") && line.contains("in caller")),
        "{text}"
    );
}

#[test]
fn a_thread_that_is_still_in_a_state_is_read_from_outside() {
    let folder = Folder::new();
    Ran::of(&mut folder.rank("waits_in_a_state", 0, 1, &[ALL])).ok();
    assert_faults(folder.report().state("open"), 1000);
    let thread = &folder.cli("report --by thread --format json").ok().report().0["parts"][0];
    assert!(own(thread, "page_faults") >= 1000 && own(thread, "cpu_ns") >= 30 * MS, "{thread}");
    assert!(
        thread["counters"]["forced_switches"].is_u64() && thread["cores"][0].is_u64(),
        "{thread}"
    );
    assert!(folder.cli("report --by thread").ok().stdout.contains("allowed"));
}

#[test]
fn counters_may_be_typed_in_any_usual_way_and_a_slip_loses_no_other() {
    for (typed, warnings) in
        [(" Page-Faults, CPU_NS ,\r", 0), ("page_faults cpu_ns", 0), ("page_faults,cpu_sn", 1)]
    {
        let ran = run("waits_in_a_state", &[("REPORT", "json"), ("COUNTERS", typed)]).ok();
        assert_faults(ran.report().state("open"), 1000);
        assert_eq!(ran.warnings().len(), warnings, "{typed}");
        assert!(ran.warnings().iter().all(|line| line.contains("did you mean \"cpu_ns\"")));
    }
}

/// `.ci/counters` tests the counts themselves, and each kind of refusal.
#[test]
fn hardware_counters_are_either_read_or_refused_in_one_line() {
    let variables = [("REPORT", "json"), ("COUNTERS", "instructions,cycles,page_faults")];
    let ran = run("touches", &variables).ok();
    let report = ran.report();
    assert_faults(report.state("touch"), 1000);
    match ran.warnings()[..] {
        [] => assert!(own(report.state("touch"), "instructions") > 1000),
        [line] => assert!(line.contains("goes on without") && line.contains("; "), "{line}"),
        _ => panic!("{}", ran.stderr),
    }
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn threads_that_share_a_core_are_named() {
    let folder = Folder::new();
    folder.run_ranks(&["crowds_one_core"]);
    let descheduled = &folder.report().0["descheduled"];
    assert!(descheduled["share"].as_f64().unwrap() > 0.5, "{descheduled}");
    assert_eq!(descheduled["shared_cores"][0]["threads"], 3);
    for format in ["tree", "html"] {
        assert!(
            words(&folder.cli(&format!("report --format {format}")).ok().stdout)
                .contains("3 threads shared core ")
        );
    }
    assert!(
        words(&folder.cli(&format!("diff {}", folder.path())).ok().stdout)
            .contains("run was descheduled")
    );
}

#[test]
fn a_core_that_another_program_takes_is_told_from_one_that_the_job_shares() {
    let crowded = || {
        cores::pin_to_first();
        let spinning =
            || std::process::Command::new("sh").args(["-c", "while :; do :; done"]).spawn();
        let _neighbours = [(); 2].map(|()| Doomed(spinning().unwrap()));
        Ran::of(&mut scenario("spins", &[("REPORT", "tree")])).ok().stderr
    };
    let text = words(&thread::spawn(crowded).join().unwrap());
    assert!(text.contains("Descheduled: ") && text.contains("Look for other processes"), "{text}");
}
