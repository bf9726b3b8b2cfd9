/* Jobs of two ranks without states, each slow for one known reason. */
#include <time.h>

#include "scenario.h"

#define STEPS 30
#define LARGE (1 << 23)
#define EACH_STEP for (int step = 0; step < STEPS; step++)

static char large_out[LARGE], large_in[LARGE];

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void compute(double length) {
    for (double end = milliseconds() + length; milliseconds() < end;) {}
}

/* The other rank then waits for two thirds of the run, which is a third of both ranks' time. */
static void compute_longer_on(int slow) { compute(rank == slow ? 24 : 8); }

static void healthy(void) {
    EACH_STEP {
        compute(25);
        MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);
    }
}

static void late_sender(void) {
    EACH_STEP {
        compute_longer_on(0);
        if (rank == 0) MPI_Send(out, 8, MPI_INT, 1, 0, WORLD);
        else MPI_Recv(in, 8, MPI_INT, 0, 0, WORLD, IGNORE);
    }
}

/* The message is too large for either MPI to buffer. */
static void late_receiver(void) {
    EACH_STEP {
        compute_longer_on(1);
        if (rank == 0) MPI_Send(large_out, 1 << 18, MPI_BYTE, 1, 0, WORLD);
        else MPI_Recv(large_in, 1 << 18, MPI_BYTE, 0, 0, WORLD, IGNORE);
    }
}

static void poll_after(double length) {
    EACH_STEP {
        compute(length);
        MPI_Request request;
        if (rank == 0) MPI_Isend(out, 8, MPI_INT, 1, 0, WORLD, &request);
        else MPI_Irecv(in, 8, MPI_INT, 0, 0, WORLD, &request);
        for (int done = 0; !done;) MPI_Test(&request, &done, IGNORE);
    }
}

static void polling(void) { poll_after(rank == 0 ? 24 : 8); }

/* What an unoptimised wrapper takes between polls counts as work, and hides a quarter of the wait. */
static void long_polling(void) { poll_after(rank == 0 ? 24 : 2); }

static void communicators(void) {
    EACH_STEP {
        compute_longer_on(1);
        MPI_Comm half;
        MPI_Comm_split(WORLD, rank, 0, &half);
        MPI_Comm_free(&half);
    }
}

static void neighbours(void) {
    MPI_Comm line;
    MPI_Cart_create(WORLD, 1, &size, (int[]){0}, 0, &line);
    EACH_STEP {
        compute_longer_on(1);
        MPI_Neighbor_alltoall(out, 8, MPI_INT, in, 8, MPI_INT, line);
    }
    MPI_Comm_free(&line);
}

static void exchange(int bytes) {
    MPI_Sendrecv(large_out, bytes, MPI_BYTE, 1 - rank, 0, large_in, bytes, MPI_BYTE, 1 - rank, 0, WORLD, IGNORE);
}

static void halo_in_turns(int bytes) {
    memset(large_out, 1, LARGE);
    EACH_STEP {
        compute_longer_on(step % 2);
        exchange(bytes);
    }
}

static void small_halo(void) { halo_in_turns(64); }

static void large_halo(void) { halo_in_turns(LARGE); }

static void small_messages(void) {
    for (int step = 0; step < 30000; step++) MPI_Allreduce(out, in, 256, MPI_INT, MPI_SUM, WORLD);
}

static void large_messages(void) {
    memset(large_out, 1, LARGE);
    for (int step = 0; step < 300; step++) exchange(LARGE);
}

static void file_io(void) {
    MPI_File file;
    MPI_File_open(WORLD, "restart", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    EACH_STEP {
        compute(5);
        for (double end = milliseconds() + 15; milliseconds() < end;)
            MPI_File_write_at(file, rank * LARGE, large_out, 1 << 20, MPI_BYTE, IGNORE);
    }
    MPI_File_close(&file);
}

static int run(const char *scenario) {
    SCENARIO(healthy)
    SCENARIO(late_sender)
    SCENARIO(late_receiver)
    SCENARIO(polling)
    SCENARIO(long_polling)
    SCENARIO(communicators)
    SCENARIO(neighbours)
    SCENARIO(small_halo)
    SCENARIO(large_halo)
    SCENARIO(small_messages)
    SCENARIO(large_messages)
    SCENARIO(file_io)
    return 1;
}
