//! Links the shared library so that it stands alone, and tells the build scripts of dependent packages where the header and the Fortran module are.

use std::env;

fn main() {
    let root = env::var("CARGO_MANIFEST_DIR").expect("Cargo sets CARGO_MANIFEST_DIR");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=include={root}/include");
    println!("cargo::metadata=fortran={root}/fortran/timed_state.f90");
    if let Ok(file) = env::var("DEP_TIMED_STATE_STANDALONE_ARGUMENTS") {
        println!("cargo::rustc-link-arg=@{file}");
    }
}
