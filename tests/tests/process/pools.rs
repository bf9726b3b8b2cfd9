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
