//! Linking the shared library so that it neither imports nor exports any of MPI's symbols.
//!
//! Cargo links it from the same code as the crate, which has both. The arguments here reach only this package's targets.

use std::path::Path;
use std::{env, fs};

/// `imports` are the symbols of MPI that the code names, and `wrappers` those that it defines.
pub(crate) fn detach(out: &Path, imports: &[String], wrappers: &[String]) {
    let Ok(standalone) = env::var("DEP_TIMED_STATE_STANDALONE_ARGUMENTS") else { return };
    // Each import leads to one function instead, by which `pmpi` sees that it has to be bound at run time.
    let mut arguments = String::new();
    for name in imports {
        arguments += &format!("-Wl,--wrap={name},--defsym=__wrap_{name}=timed_state_mpi_unbound\n");
    }
    // A symbol is hidden if any object says so.
    let hidden: String =
        wrappers.iter().map(|name| format!(".hidden {name}\n.globl {name}\n")).collect();
    let (source, file) = (out.join("hidden.s"), out.join("arguments"));
    fs::write(&source, hidden + ".section .note.GNU-stack,\"\",%progbits\n")
        .expect("OUT_DIR is writable");
    fs::write(&file, arguments).expect("OUT_DIR is writable");
    for object in cc::Build::new().file(source).compile_intermediates() {
        println!("cargo::rustc-link-arg={}", object.display());
    }
    println!("cargo::rustc-link-arg=@{standalone}");
    println!("cargo::rustc-link-arg=@{}", file.display());
}
