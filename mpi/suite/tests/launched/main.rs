//! Real jobs, on the MPI that `MPICC` names. Both of Debian's MPIs must be installed.

mod code;
mod collectives;
mod endings;
mod fortran;
mod gathering;
mod hosts;
mod linked;
mod messages;
mod mixed;
mod preloaded;
mod run;
mod traces;

use timed_state_mpi_suite::{Job, Mpi};

/// A scenario of the rsmpi program that links the wrappers.
fn rust(ranks: u32, scenario: &str) -> Job {
    Job::new(ranks, env!("CARGO_BIN_EXE_mpi-scenario")).arg(scenario)
}

/// A scenario of a C program, with the wrappers preloaded.
fn c(ranks: u32, source: &str, scenario: &str) -> Job {
    Job::new(ranks, Mpi::own().compile(source, &[])).arg(scenario).preloaded()
}

/// A file of the folder `c`, as a shared library.
fn shared(source: &str) -> String {
    Mpi::own().compile(source, &["-shared", "-fPIC", "-DSUM=loaded_sum"]).display().to_string()
}
