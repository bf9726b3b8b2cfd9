//! Signals, a lack of memory and worker processes cost the program nothing, and its profile no more than they must.

use timed_state_tests::installed::names_in;
use timed_state_tests::{Ran, Report};

use crate::Project;

fn built() -> Project {
    let project = Project::new();
    project.build("program", "endings.c", "-O1 -Wno-use-after-free SHARED");
    project
}

#[track_caller]
fn compare(project: &Project, before: &str, words: &str) -> Ran {
    project.compare(&format!("{before} TIMED_STATE_REPORT=${{RUN:+json}} $RUN ./program {words}"))
}

fn incidents(report: &Report, key: &str) -> u64 {
    report.0["incidents"][key].as_u64().unwrap_or(0)
}

#[test]
#[ignore = "needs GCC"]
fn exit_in_a_handler_gets_its_report_wherever_the_signal_comes() {
    let project = built();
    for _ in 0..40 {
        let ran = Ran::of(&mut project.command("program time-limit"));
        assert_eq!((ran.code, ran.warnings()), (Some(libc::SIGALRM), vec![]));
        assert!(ran.report().get("inner", "calls") > 0);
    }
}

#[test]
#[ignore = "needs GCC"]
fn exit_in_a_handler_needs_no_lock_of_malloc() {
    let ran = compare(&built(), "", "broken-heap");
    assert_eq!((ran.code, ran.report().get("inner", "calls")), (Some(libc::SIGABRT), 1));
}

#[test]
#[ignore = "needs GCC"]
fn a_program_that_skips_its_exit_hooks_gets_its_report() {
    assert_eq!(compare(&built(), "", "underscore").report().get("inner", "calls"), 5);
}

#[test]
#[ignore = "needs GCC"]
fn threads_that_crash_together_leave_one_whole_report() {
    assert_eq!(compare(&built(), "", "crash-together").report().get("inner", "calls"), 2);
}

#[test]
#[ignore = "needs GCC"]
fn a_handler_may_call_timed_code() {
    let project = built();
    for how in ["interrupted", "interrupted-unblocked"] {
        let report = project.run(&format!("program {how}")).report();
        // Only the handler calls `outer`, so that is never timed.
        assert_eq!(
            [report.get("inner", "calls"), report.get("outer", "calls")],
            [30_000, 0],
            "{how}"
        );
    }
}

#[test]
#[ignore = "needs GCC"]
fn a_handler_of_the_program_s_gets_none_of_our_signals() {
    let ran = compare(&built(), "TIMED_STATE_STACKS=${RUN:+signal,1000Hz}", "takes-the-signal");
    assert_eq!(ran.stdout, "0\n");
    assert!(
        matches!(ran.warnings()[..], [one] if one.contains("sampling has stopped")),
        "{}",
        ran.stderr
    );
}

#[test]
#[ignore = "needs GCC"]
fn without_any_memory_we_record_less_and_say_so() {
    let report =
        compare(&built(), "ulimit -v 1000000; TIMED_STATE_TRACE=${RUN:+1}", "exhausted").report();
    assert_eq!(incidents(&report, "ranks_short_of_memory"), 1);
    assert!(report.get("inner", "calls") > 30_000);
}

#[test]
#[ignore = "needs GCC"]
fn everything_together_takes_at_most_64_mb_of_address_space() {
    let project = built();
    let kibibytes = |line: &str| -> u64 { project.shell(line).ok().stdout.trim().parse().unwrap() };
    let bare = kibibytes("sed -n 's/VmSize:\\(.*\\)kB/\\1/p' /proc/self/status");
    let all = kibibytes(
        "ulimit -v 1000000; TIMED_STATE_TRACE=1 TIMED_STATE_BUDGET=1% $RUN ./program address-space",
    );
    assert!((all - bare) << 10 < 64_000_000, "{all} KiB, and {bare} KiB without us");
}

#[test]
#[ignore = "needs GCC"]
fn workers_are_part_of_their_parent_s_run() {
    for (how, paths) in [
        ("forked", &["outer: 1", "outer > job: 40"][..]),
        ("first", &["job: 40"]),
        ("thread-exit", &["outer: 1", "outer > job: 40"]),
        ("exec", &["job: 40", "outer: 1"]),
        ("other", &["outer: 1"]),
    ] {
        let project = built();
        let report = compare(&project, "", &format!("workers {how}")).report();
        assert_eq!(report.paths(), paths, "{how}");
        assert_eq!(incidents(&report, "workers_missing"), 0, "{how}");
        assert_eq!(names_in(&project.0.path().join("timed-state-runs")).len(), 1, "{how}");
    }
}

#[test]
#[ignore = "needs GCC"]
fn the_report_tells_of_workers_that_were_killed() {
    assert_eq!(incidents(&built().run("program workers killed").report(), "workers_missing"), 2);
}

#[test]
#[ignore = "needs GCC"]
fn a_worker_that_outlives_its_parent_saves_itself() {
    let project = built();
    compare(&project, "", "workers orphan");
    assert_eq!(names_in(&project.0.path().join("timed-state-runs")).len(), 3);
}

#[test]
#[ignore = "needs GCC"]
fn the_report_tells_of_workers_that_computed_in_no_state() {
    assert_eq!(
        incidents(&built().run("program workers stateless").report(), "workers_without_states"),
        2
    );
}

#[test]
#[ignore = "needs GCC"]
fn a_worker_that_is_killed_late_leaves_its_checkpoint() {
    let project = built();
    let report = project.shell("TIMED_STATE_REPORT=json $RUN ./program workers long").ok().report();
    assert_eq!((report.get("job", "calls"), incidents(&report, "workers_missing")), (20, 1));
    assert_eq!(names_in(&project.0.path().join("timed-state-runs")).len(), 2);
}
