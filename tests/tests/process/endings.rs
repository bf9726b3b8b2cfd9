use crate::{MS, json, run};

#[test]
fn exit_inside_a_state_ends_it_and_keeps_the_status() {
    let ran = run("exits", &[("REPORT", "json")]);
    assert_eq!(ran.code, Some(3));
    assert!(ran.report().get("outer", "min_ns") >= 9 * MS);
}

#[test]
fn panics_unwind_their_states() {
    let ran = run("panics", &[("REPORT", "json")]);
    assert_eq!(ran.code, Some(101));
    assert_eq!(ran.report().paths(), ["leaf: 1", "outer: 2"]);
}

#[test]
fn a_forked_child_records_afresh_and_is_part_of_its_parent_s_report() {
    assert_eq!(json("forks").paths(), ["leaf: 1", "outer: 1", "outer > leaf: 20000"]);
}

#[test]
fn calls_from_a_thread_s_destructors_are_counted() {
    let report = json("destructors");
    assert_eq!(report.paths(), ["leaf: 2000", "nap: 2", "outer: 2"]);
    assert_eq!(report.0["threads"], 3);
}

#[test]
fn the_report_does_not_wait_for_the_lock_on_stderr() {
    assert_eq!(json("exits_holding_stderr").paths(), ["leaf: 1"]);
}

#[test]
fn a_report_that_nobody_reads_raises_no_signal() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut program = crate::scenario("minds_sigpipe", &[("REPORT", "tree")]);
    assert_eq!(program.stderr(writer).status().unwrap().code(), Some(0));
}

#[test]
fn a_deep_tree_is_reported_from_a_small_stack() {
    for format in ["json", "tree"] {
        assert_eq!(run("exits_on_a_small_stack", &[("REPORT", format)]).code, Some(3));
    }
}

#[test]
fn the_program_keeps_its_errno() {
    let settings = [("DIR", "/dev/null/run"), ("TRACE", "1"), ("COUNTERS", "cycles")];
    let ran = run("keeps_errno", &settings);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
}
