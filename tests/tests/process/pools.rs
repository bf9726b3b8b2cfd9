use timed_state_tests::sum_for;

use crate::{Folder, MS, json, run};

#[test]
fn adopted_work_appears_below_its_caller_and_shares_add_up() {
    let report = json("adopts");
    assert_eq!(report.paths(), ["outer: 1", "outer > leaf: 1", "outer > nap: 1", "thief: 1"]);
    let figure = |name, key| report.get(name, key);
    assert!(
        figure("outer", "helper_ns") >= 99 * MS
            && figure("outer", "total_ns") <= report.0["wall_ns"].as_u64().unwrap()
    );
    assert!(figure("thief", "total_ns") >= figure("thief", "self_ns") + 99 * MS);
    assert!(figure("outer", "thread_ns") >= figure("outer", "total_ns") + 129 * MS);
    let whole = figure("outer", "thread_ns")
        + figure("thief", "thread_ns")
        + report.0["untimed_ns"].as_u64().unwrap()
        + report.0["overhead_ns"].as_u64().unwrap();
    assert_eq!(
        (&report.0["thread_ns"], &report.state("outer")["by_thread"]["threads"]),
        (&whole.into(), &3.into())
    );
    let text = run("adopts", &[("REPORT", "tree")]).ok().stderr;
    assert!(text.contains(" wall  threads ") && text.contains("busiest thread"), "{text}");
}

#[test]
fn a_path_outlives_its_thread_and_its_first_handle() {
    let expected =
        ["leaf: 1", "outer: 1", "taker: 1", "taker > taken: 1", "taker > taken > leaf: 1000"];
    assert_eq!(json("keeps_paths").paths(), expected);
}

#[test]
fn stolen_and_nested_jobs_stay_below_their_own_callers() {
    let expected = [
        "left: 1",
        "left > halve: 9999",
        "left > halve > leaf: 5000",
        "right: 1",
        "right > outer: 50",
        "right > outer > halve: 9950",
        "right > outer > halve > leaf: 5000",
    ];
    (0..5).for_each(|_| assert_eq!(json("steals").paths(), expected));
}

#[test]
fn a_parallel_iterator_s_whole_chain_is_adopted() {
    let expected = "collect: 1, collect > before: 1000, filter: 1, filter > before: 1000, filter > leaf: 10, flat: 1, flat > before: 3000, \
                    nested: 1, nested > outer: 10, nested > outer > leaf: 10000, skip: 1, skip > before: 1000, skip > leaf: 100, \
                    zip: 1, zip > before: 1000, zip > leaf: 1000";
    assert_eq!(json("iterates").paths().join(", "), expected);
}

#[test]
fn plain_rayon_s_work_is_below_the_state_that_waits_for_it() {
    let report = json("uses_plain_rayon");
    let expected = "calls: 20, calls > outer: 10000, calls > outer > leaf: 10000, counts: 20, divide: 3980, in a pool: 20, \
                    in a pool > left: 20, in a pool > left > nap: 20, in a pool > right: 20, in a pool > right > nap: 20, leaf: 7";
    assert_eq!(report.paths().join(", "), expected);
    assert_eq!(report.state("counts")["counters"]["cells"], 20_000);
    assert_eq!(report.0["counters"]["cells"], 20_007);
}

#[test]
fn under_install_it_is_below_the_state_on_the_worker_that_runs_the_calling_code() {
    let report = json("installs");
    assert_eq!(report.paths(), ["outer: 1", "outer > solve: 3", "outer > solve > job: 9"]);
    assert_eq!(report.state("solve")["counters"]["cells"], 6);
}

#[test]
fn the_work_of_a_pool_with_two_callers_goes_to_neither_and_the_report_says_so() {
    let report = json("shares_a_pool");
    assert_eq!(report.paths(), ["leaf: 20", "left: 1", "right: 1"]);
    assert_eq!(report.0["incidents"]["ranks_with_shared_pool"], 1);
}

#[test]
fn the_time_and_the_samples_of_workers_without_states_are_their_caller_s() {
    let report = run("waits_for_bare_jobs", &[("REPORT", "json"), ("STACKS", "signal,1000Hz")])
        .ok()
        .report();
    let [heavy, light] = ["heavy", "light"].map(|name| report.get(name, "helper_ns") / MS);
    assert!((400..600).contains(&heavy) && (120..240).contains(&light), "{heavy} and {light}");
    for (state, other) in [("heavy", "light"), ("light", "heavy")] {
        let code = report.state(state)["code"].as_array().unwrap();
        let samples = code.iter().map(|line| line["samples"].as_u64().unwrap()).sum::<u64>();
        assert!(
            samples > 10 && sum_for(&report.state(state)["code"], other, "samples") == 0,
            "{code:?}"
        );
    }
    assert!(report.state("nap")["helper_ns"].as_u64() < Some(20 * MS));
}

#[test]
fn locks_report_waiting_and_holding_apart() {
    let folder = Folder::new();
    folder.run_ranks(&["contends", "contends"]);
    let report = folder.report();
    assert_eq!(
        ["table 1 (read wait)", "table 1 (write wait)", "table 1 (write hold)", "step (wait)"]
            .map(|name| report.get(name, "calls")),
        [2, 0, 2, 4]
    );
    assert!(
        report.get("queue (wait)", "max_ns") >= 19 * MS
            && report.get("queue (hold)", "max_ns") >= 19 * MS
    );
    assert!(
        report.path("sleeper")["self_ns"].as_u64() >= Some(200 * MS),
        "time on a condition variable is not holding"
    );
    assert_eq!(report.state("queue (wait)")["role"], "lock");
    assert!(
        report.paths().iter().any(|path| path.starts_with("tests/src/bin/scenario/pools.rs:")
            && path.ends_with("(hold): 4"))
    );
}

#[test]
fn a_group_s_thread_time_holds_the_groups_below_it() {
    let folder = Folder::new();
    folder.run_ranks(&["contends"]);
    let report = folder.cli("report --by group --format json").ok().report();
    assert!(report.get("locks", "thread_ns") > report.get("locks", "self_ns") + 19 * MS);
}
