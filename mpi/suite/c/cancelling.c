/* Stands in for an MPI that can cancel sends, which neither of Debian's does. */
#include <mpi.h>

int MPI_Wait(MPI_Request *request, MPI_Status *status) {
    int result = PMPI_Wait(request, status);
    PMPI_Status_set_cancelled(status, 1);
    return result;
}
