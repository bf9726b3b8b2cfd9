//! The Rust examples of the README and the manual, as doctests. `run_pages.py` runs their commands.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
