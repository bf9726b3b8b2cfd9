//! MPI calls from unusual places, and jobs whose ranks differ.

use timed_state_mpi_suite::{Job, Mpi, preload_library};

use crate::{c, rust, shared};

fn preloading(other: &std::path::Path) -> String {
    format!("{}:{}", preload_library().display(), other.display())
}

#[test]
fn a_library_may_start_and_end_mpi_in_its_constructor_and_destructor() {
    let library = Mpi::own().compile("hosts.c", &["-DLIBRARY", "-shared", "-fPIC"]);
    let job = c(2, "hosts.c", "library").env("LD_PRELOAD", preloading(&library)).run().ok();
    let report = job.report();
    assert_eq!(
        report.paths(),
        ["MPI_Barrier: 2", "MPI_Bcast: 2", "MPI_Finalize: 2", "MPI_Init: 2"]
    );
    assert_eq!((report.get("MPI_Send", "calls"), &report.0["command"][1]), (0, &"library".into()));
}

#[test]
fn the_program_s_own_calls_in_a_callback_count() {
    let job = c(2, "hosts.c", "callback").run().ok();
    assert_eq!(job.report().path("MPI_Comm_free > MPI_Send")["calls"], 1);
    assert_eq!(job.matrix(), [(0, 1, 1, 4)]);
}

#[test]
fn the_gather_runs_no_callback_of_the_program_s() {
    assert_eq!(c(2, "hosts.c", "guarded").run().ok().report().0["ranks"], 2);
}

#[test]
fn a_communicator_may_be_used_while_it_is_freed() {
    for traced in ["0", "1"] {
        let job = c(2, "hosts.c", "freed").env("TIMED_STATE_TRACE", traced).run().ok();
        assert_eq!(job.matrix(), [(0, 0, 3, 12), (0, 1, 2, 8), (1, 0, 2, 8), (1, 1, 3, 12)]);
    }
}

#[test]
fn the_process_ends_with_the_program_s_last_thread() {
    let job = c(1, "hosts.c", "pthread_exit").env("TIMED_STATE_TRACE", "1").run().ok();
    assert_eq!(job.stdout, "the last thread\n");
}

#[test]
fn rank_0_reports_before_it_aborts() {
    let job = c(1, "hosts.c", "abort").env("TIMED_STATE_REPORT_FILE", "report").run();
    let report = std::fs::read_to_string(job.folder().join("report")).unwrap();
    assert!(job.code != Some(0) && report.contains(r#""complete":false"#), "{report}");
}

#[test]
fn with_a_report_for_each_rank_the_job_s_has_a_file_of_its_own() {
    let job = rust(2, "sum").env("TIMED_STATE_REPORT_FILE", "report-%r").run().ok();
    for (name, ranks) in [("0", 1), ("1", 1), ("all", 2)] {
        let report = std::fs::read_to_string(job.folder().join(format!("report-{name}"))).unwrap();
        let report: serde_json::Value = report.parse().unwrap();
        assert_eq!((&report["ranks"], &report["size"]), (&ranks.into(), &2.into()), "{name}");
    }
}

#[test]
fn a_trace_may_begin_after_a_communicator_s_first_use() {
    let job = rust(2, "traces-late").run().ok();
    assert_eq!(job.matrix(), [(0, 1, 1, 4), (1, 0, 1, 4)]);
    assert_eq!(job.bytes("MPI_Wait"), [(0, 4); 2]);
}

#[test]
fn ranks_with_different_settings_get_a_warning() {
    let program = env!("CARGO_BIN_EXE_mpi-scenario");
    let job =
        rust(1, "sum").and(2, "env").arg("TIMED_STATE_FILTER=-sum").arg(program).arg("sum").run();
    let expected = "TIMED_STATE_FILTER is \"-sum\" on ranks 1-2, and not set on rank 0";
    assert!(matches!(job.warnings()[..], [line] if line.contains(expected)), "{}", job.stderr);
}

#[test]
fn a_program_may_use_only_sessions() {
    let job = c(2, "hosts.c", "session").env("TIMED_STATE_TRACE", "1").run();
    assert_eq!(job.code, Some(0), "{}", job.stderr);
    // Open MPI has sessions from version 5 on.
    if Mpi::own() == Mpi::Mpich || job.stdout != "no sessions\n".repeat(2) {
        assert_eq!(job.bytes("MPI_Sendrecv_replace"), [(4, 4); 2]);
    }
}

#[test]
fn a_program_of_the_standard_abi_runs_unchanged_with_a_warning() {
    let flags = ["-DSTANDARD_ABI", "-shared", "-fPIC", "-Wl,--as-needed,-soname,libmpi_abi.so.0"];
    let library = Mpi::own().compile("hosts.c", &flags);
    let job = Job::new(1, "true").env("LD_PRELOAD", preloading(&library)).run();
    assert!(
        matches!(job.warnings()[..], [line] if line.contains("MPI's standard ABI")),
        "{}",
        job.stderr
    );
}

#[test]
fn a_cancelled_send_is_taken_off_the_path_that_sent_it() {
    let report = rust(1, "cancels").env("LD_PRELOAD", shared("cancelling.c")).run().ok().report();
    let sent = |path: &str| report.path(&format!("{path} > MPI_Issend"))["bytes_sent"].as_u64();
    assert_eq!([sent("cancelled"), sent("kept")], [Some(0), Some(4)]);
}

#[test]
fn threads_that_complete_each_other_s_requests_lose_no_byte() {
    let job = rust(1, "hands-requests-over").run().ok();
    assert_eq!(job.report().get("MPI_Waitany", "bytes_received"), 4 * 4000);
}
