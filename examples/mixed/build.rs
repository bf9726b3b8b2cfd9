//! Compiles the C kernel and the Fortran solver. `MPICC` and `MPIFC` name MPI's compiler wrappers.

use std::env;
use std::process::Command;

/// Runs the Fortran compiler in Cargo's folder for build output, and returns what it printed.
fn fortran(arguments: &[&str]) -> String {
    let compiler = env::var("MPIFC").unwrap_or("mpif90".into());
    let ran = Command::new(&compiler).args(arguments).current_dir(variable("OUT_DIR")).output();
    let ran = ran.unwrap_or_else(|error| panic!("cannot run {compiler}; set MPIFC: {error}"));
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8_lossy(&ran.stdout).into_owned()
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"))
}

fn main() {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-env-changed=MPIFC");
    let solver = variable("CARGO_MANIFEST_DIR") + "/src/solver.f90";
    fortran(&["-O2", "-g", "-fPIC", "-c", &variable("DEP_TIMED_STATE_CAPI_FORTRAN"), &solver]);
    cc::Build::new()
        .include(variable("DEP_TIMED_STATE_CAPI_INCLUDE"))
        .file("src/kernel.c")
        .objects(["solver.o", "timed_state.o"].map(|name| variable("OUT_DIR") + "/" + name))
        .compile("parts");

    // Rust does the linking, so it needs the libraries that the Fortran wrapper would add.
    for word in fortran(&["-show"]).split_whitespace().chain(["-lgfortran"]) {
        if word.starts_with("-l") || word.starts_with("-L") {
            println!("cargo::rustc-flags={word}");
        }
    }
}
