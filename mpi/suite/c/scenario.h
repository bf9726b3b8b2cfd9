/* What the C programs share. The first argument names the function to run. */
#include <assert.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define SCENARIO(name) if (strcmp(scenario, #name) == 0) { name(); return 0; }

static int rank, size, out[1024], in[1024];

static int run(const char *scenario);

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    for (int at = 0; at < 1024; at++) out[at] = rank + 1;
    int unknown = run(argv[1]);
    MPI_Finalize();
    return unknown;
}
