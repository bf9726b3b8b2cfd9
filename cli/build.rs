//! Lists the runtime's source for `cargo timed-state`, which carries it, and so needs no clone once it is installed.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// From the root of the workspace.
const CARRIED: [&str; 11] = [
    "Cargo.toml",
    "bridges/names",
    "bridges/nvtx",
    "macros",
    "mpi/Cargo.toml",
    "mpi/build",
    "mpi/calls.txt",
    "mpi/src",
    "profile",
    "report",
    "runtime",
];

fn add_files(path: PathBuf, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if path.is_dir() && !path.ends_with("target") {
        fs::read_dir(path)?.try_for_each(|entry| add_files(entry?.path(), files))?;
    } else if path.is_file() {
        files.push(path);
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let folder = |variable| PathBuf::from(env::var_os(variable).expect("Cargo sets it"));
    let (package, mut files) = (folder("CARGO_MANIFEST_DIR"), Vec::new());
    let root = package.parent().unwrap_or(Path::new("/"));
    println!("cargo::rerun-if-changed=build.rs");
    // A published package stands alone, and takes the runtime from the registry.
    if root.join("runtime/core/Cargo.toml").is_file() {
        for path in CARRIED.map(|path| root.join(path)) {
            println!("cargo::rerun-if-changed={}", path.display());
            add_files(path, &mut files)?;
        }
    }
    files.sort();
    let entry = |file: &PathBuf| {
        format!("({:?}, include_bytes!({file:?})),\n", file.strip_prefix(root).unwrap_or(file))
    };
    fs::write(
        folder("OUT_DIR").join("source.rs"),
        format!("&[{}]", String::from_iter(files.iter().map(entry))),
    )
}
