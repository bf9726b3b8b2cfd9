//! Finds out which MPI `MPICC` belongs to, and builds the C libraries that the scenarios link.

use std::env;
use std::process::Command;

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn main() {
    println!("cargo:rerun-if-changed=c/library.c");
    println!("cargo:rerun-if-env-changed=MPICC");
    let out = env::var("OUT_DIR").expect("Cargo sets OUT_DIR");
    let compiler = env::var("MPICC").unwrap_or("mpicc".into());
    println!("cargo:rustc-env=MPICC={compiler}");
    let mpicc =
        |flags: &[&str]| run(Command::new(&compiler).args(["-fPIC", "c/library.c"]).args(flags));
    let open_mpi = mpicc(&["-E", "-dM"]).contains("#define OPEN_MPI ");
    println!("cargo:rustc-check-cfg=cfg(open_mpi)");
    if open_mpi {
        println!("cargo:rustc-cfg=open_mpi");
    }

    let object = format!("{out}/static_sum.o");
    mpicc(&["-DSUM=static_sum", "-c", "-o", &object]);
    run(Command::new("ar").args(["crs", &format!("{out}/libstatic_sum.a"), &object]));
    mpicc(&["-DSUM=shared_sum", "-shared", "-o", &format!("{out}/libshared_sum.so")]);
    println!("cargo:rustc-link-search={out}");
    println!("cargo:rustc-link-arg-bins=-Wl,-rpath,{out}");
}
