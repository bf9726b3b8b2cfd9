//! Unmodified programs, with the library in `LD_PRELOAD`.

use timed_state_mpi_suite::{Job, Mpi, preload_library};
use timed_state_tests::{Ran, command};

use crate::shared;

fn sum(mpi: Mpi) -> Job {
    Job::new(3, mpi.compile("sum.cpp", &[])).launched_by(mpi).preloaded()
}

#[test]
fn preloading_is_enough_for_a_report() {
    let job = sum(Mpi::own()).without("TIMED_STATE_REPORT").without("TIMED_STATE_DIR").run().ok();
    assert_eq!(job.stdout, "sum 6\n");
    assert_eq!(job.stderr.matches("MPI takes ").count(), 1, "{}", job.stderr);
    assert!(job.stderr.contains("3 ranks") && job.stderr.contains("MPI_Allreduce"));
}

#[test]
fn a_rust_program_need_not_link_us() {
    let job = || Job::new(2, env!("CARGO_BIN_EXE_mpi-plain"));
    assert_eq!(job().run().ok().stderr, "");
    assert_eq!(job().preloaded().run().ok().report().get("MPI_Barrier", "calls"), 2);
}

#[test]
fn a_process_that_never_calls_mpi_stays_silent() {
    let mut other = command("true");
    other.env("LD_PRELOAD", preload_library()).env("TIMED_STATE_REPORT", "json");
    let ran = Ran::of(&mut other).ok();
    assert_eq!((&*ran.stdout, &*ran.stderr), ("", ""));
}

#[test]
fn a_tool_preloaded_before_or_after_us_keeps_working() {
    let (own, tool) = (preload_library().display().to_string(), shared("tool.c"));
    for both in [format!("{own}:{tool}"), format!("{tool}:{own}")] {
        let job = sum(Mpi::own()).env("LD_PRELOAD", both).run().ok();
        assert_eq!(job.stdout.matches("the tool saw 1\n").count(), 3, "{}", job.stdout);
        assert_eq!(job.report().get("MPI_Allreduce", "calls"), 3);
    }
}

/// The job ran as it would have, and all that we said is one warning with these words.
#[track_caller]
fn check_unchanged(job: Job, words: &str) {
    let job = job.run();
    assert_eq!((job.code, &*job.stdout), (Some(0), "sum 6\n"), "{}", job.stderr);
    assert!(matches!(job.warnings()[..], [one] if one.contains(words)), "{}", job.stderr);
    assert_eq!(job.stderr.lines().count(), 1, "{}", job.stderr);
}

#[test]
fn a_program_of_the_other_mpi_runs_unchanged_with_a_warning() {
    check_unchanged(sum(Mpi::other()), "were built for");
}

#[test]
fn calls_of_every_shape_reach_the_other_mpi_unharmed() {
    let other = Mpi::other();
    let job = Job::new(3, other.compile("collectives.c", &[])).arg("in_place");
    let job = job.launched_by(other).preloaded().run();
    assert_eq!((job.code, job.warnings().len()), (Some(0), 1), "{}", job.stderr);
}

#[test]
fn a_fortran_program_of_the_other_mpi_runs_unchanged_with_a_warning() {
    let job = Job::new(3, Mpi::other().compile("sum.F90", &["-DMODULE"]));
    check_unchanged(job.launched_by(Mpi::other()).preloaded(), "were built for");
}

/// Debian builds it with Open MPI, so for MPICH's library it is a program of the other MPI.
#[test]
fn hpcc_passes_its_own_checks() {
    let job = Job::new(2, "hpcc").launched_by(Mpi::OpenMpi).preloaded();
    std::fs::write(job.folder().join("hpccinf.txt"), include_str!("hpccinf.txt")).unwrap();
    let job = job.run();
    assert_eq!(job.code, Some(0), "{}", job.stderr);
    let results = std::fs::read_to_string(job.folder().join("hpccoutf.txt")).unwrap();
    assert!(results.contains("Success=1"), "{results}");
    if Mpi::own() == Mpi::Mpich {
        assert!(matches!(job.warnings()[..], [one] if one.contains("were built for")));
        return;
    }
    let report = job.report();
    assert_eq!(report.0["complete"], true);
    let sum = |names: &str, key: &str| -> u64 {
        let of = |name| report.state(&format!("MPI_{name}"))[key].as_u64();
        names.split(' ').filter_map(of).sum()
    };
    let sent = sum("Send Ssend Isend Issend Sendrecv", "bytes_sent");
    let completing = "Recv Sendrecv Wait Waitall Waitany Test Testany";
    assert!(sent > 0);
    assert_eq!(sum(completing, "bytes_received"), sent);
    assert_eq!(job.matrix().iter().map(|cell| cell.3).sum::<u64>(), sent);
}
