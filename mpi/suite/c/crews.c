/* Jobs without states that are slow for their threads or their files, each for one known reason. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "scenario.h"

#define EACH_STEP for (int step = 0; step < 30; step++)
#define FUNCTION __attribute__((noinline)) static void
/* A fixed amount of work, which takes a few milliseconds for each unit. */
#define WORK(units) for (volatile double x = 1, n = 0; n < (units) * 500000; n = n + 1) x = x * 1.0000001

/* The launcher may have bound the one rank to one core. */
static void use_cores(int count) {
    cpu_set_t all, some;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
    sched_getaffinity(0, sizeof all, &all);
    CPU_ZERO(&some);
    for (int core = 0; core < CPU_SETSIZE && CPU_COUNT(&some) < count; core++)
        if (CPU_ISSET(core, &all)) CPU_SET(core, &some);
    sched_setaffinity(0, sizeof some, &some);
}

FUNCTION rebuild(void) { WORK(12); }
FUNCTION sweep(int units) { WORK(units); }

static void serial_between_regions(void) {
    use_cores(2);
    EACH_STEP {
        rebuild();
#pragma omp parallel num_threads(2)
        sweep(4);
    }
}

static void too_many_threads(void) {
    use_cores(2);
    EACH_STEP {
#pragma omp parallel num_threads(6)
        sweep(4);
    }
}

static volatile int begun, finished;
static int worker_units;

FUNCTION await(volatile int *count, int wanted) {
    while (*count != wanted) {}
}

static void *worker(void *unused) {
    EACH_STEP {
        await(&begun, step + 1);
        sweep(worker_units);
        finished = step + 1;
    }
    return unused;
}

static void with_a_spinning_worker(void (*before)(void), int own_units, int its_units) {
    pthread_t thread;
    use_cores(2);
    worker_units = its_units;
    pthread_create(&thread, NULL, worker, NULL);
    EACH_STEP {
        if (before) before();
        begun = step + 1;
        sweep(own_units);
        await(&finished, step + 1);
    }
    pthread_join(thread, NULL);
}

static void serial_while_a_worker_spins(void) { with_a_spinning_worker(rebuild, 4, 4); }
static void spinning_for_a_worker(void) { with_a_spinning_worker(NULL, 2, 16); }

FUNCTION write_checkpoint(void) {
    int file = open("checkpoint", O_WRONLY | O_CREAT, 0600);
    for (int at = 0; at < 20000; at++)
        if (write(file, out, 64) != 64) break;
    close(file);
}

static void tiny_writes_on_rank_0(void) {
    EACH_STEP {
        sweep(1);
        if (rank == 0) write_checkpoint();
        MPI_Barrier(WORLD);
    }
}

FUNCTION make_lines(void) {
    static char line[100];
    for (int at = 0; at < 30000; at++) snprintf(line, sizeof line, "%.15g %.15g", at / 7.0, at / 3.0);
}

static void formatting(void) {
    EACH_STEP {
        sweep(1);
        make_lines();
        MPI_Barrier(WORLD);
    }
}

static void master_and_worker(void) {
    EACH_STEP {
        if (rank == 0) MPI_Send(out, 1, MPI_INT, 1, 0, WORLD);
        MPI_Recv(in, 1, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
        if (rank == 1) sweep(10), MPI_Send(out, 1, MPI_INT, 0, 0, WORLD);
    }
}

static int run(const char *scenario) {
    SCENARIO(serial_between_regions)
    SCENARIO(too_many_threads)
    SCENARIO(serial_while_a_worker_spins)
    SCENARIO(spinning_for_a_worker)
    SCENARIO(tiny_writes_on_rank_0)
    SCENARIO(formatting)
    SCENARIO(master_and_worker)
    return 1;
}
