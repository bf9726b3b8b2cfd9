//! Writes a wrapper for each call of `calls.txt` that the installed `mpi.h` declares.

mod header;
mod imports;
mod linking;
mod table;
mod wrappers;

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    println!("cargo:rerun-if-changed=calls.txt");
    let header = header::read();
    let calls =
        table::parse(&fs::read_to_string("calls.txt").expect("calls.txt is beside the manifest"));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let (wrappers, wrapped) = wrappers::generate(&calls, &header);
    let (pmpi, mut imports) = imports::generate(&header);
    fs::write(out.join("wrappers.rs"), wrappers).expect("OUT_DIR is writable");
    fs::write(out.join("pmpi.rs"), pmpi).expect("OUT_DIR is writable");
    imports.extend(wrapped.iter().map(|name| format!("P{name}")));
    imports.sort();
    imports.dedup();
    linking::detach(&out, &imports, &wrapped);
}
