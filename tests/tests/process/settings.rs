use crate::{json, run};

#[test]
fn the_filter_s_last_match_wins() {
    let ran = run("plain", &[("REPORT", "json"), ("FILTER", "-*,+group:scen*,-outer")]).ok();
    assert_eq!(ran.report().paths(), ["leaf: 1001", "nap: 1"]);
    assert_eq!(ran.warnings(), [""; 0]);
}

#[test]
fn the_filter_changes_while_running() {
    assert_eq!(json("refilter").paths(), ["leaf: 1", "nap: 1", "outer: 1", "outer > leaf: 1"]);
}

#[test]
fn each_mistake_gets_one_warning_with_the_nearest_word() {
    for (variable, value, advice) in [
        ("FILTER", "-laef", "\"-laef\" matches no state; the nearest is \"-leaf\""),
        ("FILTER", "-group:scenaroi", "the nearest is \"-group:scenario\""),
        ("FILTER", "-scenario", "the nearest is \"-group:scenario\""),
        ("FILTER", "-something else entirely", "matches no state"),
        ("FILTER", "leaf,-", "lacks a pattern"),
        ("REPORT", "jsno", "did you mean \"json\"?"),
        ("CLOCK", "tcs", "did you mean \"tsc\"?"),
        ("REPROT", "json", "did you mean TIMED_STATE_REPORT?"),
    ] {
        let ran = run("with_init", &[(variable, value)]).ok();
        assert!(
            matches!(ran.warnings()[..], [warning] if warning.contains(advice)),
            "{value}: {}",
            ran.stderr
        );
        assert!(ran.stderr.contains(" 1,000 "));
    }
}

#[test]
fn preloading_beside_a_linked_runtime_says_how_to_get_one_profile() {
    let ran = run("plain", &[("$LD_PRELOAD", "/missing/libtimed_state_mpi.so")]).ok();
    assert!(
        matches!(ran.warnings()[..], [warning] if warning.contains("use timed_state_mpi as _"))
    );
}
