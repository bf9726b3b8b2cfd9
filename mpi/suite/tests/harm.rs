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

/// The lines that build `source` as `solve` with conda-forge's PETSc, and that start two ranks of its MPI.
fn with_petsc(source: &str) -> [String; 2] {
    let conda = std::env::var("CONDA_PETSC")
        .expect("CONDA_PETSC names an environment with PETSc and Open MPI 5");
    let build = format!(
        "gcc -I{conda}/include {SUITE}/c/{source} -L{conda}/lib -lpetsc -lmpi -Wl,-rpath,{conda}/lib,--enable-new-dtags -o solve"
    );
    // The launcher would put its own folder into LD_LIBRARY_PATH.
    let launch = format!(
        "{conda}/bin/mpiexec --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,sm -n 2 env -u LD_LIBRARY_PATH"
    );
    [build, launch]
}

/// The wrappers were built for Debian's Open MPI, which has the same soname.
#[test]
#[cfg_attr(not(open_mpi), ignore = "it has Open MPI")]
fn petsc_from_conda_forge_keeps_its_own_mpi() {
    let [build, launch] = with_petsc("petsc.c");
    for stacks in ["1", "signal"] {
        let report = compare(&build, &format!("TIMED_STATE_STACKS={stacks} {launch} $RUN ./solve"));
        assert!(report.get("MPI_Allreduce", "calls") >= 400);
    }
}

#[test]
#[cfg_attr(not(open_mpi), ignore = "it has Open MPI")]
fn petsc_s_events_are_states_with_the_figures_of_its_own_log() {
    let ([build, launch], folder) = (with_petsc("events.c"), TempDir::new().unwrap());
    let (log, solver) = (folder.path().join("log.csv"), "-ksp_type cg -pc_type gamg -options_left");
    let report = compare(
        &build,
        &format!("{launch} $RUN ./solve {solver} -log_view :{}:ascii_csv", log.display()),
    );
    let log = std::fs::read_to_string(log).unwrap();
    let rows: Vec<Vec<_>> = log.lines().skip(1).map(|line| line.split(',').collect()).collect();
    let sum = |name: &str, column: usize| -> f64 {
        rows.iter()
            .filter(|row| row[1] == name)
            .map(|row| row[column].parse::<f64>().unwrap())
            .sum()
    };
    for name in
        rows.iter().map(|row| row[1]).filter(|&name| name != "summary" && sum(name, 3) > 0.0)
    {
        assert_eq!(report.get(name, "calls") as f64, sum(name, 3), "{name}");
    }
    for name in ["KSPSolve", "MatMult", "PCApply"] {
        // PETSc's times have our overhead in them.
        let (ours, theirs) = (report.get(name, "total_ns") as f64 / 1e9, sum(name, 4));
        let overhead = report.0["overhead_ns"].as_f64().unwrap() / 1e9;
        assert!(
            ours < 1.02 * theirs && ours + overhead > 0.98 * theirs,
            "{name}: {ours} and {theirs}"
        );
    }
    assert_eq!(report.path("Main Stage > Solving > KSPSolve > MatMult")["group"], "PETSc");
    assert!(
        report.path("Main Stage > Solving > KSPSolve > VecTDot > MPI_Allreduce")["calls"].as_u64()
            > Some(0)
    );

    let twice = compare(&build, &format!("{launch} $RUN ./solve again {solver}"));
    assert_eq!(twice.get("OwnAssembly", "calls"), 2);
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
