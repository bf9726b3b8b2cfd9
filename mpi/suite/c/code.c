/* Programs whose code is sampled, and whose calls come from known lines. */
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static inline __attribute__((always_inline)) void relax(void) {
    for (volatile int round = 0; round < 100000; round++) {} // the hot line
}

static __attribute__((noinline)) void compute(double seconds) {
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;) relax();
}

static __attribute__((noinline)) void synchronise(void) {
    assert(MPI_Barrier(WORLD) == MPI_SUCCESS); // in a helper
}

/* Rank 1 waits in the second barrier. */
static void sites(void) {
    for (int step = 0; step < 30; step++) MPI_Barrier(WORLD); // thirty times
    if (rank == 0) usleep(300000);
    MPI_Barrier(WORLD); // the long one
    synchronise();
    synchronise();
}

static void hangs(void) {
    MPI_Barrier(WORLD); // the last call
    if (rank == 0) MPI_Recv(in, 1, MPI_INT, 1, 0, WORLD, IGNORE); // never returns
    compute(0.5);
    fputs("computing\n", stderr);
    compute(1e9);
}

static void one_phase(void) {
    compute(rank == 0 ? 0.9 : 0.4);
    MPI_Barrier(WORLD);
}

/* Messages of every protocol, each checked, between spells of work. */
static void exchanges(void) {
    enum { MOST = 1 << 18 };
    int *sent = calloc(MOST, sizeof(int)), *got = calloc(MOST, sizeof(int));
    for (int step = 0; step < 200; step++) {
        int count = 1 << step % 19, sum = 0;
        compute(0.002 * (1 + rank));
        sent[count - 1] = step;
        assert(MPI_Sendrecv(sent, count, MPI_INT, 1 - rank, 0, got, count, MPI_INT, 1 - rank, 0, WORLD, IGNORE) == MPI_SUCCESS);
        assert(MPI_Allreduce(&got[count - 1], &sum, 1, MPI_INT, MPI_SUM, WORLD) == MPI_SUCCESS && sum == 2 * step);
    }
}

static void threads(void) {
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
#endif
    compute(0.4);
}

/* With a `replacement`, the file is replaced as soon as it has been loaded. */
static void run_plugin(const char *file, const char *replacement) {
    void *plugin = dlopen(file, RTLD_NOW);
    assert(!replacement || rename(replacement, file) == 0);
    void (*work)(void) = *(void (**)(void))dlsym(plugin, "work");
    for (double end = cpu_seconds() + 0.4; cpu_seconds() < end;) work();
    dlclose(plugin);
}

/* The second is loaded where the first was. */
static void plugins(void) {
    run_plugin("./first.so", NULL);
    run_plugin("./second.so", NULL);
}

static void rebuilt_plugin(void) {
    run_plugin("./first.so", "second.so");
}

/* The file loses its pages, as it does under `cp`, before the names in it have been looked up. */
static void overwritten_plugin(void) {
    compute(0.5);
    run_plugin("./first.so", NULL);
    assert(truncate("first.so", 0) == 0);
}

/* The first is listed among the mappings, but is gone before any sample falls in it. */
static void unused_plugin(void) {
    void *unused = dlopen("./first.so", RTLD_NOW);
    run_plugin("./third.so", NULL);
    dlclose(unused);
    run_plugin("./second.so", NULL);
}

static int run(const char *scenario) {
    SCENARIO(sites) SCENARIO(hangs) SCENARIO(exchanges) SCENARIO(threads) SCENARIO(plugins) SCENARIO(rebuilt_plugin)
    SCENARIO(overwritten_plugin) SCENARIO(unused_plugin) SCENARIO(one_phase)
    return 1;
}
