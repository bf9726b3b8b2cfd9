//! Merging the ranks never gets in the program's way, and reports what it can.

use timed_state_mpi_suite::{Job, Mpi, preload_library};
use timed_state_tests::installed::names_in;

use crate::{c, rust};

#[test]
fn a_rank_that_finalizes_early_completes_no_collective_of_another_s() {
    for traced in ["0", "1"] {
        let job = c(2, "hosts.c", "early").env("TIMED_STATE_TRACE", traced).run();
        assert!(job.folder().join("pending").exists(), "{}", job.stderr);
    }
}

#[test]
fn a_job_that_is_partly_wrapped_ends_with_a_report_of_the_ranks_that_are() {
    let program = Mpi::own().compile("hosts.c", &[]);
    let preload = format!("LD_PRELOAD={}", preload_library().display());
    for (wrapped, traced) in [(0, "0"), (1, "0"), (0, "1"), (1, "1")] {
        let word = |rank| if rank == wrapped { &preload } else { "LD_PRELOAD=" };
        let rank = |job: Job, rank| job.arg(word(rank)).arg(&program).arg("matchable");
        let job = rank(rank(Job::new(1, "env"), 0).and(1, "env"), 1)
            .env("TIMED_STATE_TRACE", traced)
            .run()
            .ok();
        assert_eq!(job.stdout, "sum 2, got 42\n".repeat(2));
        assert_eq!(job.report().0["missing_ranks"].to_string(), format!("[{}]", 1 - wrapped));
        assert!(names_in(&job.saved()).iter().all(|name| !name.starts_with('.')));
    }
}

#[test]
fn a_report_that_only_one_rank_asks_for_has_all() {
    let job = Job::new(1, "env").without("TIMED_STATE_REPORT").without("TIMED_STATE_DIR");
    let program = env!("CARGO_BIN_EXE_mpi-scenario");
    let job = job
        .arg("TIMED_STATE_REPORT=json")
        .arg(program)
        .arg("sum")
        .and(2, program)
        .arg("sum")
        .run()
        .ok();
    assert_eq!(job.report().get("MPI_Allreduce", "calls"), 3);
    assert_eq!(names_in(job.folder()), [""; 0]);
}

#[test]
fn calls_after_mpi_finalize_are_reported() {
    assert_eq!(rust(3, "works-after").run().ok().report().get("output", "calls"), 3);
}

#[test]
fn a_rank_that_goes_on_for_long_counts_until_mpi_finalize() {
    let job = c(2, "hosts.c", "lingers").env("TIMED_STATE_SAVE_TIMEOUT", "1s").run().ok();
    let report = job.report();
    assert_eq!(
        (&report.0["ranks"], &report.0["incidents"]["ranks_cut_at_finalize"]),
        (&2.into(), &1.into())
    );
    assert_eq!(names_in(&job.saved()).len(), 2);
}

#[test]
fn a_rank_that_fails_after_mpi_finalize_does_not_get_the_report_killed() {
    let job = c(2, "hosts.c", "fails").run();
    assert_eq!((job.code, &job.report().0["ranks"]), (Some(5), &2.into()));
}

#[test]
fn ranks_merge_although_their_folder_cannot_be_written() {
    let job = c(3, "hosts.c", "plain")
        .without("TIMED_STATE_DIR")
        .env("_TIMED_STATE_RUN_FOLDER", "/dev/null/runs")
        .run();
    assert_eq!((job.warnings().len(), &job.report().0["ranks"]), (1, &3.into()), "{}", job.stderr);
}

#[test]
fn ranks_can_merge_over_mpi_instead() {
    let job = rust(3, "sum").env("TIMED_STATE_GATHER", "mpi").run().ok();
    assert_eq!(job.report().get("MPI_Allreduce", "calls"), 3);
}

#[test]
#[cfg_attr(open_mpi, ignore = "Open MPI's own MPI_Abort hangs then")]
fn abort_in_a_handler_needs_no_lock_of_malloc() {
    let job = c(2, "hosts.c", "broken-heap").env("TIMED_STATE_REPORT_FILE", "report").run();
    assert_eq!(job.code, Some(50 + libc::SIGABRT), "{}", job.stderr);
    assert!(std::fs::read_to_string(job.folder().join("report")).unwrap().contains("MPI_Init"));
}
