//! `timed-state run` between `mpiexec` and the program.

use std::ffi::OsStr;

use timed_state_mpi_suite::{Ended, Job, Mpi, prefix, preload_library};

fn run(ranks: u32, mpi: Mpi, words: &[&dyn AsRef<OsStr>]) -> Ended {
    let prefix = prefix(env!("CARGO_BIN_EXE_mpi-command"));
    let job = Job::new(ranks, prefix.command()).arg("run");
    words.iter().fold(job, Job::arg).launched_by(mpi).run()
}

#[test]
fn the_library_is_found_for_c_for_fortran_and_behind_a_wrapper() {
    let own = Mpi::own();
    let (cpp, fortran) = (own.compile("sum.cpp", &[]), own.compile("sum.F90", &["-DMODULE"]));
    for job in [run(3, own, &[&cpp]), run(3, own, &[&"--", &fortran]), run(3, own, &[&"env", &cpp])]
    {
        assert_eq!(job.ok().report().get("MPI_Allreduce", "calls"), 3);
    }
}

#[test]
fn a_program_that_no_library_fits_runs_with_one_warning() {
    let other = Mpi::other();
    let job = run(3, other, &[&other.compile("sum.F90", &["-DMODULE"])]);
    assert_eq!((job.code, &*job.stdout), (Some(0), "sum 6\n"), "{}", job.stderr);
    assert!(
        matches!(job.warnings()[..], [one] if one.contains("MPI calls are not timed") && one.contains("install.sh")),
        "{}",
        job.stderr
    );
}

#[test]
fn the_flags_turn_on_what_they_name() {
    let program = Mpi::own().compile("sum.cpp", &[]);
    let job = run(
        2,
        Mpi::own(),
        &[&"--dir=saved", &"--trace", &"--preload", &preload_library(), &program],
    )
    .ok();
    let settings = &job.profiles()[1].process.settings;
    assert_eq!(settings["TIMED_STATE_TRACE"], "on");
    assert_eq!(job.report().get("MPI_Allreduce", "calls"), 2);
}

#[test]
fn a_program_that_links_the_wrappers_gets_no_others() {
    let report = run(2, Mpi::own(), &[&env!("CARGO_BIN_EXE_mpi-scenario"), &"sum"]).ok().report();
    assert_eq!(report.path("sum > MPI_Allreduce")["calls"], 2);
}
