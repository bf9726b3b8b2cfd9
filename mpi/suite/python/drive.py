"""Calls MPI through mpi4py and, if an argument says when to import it, through the extension `solver`."""

import sys

when = sys.argv[1:]
if when == ["first"]:
    import solver

    solver.assemble()

from mpi4py import MPI

world = MPI.COMM_WORLD
world.Bcast(bytearray(24))
if when:
    import solver

    sums = [solver.solve(world.rank + 1) for _ in range(5)]
else:
    sums = [world.allreduce(world.rank + 1)]
if world.rank == 0:
    print(f"sum {sums[0]:.0f}")
