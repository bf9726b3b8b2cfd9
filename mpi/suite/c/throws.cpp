// An error handler throws, and the exception passes through MPI and its wrapper.
#include <mpi.h>

#include <cstdio>

static void handler(MPI_Comm *, int *, ...) { throw 7; }

int main() {
  MPI_Errhandler throwing;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_create_errhandler(handler, &throwing);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, throwing);
  try {
    MPI_Send(&throwing, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
  } catch (int thrown) {
    std::printf("caught %d\n", thrown);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
