//! Cargo gives a package one edition, so the cases are compiled a second time here.

#[path = "../tests/behaviour/cases/mod.rs"]
pub mod cases;
