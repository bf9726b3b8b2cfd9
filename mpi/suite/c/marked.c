/* A state of the C library around an OpenMP region and a collective. */
#include <mpi.h>
#include <stddef.h>
#include <timed_state.h>

int main(void) {
    timed_state_t solve = timed_state_define("app", "solve"), sweep = timed_state_define("app", "sweep");
    int level, sum = 1;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    timed_state_begin(solve);
#pragma omp parallel num_threads(2)
    timed_state_begin(sweep), timed_state_end(sweep);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    timed_state_end(solve);
    return MPI_Finalize();
}
