//! Writes the arguments with which a shared library of ours is linked. A build script that depends on this crate
//! finds the file's path in `DEP_TIMED_STATE_STANDALONE_ARGUMENTS`.

use std::{env, fs};

/// The functions of the C library that the shared library takes from this crate instead. It exports none of them.
const OWN: [&str; 6] = ["malloc", "calloc", "realloc", "posix_memalign", "free", "realpath"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    if (&*variable("CARGO_CFG_TARGET_OS"), &*variable("CARGO_CFG_TARGET_ENV")) != ("linux", "gnu") {
        return;
    }
    let out = variable("OUT_DIR");
    // Rust always asks for `libgcc_s`, and the system's would shadow a newer one that the program's libraries need.
    // The linker finds this script first, and so takes the static unwinder.
    fs::write(format!("{out}/libgcc_s.so"), "INPUT(-lgcc_eh -lgcc)").expect("OUT_DIR is writable");
    let mut arguments = format!("-L{out:?}\n");
    arguments.extend(OWN.map(|name| format!("-Wl,--defsym={name}=timed_state_own_{name}\n")));
    fs::write(format!("{out}/arguments"), arguments).expect("OUT_DIR is writable");
    println!("cargo::metadata=arguments={out}/arguments");
}
