/* It names only PETSc, which finds its own MPI. It prints a result, and every library that it has loaded. */
#define _GNU_SOURCE
#include <link.h>
#include <petscvec.h>

static int show_library(struct dl_phdr_info *info, size_t size, void *unused) {
    /* The loader's own place in the list depends on who first asks for it. */
    if (!strstr(info->dlpi_name, "libtimed_state_") && !strstr(info->dlpi_name, "/ld-")) puts(info->dlpi_name);
    return 0;
}

int main(int count, char **words) {
    Vec vector;
    PetscReal norm = 0;
    PetscInitialize(&count, &words, NULL, NULL);
    VecCreateMPI(PETSC_COMM_WORLD, PETSC_DECIDE, 1000000, &vector);
    for (int round = 1; round <= 200; round++) VecSet(vector, round), VecShift(vector, 1), VecNorm(vector, NORM_2, &norm);
    PetscPrintf(PETSC_COMM_WORLD, "norm %g\n", norm);
    if (PetscGlobalRank == 0) dl_iterate_phdr(show_library, NULL);
    VecDestroy(&vector);
    return PetscFinalize();
}
