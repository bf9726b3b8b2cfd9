//! A Python extension that has states and calls MPI. It does not link the wrappers, and leaves MPI's start to mpi4py.

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use pyo3::prelude::*;
use timed_state::{timed, timed_state};

#[pyfunction]
#[timed_state]
fn assemble() {}

#[pyfunction]
#[timed_state]
fn solve(own: f64) -> f64 {
    let (world, mut sum) = (SimpleCommunicator::world(), 0.0);
    timed!("residual", world.all_reduce_into(&own, &mut sum, SystemOperation::sum()));
    sum
}

#[pymodule]
fn solver(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(assemble, module)?)?;
    module.add_function(wrap_pyfunction!(solve, module)?)
}
