/* Point-to-point calls. The assertions show that the wrappers change no result. */
#include "scenario.h"
#include <unistd.h>

/* Six integers with gaps: its size is 24 bytes and its extent 48. */
static MPI_Datatype strided(void) {
    MPI_Datatype type;
    MPI_Type_vector(3, 2, 5, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

static void derived(void) {
    MPI_Datatype type = strided();
    if (rank == 0) {
        MPI_Send(out, 2, type, 1, 0, WORLD);
        MPI_Ssend(out, 5, MPI_INT, 1, 0, WORLD);
    } else {
        MPI_Recv(in, 9, type, 0, 0, WORLD, IGNORE);
        MPI_Recv(in, 9, type, 0, 0, WORLD, IGNORE);
        assert(in[0] == 1 && in[2] == 0);
    }
}

static void wildcards(void) {
    if (rank > 0) MPI_Send(out, rank, MPI_INT, 0, 10 + rank, WORLD);
    for (int turn = 1; rank == 0 && turn < size; turn++) {
        MPI_Status status;
        MPI_Recv(in, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, turn % 2 ? IGNORE : &status);
        assert(turn % 2 || (status.MPI_TAG == 10 + status.MPI_SOURCE && in[0] == status.MPI_SOURCE + 1));
    }
}

static void nobody(void) {
    MPI_Request requests[5];
    MPI_Message message;
    MPI_Send(out, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(in, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, IGNORE);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, IGNORE);
    MPI_Mrecv(in, 9, MPI_INT, &message, IGNORE);
    MPI_Isend(out, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Irecv(in, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    MPI_Send_init(out, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]);
    MPI_Recv_init(in, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[3]);
    MPI_Startall(2, requests + 2);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, IGNORE);
    MPI_Imrecv(in, 9, MPI_INT, &message, &requests[4]);
    MPI_Waitall(5, requests, MPI_STATUSES_IGNORE);
    int next = rank + 1 < size ? rank + 1 : MPI_PROC_NULL, before = rank ? rank - 1 : MPI_PROC_NULL;
    MPI_Sendrecv(out, 3, MPI_INT, next, 0, in, 9, MPI_INT, before, 0, WORLD, IGNORE);
    MPI_Sendrecv_replace(out, 5, MPI_INT, before, 0, next, 0, WORLD, IGNORE);
}

/* Completes the second and third of three requests, with the `way`th wait or test. */
static void complete(int way, MPI_Request *all, MPI_Status *one, MPI_Status *many) {
    int flag, count, places[3];
    while (all[1] != MPI_REQUEST_NULL || all[2] != MPI_REQUEST_NULL) {
        MPI_Request *open = all[1] != MPI_REQUEST_NULL ? all + 1 : all + 2;
        if (way == 1) MPI_Wait(open, one);
        if (way == 2) MPI_Test(open, &flag, one);
        if (way == 3) MPI_Waitany(3, all, places, one);
        if (way == 4) MPI_Testany(3, all, places, &flag, one);
        if (way == 5) MPI_Waitall(3, all, many);
        if (way == 6) MPI_Testall(3, all, &flag, many);
        if (way == 7) MPI_Waitsome(3, all, &count, places, many);
        if (way == 8) MPI_Testsome(3, all, &count, places, many);
    }
}

static void completions(void) {
    for (int way = 1; way <= 8; way++) {
        for (int ignored = 0; ignored < 2; ignored++) {
            MPI_Request all[3] = {MPI_REQUEST_NULL};
            MPI_Status statuses[3] = {0};
            if (rank == 0) {
                MPI_Isend(out, way, MPI_INT, 1, 7, WORLD, all + 1);
                MPI_Issend(out, 10 * way, MPI_INT, 1, 7, WORLD, all + 2);
            } else {
                MPI_Irecv(in, 100, MPI_INT, MPI_ANY_SOURCE, 7, WORLD, all + 1);
                MPI_Irecv(in + 100, 100, MPI_INT, 0, MPI_ANY_TAG, WORLD, all + 2);
            }
            complete(way, all, ignored ? IGNORE : statuses, ignored ? MPI_STATUSES_IGNORE : statuses);
            assert(rank == 0 || ignored || statuses[way == 5 || way == 6].MPI_TAG == 7);
        }
    }
}

static void persistent(void) {
    MPI_Datatype type = strided();
    MPI_Request all[2];
    if (rank == 0) {
        MPI_Send_init(out, 1, type, 1, 0, WORLD, all);
        MPI_Ssend_init(out, 25, MPI_INT, 1, 1, WORLD, all + 1);
    } else {
        MPI_Recv_init(in, 100, MPI_INT, 0, 0, WORLD, all);
        MPI_Recv_init(in + 100, 100, MPI_INT, 0, 1, WORLD, all + 1);
    }
    MPI_Type_free(&type);
    for (int round = 0; round < 3; round++) {
        MPI_Start(all);
        MPI_Wait(all, IGNORE);
        MPI_Wait(all, IGNORE); /* Inactive by now. */
        MPI_Startall(2, all);
        MPI_Waitall(2, all, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(all);
    MPI_Request_free(all + 1);
}

static void cancelled_receive(void) {
    MPI_Request request;
    MPI_Irecv(in, 100, MPI_INT, 1 - rank, 5, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, IGNORE);

    MPI_Recv_init(in, 100, MPI_INT, 1 - rank, 6, WORLD, &request);
    MPI_Start(&request);
    MPI_Cancel(&request);
    MPI_Wait(&request, IGNORE);
    MPI_Barrier(WORLD);
    MPI_Start(&request);
    MPI_Send(out, 3, MPI_INT, 1 - rank, 6, WORLD);
    MPI_Wait(&request, IGNORE);
    MPI_Request_free(&request);
}

/* MPI may refuse to cancel a send, so this prints what it says. */
static void cancelled_send(void) {
    MPI_Request request;
    MPI_Status status;
    int cancelled;
    if (rank == 0) {
        MPI_Isend(out, 10, MPI_INT, 1, 0, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &cancelled);
        printf("cancelled: %d\n", cancelled);
        MPI_Send(out, 1, MPI_INT, 1, 1, WORLD);
    } else {
        int arrived;
        MPI_Recv(in, 1, MPI_INT, 0, 1, WORLD, IGNORE);
        MPI_Iprobe(0, 0, WORLD, &arrived, IGNORE);
        if (arrived) MPI_Recv(in, 10, MPI_INT, 0, 0, WORLD, IGNORE);
    }
}

static void matched(void) {
    MPI_Message message;
    MPI_Request request;
    if (rank == 0) {
        MPI_Send(out, 3, MPI_INT, 1, 0, WORLD);
        MPI_Send(out, 7, MPI_INT, 1, 0, WORLD);
        return;
    }
    MPI_Probe(0, 0, WORLD, IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, 0, WORLD, &message, IGNORE);
    MPI_Mrecv(in, 100, MPI_INT, &message, IGNORE);
    for (int found = 0; !found;) MPI_Improbe(0, 0, WORLD, &found, &message, IGNORE);
    MPI_Imrecv(in, 100, MPI_INT, &message, &request);
    MPI_Wait(&request, IGNORE);
}

static void failing(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int class;
    MPI_Error_class(MPI_Send(out, 1, MPI_INT, size, 0, WORLD), &class);
    assert(class == MPI_ERR_RANK);
    MPI_Error_class(MPI_Send(out, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), &class);
    assert(class == MPI_ERR_TYPE);
}

/* Each new communicator may be given the handle of the one before. */
static void split(void) {
    for (int round = 0; round < 2; round++) {
        MPI_Comm pair;
        int own;
        MPI_Comm_split(WORLD, round ? rank / 2 : rank % 2, round ? rank : -rank, &pair);
        MPI_Comm_rank(pair, &own);
        if (own == 0) MPI_Send(out, rank + 1, MPI_INT, 1, 0, pair);
        else MPI_Recv(in, 100, MPI_INT, 0, 0, pair, IGNORE);
        MPI_Comm_free(&pair);
    }
}

/* World rank 0 faces ranks 3, 2 and 1, in that order. */
static void inter(void) {
    MPI_Comm side, both;
    MPI_Comm_split(WORLD, rank > 0, -rank, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank ? 0 : 3, 9, &both);
    if (rank == 0) {
        for (int to = 0; to < 3; to++) MPI_Send(out, to + 1, MPI_INT, to, 0, both);
        MPI_Recv(in, 100, MPI_INT, 2, 0, both, IGNORE);
    } else {
        MPI_Recv(in, 100, MPI_INT, 0, 0, both, IGNORE);
        if (rank == 1) MPI_Send(out, 10, MPI_INT, 0, 0, both);
    }
    int from_rank_2 = rank == 0 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Bcast(out, 5, MPI_INT, from_rank_2, both);
    MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, rank ? 0 : MPI_ROOT, both);
    MPI_Allgather(out, 1, MPI_INT, in, 1, MPI_INT, both);
    MPI_Comm_free(&both);
    MPI_Comm_free(&side);
}

static void paused(void) {
    for (int round = 0; round < 3; round++) {
        MPI_Pcontrol(round != 1);
        MPI_Sendrecv(out, 1 << round, MPI_INT, 1 - rank, 0, in, 100, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
    }
}

/* The second message is late, and its receive is the first to be waited for. */
static void overtaking(void) {
    MPI_Request requests[2];
    if (rank == 0) {
        MPI_Send(out, 1, MPI_INT, 1, 5, WORLD);
        MPI_Recv(in, 1, MPI_INT, 1, 0, WORLD, IGNORE);
        usleep(300000);
        MPI_Send(out, 2, MPI_INT, 1, 5, WORLD);
        return;
    }
    for (int at = 0; at < 2; at++) MPI_Irecv(in + 9 * at, 9, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, requests + at);
    MPI_Send(out, 1, MPI_INT, 0, 0, WORLD);
    MPI_Wait(requests + 1, IGNORE);
    MPI_Wait(requests, IGNORE);
}

static void long_pause(void) {
    MPI_Barrier(WORLD);
    MPI_Pcontrol(0);
    usleep(200000);
    MPI_Pcontrol(1);
}

static void version_4(void) {
    if (rank == 0) printf("MPI %d\n", MPI_VERSION);
#if MPI_VERSION >= 4
    MPI_Count counts[2] = {1, 2};
    MPI_Aint places[2] = {0, 1};
    MPI_Request request;
    MPI_Sendrecv_c(out, 3, MPI_INT, 1 - rank, 0, in, 100, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
    MPI_Allgatherv_c(out, rank + 1, MPI_INT, in, counts, places, MPI_INT, WORLD);
    MPI_Isendrecv(out, 5, MPI_INT, 1 - rank, 0, in, 5, MPI_INT, 1 - rank, 0, WORLD, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Isendrecv_replace(in, 2, MPI_INT, 1 - rank, 0, 1 - rank, 0, WORLD, &request);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    /* A trace must not pair this with one of the sends above. */
    MPI_Sendrecv(out, 1, MPI_INT, 1 - rank, 0, in, 100, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
#endif
}

static void partitioned(void) {
#if MPI_VERSION >= 4
    MPI_Request request;
    if (rank == 0) MPI_Psend_init(out, 4, 3, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
    else MPI_Precv_init(in, 2, 6, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
    for (int turn = 0; turn < 2; turn++) {
        MPI_Start(&request);
        if (rank == 0) MPI_Pready_range(0, 3, request);
        MPI_Wait(&request, IGNORE);
    }
    MPI_Request_free(&request);
#endif
}

/* The ranks start two persistent collectives in opposite orders. */
static void persistent_collectives(void) {
#if MPI_VERSION >= 4
    MPI_Request both[2];
    MPI_Pcontrol(0);
    MPI_Allreduce_init(out, in, 4, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, both);
    MPI_Pcontrol(1);
    MPI_Bcast_init(in + 100, 5, MPI_INT, 1, WORLD, MPI_INFO_NULL, both + 1);
    for (int turn = 0; turn < 3; turn++) {
        MPI_Start(both + rank);
        MPI_Start(both + 1 - rank);
        MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
        assert(in[0] == 3);
    }
    MPI_Request_free(both);
    MPI_Request_free(both + 1);
#endif
}

static int run(const char *scenario) {
    SCENARIO(derived) SCENARIO(wildcards) SCENARIO(nobody) SCENARIO(completions) SCENARIO(persistent)
    SCENARIO(cancelled_receive) SCENARIO(cancelled_send) SCENARIO(matched) SCENARIO(failing)
    SCENARIO(split) SCENARIO(inter) SCENARIO(paused) SCENARIO(overtaking) SCENARIO(long_pause)
    SCENARIO(version_4) SCENARIO(partitioned) SCENARIO(persistent_collectives)
    return 2;
}
