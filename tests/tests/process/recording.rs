use crate::{MS, json, run};

#[test]
fn every_clock_gives_exact_counts_and_true_times() {
    for clock in ["", "os", "quanta"] {
        let report = run("plain", &[("REPORT", "json"), ("CLOCK", clock)]).ok().report();
        assert_eq!(report.paths(), ["leaf: 1", "outer: 1", "outer > leaf: 1000", "outer > nap: 1"]);
        assert!(
            (19 * MS..=report.0["wall_ns"].as_u64().unwrap())
                .contains(&report.get("nap", "total_ns"))
        );
        let below = report.path("outer > leaf")["total_ns"].as_u64().unwrap()
            + report.get("nap", "total_ns");
        assert!(
            (report.get("outer", "self_ns") + below).abs_diff(report.get("outer", "total_ns")) <= 2
        );
        let ordered =
            ["min_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns"].map(|key| report.get("leaf", key));
        assert!(ordered.is_sorted() && ordered[4] > 0, "{ordered:?}");
        assert!(clock.is_empty() || report.0["clock"]["source"] == clock);
    }
}

#[test]
fn mutual_recursion_counts_once_and_keeps_the_tree_small() {
    let report = json("recursion");
    assert_eq!(report.paths(), ["even: 1001", "even > nap: 1", "even > odd: 1000"]);
    let total = report.get("even", "total_ns");
    assert!(
        total <= report.0["wall_ns"].as_u64().unwrap()
            && (19 * MS..=total).contains(&report.get("odd", "total_ns"))
    );
    assert!(
        ["even", "odd", "nap"]
            .map(|name| report.get(name, "self_ns"))
            .iter()
            .sum::<u64>()
            .abs_diff(total)
            <= 3
    );
}

#[test]
fn a_future_is_busy_only_in_its_polls() {
    let report = json("futures");
    assert_eq!(report.paths(), ["nap: 1", "task: 2", "task > leaf: 2", "task > nap: 1"]);
    assert!(report.get("task", "max_ns") >= 9 * MS);
    assert!(report.get("task", "elapsed_ns") >= report.get("task", "total_ns") + 199 * MS);
}

#[test]
fn snapshots_see_live_idle_and_ended_threads_and_subtract() {
    // A call that the budget has turned to counting is in no histogram.
    let report = run("snapshots", &[("REPORT", "json"), ("BUDGET", "off")]).ok().report();
    assert_eq!(report.get("leaf", "calls"), 300_010);
}

#[test]
fn ended_threads_fold_without_loss() {
    let report = json("churn");
    assert_eq!(report.paths(), ["outer: 1001", "outer > leaf: 1000"]);
    assert_eq!(report.0["threads"], 1001);
}

#[test]
fn guards_can_be_replaced_and_forgotten() {
    let report = json("handover");
    assert_eq!(["first", "second", "forgotten"].map(|name| report.get(name, "calls")), [1, 1, 1]);
    assert!(report.path("second > nap")["total_ns"].as_u64() >= Some(19 * MS));
    assert_eq!(report.path("leaf")["calls"], 1);
    assert_eq!(report.0["incidents"]["guards_cut"], 1);
}

#[test]
fn run_time_states_past_the_limit_share_one_row() {
    let report = json("many_names");
    assert_eq!(
        (report.get("file 0", "calls"), report.get("(more states)", "calls")),
        (2, 66_000 - 65_536)
    );
    assert_eq!(report.0["incidents"]["states_past_limit"], 66_000 - 65_536);
}
