/* A solve with PETSc, in a stage and with an event of its own. With the argument `again`, PETSc is then started anew. */
#include <petscksp.h>

static PetscErrorCode solve(void) {
    Mat matrix;
    Vec x, b;
    KSP solver;
    PetscInt first, end, size = 40000;
    PetscLogStage stage;
    PetscLogEvent assembly;
    PetscCall(PetscLogStageRegister("Solving", &stage));
    PetscCall(PetscLogEventRegister("OwnAssembly", 0, &assembly));
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, size, size, 3, NULL, 1, NULL, &matrix));
    PetscCall(MatGetOwnershipRange(matrix, &first, &end));
    PetscCall(PetscLogEventBegin(assembly, 0, 0, 0, 0));
    for (PetscInt row = first; row < end; row++) {
        PetscInt columns[] = {row - 1, row, row + 1 < size ? row + 1 : -1};
        PetscCall(MatSetValues(matrix, 1, &row, 3, columns, (PetscScalar[]){-1, 2, -1}, INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(PetscLogEventEnd(assembly, 0, 0, 0, 0));

    PetscCall(MatCreateVecs(matrix, &x, &b));
    PetscCall(VecSet(b, 1));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, matrix, matrix));
    PetscCall(KSPSetFromOptions(solver));
    PetscCall(PetscLogStagePush(stage));
    PetscCall(KSPSolve(solver, b, x));
    PetscCall(PetscLogStagePop());
    PetscReal norm;
    PetscCall(VecNorm(x, NORM_2, &norm));
    return PetscPrintf(PETSC_COMM_WORLD, "%g\n", (double)norm);
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    for (int round = 0; round < (count > 1 && !strcmp(words[1], "again") ? 2 : 1); round++) {
        PetscCall(PetscInitialize(&count, &words, NULL, NULL));
        PetscCall(solve());
        PetscCall(PetscFinalize());
    }
    return MPI_Finalize();
}
