/* A C library that calls MPI. `SUM` is defined as the name of its function. */
#include <mpi.h>

int SUM(int own) {
    int sum;
    MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}
