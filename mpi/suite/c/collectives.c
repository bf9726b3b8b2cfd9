/* Collective, one-sided and file calls, on three ranks. Rank 1 is the root. */
#include "scenario.h"

/* A call and its non-blocking form. */
#define BOTH(blocking, started, ...) do { \
        MPI_Request request; \
        MPI_##blocking(__VA_ARGS__); \
        MPI_##started(__VA_ARGS__, &request); \
        MPI_Wait(&request, IGNORE); \
    } while (0)

static const int counts[] = {1, 2, 3}, places[] = {0, 10, 20}, offsets[] = {0, 80, 160};

/* Whatever MPI ignores is given as something that must not be used. */
static void all(int in_place) {
    int root = rank == 1, own = rank + 1, root_in_place = root && in_place;
    void *from = in_place ? MPI_IN_PLACE : out;
    void *root_from = root_in_place ? MPI_IN_PLACE : out, *root_to = root_in_place ? MPI_IN_PLACE : in;
    MPI_Datatype type = in_place ? MPI_DATATYPE_NULL : MPI_INT;
    MPI_Datatype own_type = root_in_place ? MPI_DATATYPE_NULL : MPI_INT;
    MPI_Datatype root_type = root ? MPI_INT : MPI_DATATYPE_NULL;
    const int *root_counts = root ? counts : NULL, *root_places = root ? places : NULL;
    int pairs[] = {rank + 1, rank + 2, rank + 3};
    MPI_Datatype types[3];
    int typed[] = {pairs[0], pairs[1], pairs[2]};
    for (int peer = 0; peer < 3; peer++) types[peer] = MPI_SHORT;
    /* MPICH's own MPI_Ialltoallw fails on mixed types in place, so there the count grows instead. */
    if (in_place) typed[rank] *= 4;
    else types[rank] = MPI_DOUBLE;

    BOTH(Barrier, Ibarrier, WORLD);
    BOTH(Bcast, Ibcast, in, 5, MPI_INT, 1, WORLD);
    BOTH(Gather, Igather, root_from, root_in_place ? 99 : 2, own_type, in, 2, root_type, 1, WORLD);
    BOTH(Gatherv, Igatherv, root_from, root_in_place ? 99 : own, own_type, in, root_counts, root_places, root_type, 1, WORLD);
    BOTH(Scatter, Iscatter, out, 2, root_type, root_to, root_in_place ? 99 : 2, own_type, 1, WORLD);
    BOTH(Scatterv, Iscatterv, out, root_counts, root_places, root_type, root_to, root_in_place ? 99 : own, own_type, 1, WORLD);
    BOTH(Reduce, Ireduce, root_from, in, 4, MPI_INT, MPI_MAX, 1, WORLD);
    BOTH(Allreduce, Iallreduce, from, in, 4, MPI_INT, MPI_MAX, WORLD);
    BOTH(Scan, Iscan, from, in, 4, MPI_INT, MPI_MAX, WORLD);
    BOTH(Exscan, Iexscan, from, in, 4, MPI_INT, MPI_MAX, WORLD);
    BOTH(Allgather, Iallgather, from, in_place ? 99 : 2, type, in, 2, MPI_INT, WORLD);
    BOTH(Allgatherv, Iallgatherv, from, in_place ? 99 : own, type, in, counts, places, MPI_INT, WORLD);
    BOTH(Alltoall, Ialltoall, from, in_place ? 99 : 2, type, in, 2, MPI_INT, WORLD);
    BOTH(Alltoallv, Ialltoallv, from, in_place ? NULL : pairs, places, type, in, pairs, places, MPI_INT, WORLD);
    BOTH(Alltoallw, Ialltoallw, from, in_place ? NULL : typed, offsets, in_place ? NULL : types, in, typed, offsets, types, WORLD);
    BOTH(Reduce_scatter, Ireduce_scatter, from, in, counts, MPI_INT, MPI_MAX, WORLD);
    BOTH(Reduce_scatter_block, Ireduce_scatter_block, from, in, 2, MPI_INT, MPI_MAX, WORLD);
}

