//! The preload library beside other copies of the runtime, and beside libraries that are loaded late.

use timed_state_mpi_suite::{Job, Mpi};
use timed_state_tests::built_library;

#[test]
fn a_c_program_s_states_hold_its_regions_and_its_mpi_calls() {
    let header = concat!("-I", env!("CARGO_MANIFEST_DIR"), "/../../capi/include");
    let library = built_library("libtimed_state_capi.so");
    let program = Mpi::own().compile("marked.c", &["-fopenmp", header, library.to_str().unwrap()]);
    let report = Job::new(2, program).preloaded().run().ok().report();
    assert_eq!(report.path("solve > MPI_Allreduce")["calls"], 2);
    assert_eq!(report.path("solve > omp parallel 0 in main")["calls"], 2);
    assert_eq!(report.path("solve > omp parallel 0 in main > sweep")["calls"], 4);
}

/// A job of `drive.py`, whose mpi4py loads `mpi`.
fn python(ranks: u32, mpi: Mpi) -> Job {
    let python = std::env::var("PYTHON").expect("PYTHON names a Python that has mpi4py");
    let job = Job::new(ranks, python).arg(concat!(env!("CARGO_MANIFEST_DIR"), "/python/drive.py"));
    let link = |to: &str, name| std::os::unix::fs::symlink(to, job.folder().join(name)).unwrap();
    link(built_library("libtimed_state_test_extension.so").to_str().unwrap(), "solver.so");
    // The wheel asks for MPICH by the name that Debian does not give it.
    link(&format!("/usr/lib/{}-linux-gnu/libmpich.so.12", std::env::consts::ARCH), "libmpi.so.12");
    let libraries = std::env::var("LD_LIBRARY_PATH").unwrap_or_default() + ":.";
    let job = job.env("PYTHONPATH", ".").env("LD_LIBRARY_PATH", libraries);
    job.env("MPI4PY_MPIABI", mpi.family()).launched_by(mpi).preloaded()
}

#[test]
fn an_extension_s_mpi_calls_stand_below_its_states_in_the_one_report() {
    for when in ["first", "last"] {
        let job = python(2, Mpi::own()).arg(when).run().ok();
        let report = job.report();
        assert_eq!((&*job.stdout, job.profiles().len()), ("sum 3\n", 2));
        assert_eq!(report.path("solve > residual > MPI_Allreduce")["calls"], 10);
        assert_eq!(report.get("assemble", "calls"), if when == "first" { 2 } else { 0 });
        assert_eq!(job.bytes("MPI_Allreduce"), [(40, 40); 2]);
        // mpi4py takes the forms for large counts where MPI has them.
        let has_large_counts = report.paths().contains(&"MPI_Bcast_c: 2".to_owned());
        let broadcast = if has_large_counts { "MPI_Bcast_c" } else { "MPI_Bcast" };
        assert_eq!(job.bytes(broadcast), [(24, 0), (0, 24)]);
    }
}

#[test]
fn the_other_mpi_loaded_by_dlopen_runs_unchanged_with_a_warning() {
    let other = Mpi::other();
    let opening = |library| {
        let opener = Job::new(3, other.compile("opener.c", &["-Wl,--as-needed"]));
        opener.arg(library).arg("main").launched_by(other).preloaded()
    };
    let of_cpp = other.compile("sum.cpp", &["-shared", "-fPIC"]);
    let of_fortran = other.compile("sum.F90", &["-DMODULE", "-shared", "-fPIC"]);
    for job in
        [opening(&of_cpp), opening(&of_cpp).arg("global"), opening(&of_fortran), python(3, other)]
    {
        let job = job.run();
        assert_eq!((job.code, &*job.stdout), (Some(0), "sum 6\n"), "{}", job.stderr);
        assert!(
            matches!(job.warnings()[..], [one] if one.contains("were built for")),
            "{}",
            job.stderr
        );
    }
}
