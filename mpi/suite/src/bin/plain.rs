//! An rsmpi program that does not link the wrappers.

use mpi::traits::*;

fn main() {
    let universe = mpi::initialize().unwrap();
    universe.world().barrier();
}
