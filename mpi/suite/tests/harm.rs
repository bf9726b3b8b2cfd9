//! Real programs print the same and end in the same way under `timed-state run` as without it, and get their report.

use std::sync::{Mutex, PoisonError};

use tempfile::TempDir;
use timed_state_mpi_suite::{Mpi, prefix};
use timed_state_tests::{Ran, Report, built_library, command, sum_for};

const SUITE: &str = env!("CARGO_MANIFEST_DIR");

/// Runs `before` once, and `line` with and without us. `$MPIEXEC` starts two ranks, and `$INPUTS` holds input files.
#[track_caller]
fn compare(before: &str, line: &str) -> Report {
    // Ranks spin while they wait, so jobs that share the cores slow each other manyfold.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let (folder, prefix) = (TempDir::new().unwrap(), prefix(env!("CARGO_BIN_EXE_mpi-command")));
    let launcher = format!("{} {} -n 2", Mpi::own().tool("mpiexec"), Mpi::own().launch_flags());
    let setting = format!("set -eo pipefail; MPIEXEC='{launcher}' INPUTS={SUITE}/packages;");
    prefix.shell(folder.path(), &format!("{setting} {before}")).ok();
    let ran = prefix
        .compare(folder.path(), &format!("{setting} export TIMED_STATE_REPORT=json; {line}"))
        .ok();
    assert!(ran.warnings().is_empty() && !ran.stdout.is_empty(), "{}", ran.stderr);
    let report = ran.report();
    assert_eq!(report.0["complete"], true);
    report
}

#[test]
fn the_wrappers_need_only_the_c_library() {
    let listed = Ran::of(command("readelf").arg("-d").arg(built_library("libtimed_state_mpi.so")))
        .ok()
        .stdout;
    let needed = listed.lines().filter(|line| line.contains("(NEEDED)") && !line.contains("[ld-"));
    assert!(
        matches!(needed.collect::<Vec<_>>()[..], [one] if one.ends_with("[libc.so.6]")),
        "{listed}"
    );
}

#[test]
fn fortran_with_fatal_floating_point_exceptions() {
    let program =
        Mpi::own().compile("traps.F90", &["-fopenmp", "-ffpe-trap=invalid,zero,overflow"]);
    let report = compare("", &format!("$MPIEXEC $RUN {}", program.display()));
    assert_eq!(report.get("MPI_Allreduce", "calls"), 2);
}

#[test]
#[cfg_attr(not(open_mpi), ignore = "MPICH keeps a lock when its handler throws")]
fn an_exception_that_passes_through_a_wrapper() {
    let report =
        compare("", &format!("$MPIEXEC $RUN {}", Mpi::own().compile("throws.cpp", &[]).display()));
    assert_eq!(report.path("MPI_Barrier")["calls"], 2);
}

/// The wrappers were built for Debian's Open MPI, which has the same soname.
#[test]
#[cfg_attr(not(open_mpi), ignore = "it has Open MPI")]
fn petsc_from_conda_forge_keeps_its_own_mpi() {
    let conda = std::env::var("CONDA_PETSC")
        .expect("CONDA_PETSC names an environment with PETSc and Open MPI 5");
    let build = format!(
        "gcc -I{conda}/include {SUITE}/c/petsc.c -L{conda}/lib -lpetsc -Wl,-rpath,{conda}/lib,--enable-new-dtags -o solve"
    );
    // The launcher would put its own folder into LD_LIBRARY_PATH.
    let launch = format!(
        "{conda}/bin/mpiexec --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,sm -n 2 env -u LD_LIBRARY_PATH"
    );
    for stacks in ["1", "signal"] {
        let report = compare(&build, &format!("TIMED_STATE_STACKS={stacks} {launch} $RUN ./solve"));
        assert!(report.get("MPI_Allreduce", "calls") >= 400);
    }
}

/// It is C++ in a dozen large libraries, and makes floating-point exceptions fatal.
#[test]
#[cfg_attr(not(open_mpi), ignore = "Debian builds it with Open MPI")]
fn openfoam() {
    let settings = "export WM_PROJECT_DIR=/usr/share/openfoam FOAM_SIGFPE=true;";
    let before = format!("{settings} cp -r $INPUTS/channel/* .; blockMesh; decomposePar");
    let line = format!(
        "{settings} $MPIEXEC $RUN icoFoam -parallel | grep Solving; cksum processor*/0.5/U"
    );
    let report = compare(&before, &line);
    assert!(report.get("MPI_Waitall", "calls") > 1000);
}

/// It is Fortran, with one-sided communication.
#[test]
#[cfg_attr(not(open_mpi), ignore = "Debian builds it with Open MPI")]
fn nwchem() {
    let line = "rm -f ammonia.*; $MPIEXEC $RUN nwchem.openmpi $INPUTS/ammonia.nw | grep -o 'Total SCF energy = *-[0-9]*[.][0-9]\\{7\\}'";
    assert!(compare("", line).get("MPI_Barrier", "calls") > 100);
}

/// It is C with threads of its own, and has neither MPI nor OpenMP.
#[test]
#[cfg_attr(not(open_mpi), ignore = "once is enough")]
fn raxml() {
    // Each species is the one before, with a tenth of its letters drawn anew.
    let species = r#"awk 'BEGIN { srand(1); print 24, 900; for (s = 0; s < 24; s++) { printf "s%d ", s;
        for (i = 0; i < 900; i++) { if (!s || rand() < 0.1) at[i] = substr("ACGT", 1 + int(4 * rand()), 1); printf "%s", at[i] } print "" } }' >genes"#;
    let line = "rm -f RAxML_*; $RUN raxmlHPC-PTHREADS -T 2 -m GTRGAMMA -p 1 -s genes -n tree >log; cat RAxML_bestTree.tree";
    assert!(sum_for(&compare(species, line).0["untimed_code"], "", "samples") > 10);
}
