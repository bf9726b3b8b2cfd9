//! Calls on files under `timed-state run`: they do what they did, and are counted exactly.

use serde_json::{Value, json};
use timed_state_tests::{Ran, Report};

use crate::Project;

fn project(flags: &str) -> Project {
    let project = Project::new();
    project.build("files", "files.c", &format!("-O2 -Wno-clobbered {flags}"));
    project
}

fn compare(project: &Project, what: &str) -> Ran {
    // Checkpoints and a trace are files too, but ours.
    let variables = "TIMED_STATE_REPORT=json TIMED_STATE_CHECKPOINT=10ms";
    let traced = project.compare(&format!("{variables} TIMED_STATE_TRACE=1 $RUN ./files {what}"));
    let ran = project.compare(&format!("{variables} $RUN ./files {what}"));
    assert_eq!(
        (ran.code, ran.warnings(), traced.warnings()),
        (Some(0), vec![], vec![]),
        "{}",
        ran.stdout
    );
    ran
}

/// Each file's name, calls, bytes read, bytes written, requests and small requests.
fn files(report: &Report) -> Value {
    let keys = ["name", "calls", "bytes_read", "bytes_written", "requests", "small_requests"];
    let row = |file: &Value| Value::from_iter(keys.map(|key| file[key].clone()));
    report.0["files"].as_array().unwrap().iter().map(row).collect()
}

#[test]
#[ignore = "needs GCC"]
fn calls_on_descriptors_are_counted_for_regular_files_alone() {
    for flags in ["", "-D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64 -Wl,-z,now"] {
        let report = compare(&project(flags), "descriptors").report();
        let found = files(&report);
        let [by_link, data, other, third] = &found.as_array().unwrap()[..] else {
            panic!("{found}")
        };
        assert!(by_link[0].as_str().unwrap().ends_with("/other.bin") && by_link[3] == 5, "{found}");
        assert_eq!(*data, json!(["data.bin", 1006, 130, 108_222, 1003, 1002]));
        assert_eq!((&other[1], &third[3]), (&json!(1), &json!(1)));
        let write = report.state("write");
        assert_eq!(
            json!([write["group"], write["role"], write["calls"], write["bytes_sent"]]),
            json!(["IO", "file_io", 1004, 108_228])
        );
    }
}

#[test]
#[ignore = "needs GCC"]
fn calls_on_streams_print_and_scan_the_same() {
    for flags in ["", "-D_FORTIFY_SOURCE=2"] {
        let ran = compare(&project(flags), "streams");
        assert!(
            ran.stdout.starts_with(
                "58 1 2 3 4 5 6 seven 0.1 0.2 0.3 0.4 0.5 0.6 0.7 0.8 0.9 1.5\n12 3.5\n"
            ),
            "{}",
            ran.stdout
        );
        let found = files(&ran.report());
        let formatted = if cfg!(target_arch = "x86_64") { 58 } else { 0 };
        assert_eq!(
            json!([found[0][0], found[0][2], found[0][3]]),
            json!(["text.txt", 159, 107 + formatted]),
            "{found}"
        );
    }
}

#[test]
#[ignore = "needs GCC"]
fn a_signal_s_handler_may_write_whatever_it_has_interrupted() {
    let report = compare(&project(""), "handlers").report();
    assert!(report.get("write", "calls") > 3000);
}

#[test]
#[ignore = "needs GCC"]
fn children_and_cancelled_threads_leave_the_parent_s_figures_right() {
    let report = compare(&project(""), "children").report();
    assert_eq!(files(&report)[0][3], 120, "{}", files(&report));
}

#[test]
#[ignore = "needs GCC"]
fn a_constructor_and_its_thread_may_write() {
    let project = project("");
    project.build("library.so", "files.c", "-O2 -shared -fPIC -DLIBRARY -Wno-unused");
    let expected = json!([["by constructor", 3, 0, 3, 1, 1], ["by its thread", 3, 0, 3, 1, 1]]);
    assert_eq!(files(&compare(&project, "constructor").report()), expected);
}

#[test]
#[ignore = "needs GCC"]
fn a_small_tool_gets_no_report_for_using_a_file() {
    assert_eq!(project("").compare("$RUN ./files briefly").stderr, "");
}
