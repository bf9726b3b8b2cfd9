// A program that knows nothing of timed-state.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <iostream>
#include <mpi.h>

int main() {
    int rank, sum;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int own = rank + 1;
    MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) std::cout << "sum " << sum << std::endl;
    MPI_Finalize();
}