static void apart(void) { all(0); }
static void in_place(void) { all(1); }

static void neighbours(void) {
    MPI_Comm line, star, triangle;
    int open = 0, others[] = {1, 2}, hub = 0, ends[] = {2, 4, 6}, edges[] = {1, 2, 0, 2, 0, 1};
    MPI_Cart_create(WORLD, 1, &size, &open, 0, &line);
    BOTH(Neighbor_allgather, Ineighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, line);
    BOTH(Neighbor_alltoall, Ineighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, line);

    /* Rank 0 sends to the others, and hears from none. */
    MPI_Dist_graph_create_adjacent(WORLD, rank > 0, &hub, counts, rank ? 0 : 2, others, counts, MPI_INFO_NULL, 0, &star);
    MPI_Aint starts[] = {0, 80};
    MPI_Datatype types[] = {MPI_DOUBLE, MPI_DOUBLE};
    BOTH(Neighbor_alltoallv, Ineighbor_alltoallv, out, counts, places, MPI_INT, in, &rank, places, MPI_INT, star);
    BOTH(Neighbor_alltoallw, Ineighbor_alltoallw, out, counts, starts, types, in, &rank, starts, types, star);

    MPI_Graph_create(WORLD, 3, ends, edges, 0, &triangle);
    int theirs[] = {edges[2 * rank] + 1, edges[2 * rank + 1] + 1};
    BOTH(Neighbor_allgatherv, Ineighbor_allgatherv, out, rank + 1, MPI_INT, in, theirs, places, MPI_INT, triangle);
}

static void one_sided(void) {
    MPI_Win window;
    MPI_Request request;
    int *memory;
    MPI_Win_allocate(4096, sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
        MPI_Put(out, 3, MPI_INT, 1, 0, 3, MPI_INT, window);
        MPI_Put(out, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, window);
        MPI_Get(in, 5, MPI_INT, 1, 10, 5, MPI_INT, window);
        MPI_Accumulate(out, 7, MPI_INT, 1, 20, 7, MPI_INT, MPI_SUM, window);
        MPI_Get_accumulate(out, 2, MPI_INT, in + 10, 2, MPI_INT, 1, 30, 2, MPI_INT, MPI_SUM, window);
        MPI_Fetch_and_op(NULL, in + 20, MPI_INT, 1, 40, MPI_NO_OP, window);
        MPI_Rget(in + 40, 6, MPI_INT, 1, 60, 6, MPI_INT, window, &request);
        MPI_Wait(&request, IGNORE);
        MPI_Win_unlock(1, window);
    }
    MPI_Win_free(&window);
}

static void files(void) {
    MPI_File file;
    MPI_Request request;
    char name[32];
    MPI_File_open(WORLD, "shared.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 40 * rank, out, 10, MPI_INT, IGNORE);
    MPI_File_close(&file);

    sprintf(name, "rank-%d.dat", rank);
    MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_iwrite_at(file, 0, out, rank + 1, MPI_INT, &request);
    MPI_Wait(&request, IGNORE);
    MPI_File_iread_at(file, 0, in, 1, MPI_INT, &request);
    MPI_Wait(&request, IGNORE);
    MPI_File_close(&file);

    MPI_Barrier(WORLD);
    MPI_File_open(WORLD, "shared.dat", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_read_at(file, 100, in, 50, MPI_INT, IGNORE); /* The file ends after five. */
    assert(in[4] == 3);
    MPI_File_read_at_all_begin(file, 0, in, 2, MPI_INT);
    MPI_File_read_at_all_end(file, in, IGNORE);
    MPI_File_close(&file);
}

static int run(const char *scenario) {
    SCENARIO(apart) SCENARIO(in_place) SCENARIO(neighbours) SCENARIO(one_sided) SCENARIO(files)
    return 2;
}
