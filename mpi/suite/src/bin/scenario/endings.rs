//! Jobs in which rank 1 ends badly.

use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

use crate::sum;

/// The other ranks need nothing more of it, so the job ends by itself.
pub fn panic(world: &SimpleCommunicator) {
    sum(world);
    assert_ne!(world.rank(), 1, "rank 1 gives up");
}

pub fn exit(world: &SimpleCommunicator) {
    sum(world);
    if world.rank() == 1 {
        std::process::exit(3);
    }
}

pub fn abort(world: &SimpleCommunicator) {
    sum(world);
    if world.rank() == 1 {
        world.abort(7);
    }
    world.barrier();
}
