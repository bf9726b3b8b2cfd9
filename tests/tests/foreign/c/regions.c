/* Parallel regions of two threads, inside the state `solve`. Each piece of work is a call of `work`. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <timed_state.h>
#include <unistd.h>

#define LOOP for (long at = 0; at < 8; at++)

static long sum;

static void work(long amount, int ms) {
    timed_state_t state = timed_state_define("app", "work");
    timed_state_begin(state);
    usleep(1000 * ms);
    __atomic_add_fetch(&sum, amount, __ATOMIC_RELAXED);
    timed_state_end(state);
}

__attribute__((noinline)) void uneven(int slow, int waits_inside) {
#pragma omp parallel
    {
        work(1, omp_get_thread_num() == slow ? 150 : 10);
        if (waits_inside) {
#pragma omp barrier
        }
    }
}

/* Today's GCC no longer calls these, so they are called by hand. */
typedef void body(void *);
void GOMP_parallel_start(body, void *, unsigned), GOMP_parallel_end(void);
void GOMP_parallel_sections_start(body, void *, unsigned, unsigned), GOMP_sections_end_nowait(void);
void GOMP_parallel_loop_static(body, void *, unsigned, long, long, long, long, unsigned);
void GOMP_parallel_loop_static_start(body, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_dynamic_start(body, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_guided_start(body, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_runtime_start(body, void *, unsigned, long, long, long), GOMP_loop_end_nowait(void);
_Bool GOMP_loop_runtime_next(long *, long *);
unsigned GOMP_sections_next(void);

/* Each has a symbol of the kind that GCC makes, and so a state of its own. */
#define BODY(name, steps)                                                                          \
    void name(void *) __asm__(#name "._omp_fn.0");                                                 \
    void name(void *factor) { steps }
#define OF_LOOP                                                                                    \
    for (long at, end; GOMP_loop_runtime_next(&at, &end);)                                         \
        while (at < end) work(at++ * *(long *)factor, 1);                                          \
    GOMP_loop_end_nowait();

BODY(plain, for (int at = 0; at < 4; at++) work(*(long *)factor, 1);)
BODY(sections, while (GOMP_sections_next()) work(*(long *)factor, 1); GOMP_sections_end_nowait();)
BODY(fixed, OF_LOOP)
BODY(old_fixed, OF_LOOP)
BODY(old_dynamic, OF_LOOP)
BODY(old_guided, OF_LOOP)
BODY(old_runtime, OF_LOOP)

#define OLD(start, name, ...) start(name, &factor, __VA_ARGS__), name(&factor), GOMP_parallel_end()
#define PRAGMA(text) _Pragma(#text)
#define SCHEDULE(...) PRAGMA(omp parallel for schedule(__VA_ARGS__)) LOOP work(at, 1);
#define SECTION _Pragma("omp section") for (int at = 0; at < 4; at++) work(1, 1);

static void all(void) {
    long factor = 10, reduced = 0;
    sum = 0;
    SCHEDULE(static)
    SCHEDULE(monotonic : dynamic)
    SCHEDULE(monotonic : guided)
    SCHEDULE(monotonic : runtime)
    SCHEDULE(nonmonotonic : dynamic)
    SCHEDULE(nonmonotonic : guided)
    SCHEDULE(nonmonotonic : runtime)
    SCHEDULE(runtime)
#pragma omp parallel sections
    { SECTION SECTION }
#pragma omp parallel reduction(task, + : reduced)
#pragma omp single
    LOOP {
#pragma omp task in_reduction(+ : reduced)
        work(at, 1), reduced += 29;
    }
    GOMP_parallel_loop_static(fixed, &factor, 2, 0, 8, 1, 0, 0);
    OLD(GOMP_parallel_start, plain, 2);
    OLD(GOMP_parallel_sections_start, sections, 2, 8);
    OLD(GOMP_parallel_loop_static_start, old_fixed, 2, 0, 8, 1, 0);
    OLD(GOMP_parallel_loop_dynamic_start, old_dynamic, 2, 0, 8, 1, 1);
    OLD(GOMP_parallel_loop_guided_start, old_guided, 2, 0, 8, 1, 1);
    OLD(GOMP_parallel_loop_runtime_start, old_runtime, 2, 0, 8, 1);
    printf("%ld\n", sum + reduced);
}

/* The threads run these in a barrier inside the region, in `taskloop` itself, and at the region's end. */
static void tasks(void) {
#pragma omp parallel
    {
#pragma omp single
        LOOP {
#pragma omp task
            work(1, 20);
        }
#pragma omp master
        {
#pragma omp taskloop
            LOOP work(1, 20);
            LOOP {
#pragma omp task
                work(1, 20);
            }
        }
    }
}

static void nested(int ms) {
#pragma omp parallel
#pragma omp parallel num_threads(2)
    work(1, ms);
}

static void cancelled(void) {
#pragma omp parallel
    {
        work(1, 1);
#pragma omp barrier
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
        work(1, 1);
    }
}

static void solve(char **words) {
    timed_state_t state = timed_state_define("app", "solve");
    omp_set_num_threads(2);
    timed_state_begin(state);
    for (int round = 0; round < 2 && !strcmp(words[0], "uneven"); round++)
        uneven(atoi(words[1]), !strcmp(words[2], "inside"));
    if (!strcmp(words[0], "all")) all();
    if (!strcmp(words[0], "tasks")) tasks();
    if (!strcmp(words[0], "nested")) nested(1);
    for (int round = 0; round < 8 && !strcmp(words[0], "many-nested"); round++) nested(100);
    for (int slow = 0; slow < 2 && !strcmp(words[0], "in-turn"); slow++) uneven(slow, 0);
    if (!strcmp(words[0], "cancelled")) cancelled();
    timed_state_end(state);
}

#ifdef PLUG_IN
void assemble(void) { solve((char *[]){"all", "", ""}); }
#else
int main(int count, char **words) { solve(words + (count > 1)); }
#endif
