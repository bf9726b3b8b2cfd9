/* Programs that use MPI from unusual places. With LIBRARY, this is a library that starts and ends MPI itself. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

#if defined LIBRARY
__attribute__((constructor)) static void start(void) { MPI_Init(NULL, NULL); }

__attribute__((destructor)) static void end(void) {
    MPI_Barrier(WORLD);
    MPI_Finalize();
}

#elif defined STANDARD_ABI
/* Stands in for MPI 5's library, whose handles are not those of the MPI that we were built for. */
int PMPI_Init(int *count, char ***words) { return count || words; }

#else
static int rank, number;

static int farewell(MPI_Comm comm, int key, void *value, void *extra) {
    return MPI_Send(&number, 1, MPI_INT, 1, 0, WORLD);
}

static void sends_in_a_callback(void) {
    MPI_Comm own;
    int key;
    if (rank == 1) MPI_Recv(&number, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank != 0) return;
    MPI_Comm_dup(MPI_COMM_SELF, &own);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, farewell, &key, NULL);
    MPI_Comm_set_attr(own, key, NULL);
    MPI_Comm_free(&own);
}

static int must_not_be_copied(MPI_Comm comm, int key, void *extra, void *value, void *copy, int *flag) { abort(); }

static void guards_the_world(void) {
    int key;
    MPI_Comm_create_keyval(must_not_be_copied, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(WORLD, key, NULL);
}

static int sends_to_first(MPI_Comm comm, int key, void *value, void *extra) {
    return MPI_Sendrecv_replace(&number, 1, MPI_INT, 0, 0, 0, 0, comm, MPI_STATUS_IGNORE);
}

/* The second communicator of each round gets the handle of the first, and has other members. */
static void uses_communicators_while_they_are_freed(void) {
    MPI_Comm own;
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sends_to_first, &key, NULL);
    for (int used_before = 0; used_before < 2; used_before++) {
        MPI_Comm_dup(MPI_COMM_SELF, &own);
        MPI_Comm_set_attr(own, key, NULL);
        if (used_before) sends_to_first(own, key, NULL, NULL);
        MPI_Comm_free(&own);
        MPI_Comm_split(WORLD, 0, -rank, &own);
        MPI_Sendrecv_replace(&number, 1, MPI_INT, rank, 0, rank, 0, own, MPI_STATUS_IGNORE);
        MPI_Comm_free(&own);
    }
}

static void *ends_last(void *unused) {
    usleep(200000);
    puts("the last thread");
    return NULL;
}

/* Each of these could match a call of ours, if we made any. */
static void begins_as_we_might(void) {
    MPI_Comm own;
    MPI_Request requests[2];
    long long ones[2] = {1, 1}, sums[2];
    int got = 0, sent = 42;
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
    MPI_Comm_dup(WORLD, &own);
    MPI_Allreduce(ones, sums, 2, MPI_LONG_LONG, MPI_SUM, own);
    MPI_Ibarrier(WORLD, &requests[1]);
    MPI_Send(&sent, 1, MPI_INT, 1 - rank, 0, WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    printf("sum %lld, got %d\n", sums[0], got);
    fflush(stdout);
}

static int uses_only_a_session(void) {
#ifdef MPI_SESSION_NULL
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "ours", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Sendrecv_replace(&number, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
    MPI_Bcast(&number, 1, MPI_INT, 0, comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
#else
    return puts("no sessions") < 0;
#endif
}

static void abort_in_handler(int signal) { MPI_Abort(WORLD, 50 + signal); }

/* `free` finds the mistake, and raises the signal while it holds its lock. */
static void breaks_its_heap(void) {
    signal(SIGABRT, abort_in_handler);
    char *volatile block = malloc(5000), *volatile next = malloc(5000);
    (void)next;
    free(block);
    free(block);
}

/* Rank 1 gives up, so rank 0 must never leave its collective. */
static void finalizes_early(void) {
    double own = 1.5, sum = -1;
    MPI_Request request;
    int is_done = 0;
    if (rank == 1) return;
    MPI_Iallreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    for (double end = MPI_Wtime() + 1; !is_done && MPI_Wtime() < end;) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    fclose(fopen(is_done ? "completed" : "pending", "w"));
    MPI_Abort(WORLD, 3);
}

int main(int count, char **words) {
    if (strcmp(words[1], "session") == 0) return uses_only_a_session();
    if (strcmp(words[1], "library") == 0) return MPI_Bcast(&number, 1, MPI_INT, 0, WORLD);
    MPI_Init(&count, &words);
    MPI_Comm_rank(WORLD, &rank);
    if (strcmp(words[1], "callback") == 0) sends_in_a_callback();
    if (strcmp(words[1], "matchable") == 0) begins_as_we_might();
    if (strcmp(words[1], "guarded") == 0) guards_the_world();
    if (strcmp(words[1], "freed") == 0) uses_communicators_while_they_are_freed();
    if (strcmp(words[1], "abort") == 0) MPI_Abort(WORLD, 3);
    if (strcmp(words[1], "broken-heap") == 0 && rank == 0) breaks_its_heap();
    if (strcmp(words[1], "early") == 0) finalizes_early();
    MPI_Finalize();
    if (strcmp(words[1], "lingers") == 0 && rank == 1) sleep(3);
    if (strcmp(words[1], "fails") == 0) return rank == 1 ? 5 : usleep(1500000);
    if (strcmp(words[1], "pthread_exit") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, ends_last, NULL);
        pthread_exit(NULL);
    }
    return 0;
}
#endif
