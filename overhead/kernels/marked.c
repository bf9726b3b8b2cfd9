/* `marked state|region CALLS` makes so many calls of a state, or opens so many OpenMP regions of two threads. Without
 * MARKED, it is the same program without the C library. */
#include <stdlib.h>
#include <string.h>

#ifdef MARKED
#include <timed_state.h>
#else
#define timed_state_t int
#define timed_state_define(group, name) 0
#define timed_state_begin(state) (void)state
#define timed_state_end(state) (void)state
#endif

static _Thread_local volatile long latest;

int main(int count, char **words) {
    timed_state_t state = timed_state_define("benchmark", "state");
    long calls = atol(words[count - 1]);
    if (!strcmp(words[1], "region")) {
        for (long call = 0; call < calls; call++) {
#pragma omp parallel num_threads(2)
            latest = call;
        }
        return 0;
    }
    for (long call = 0; call < calls; call++) {
        timed_state_begin(state);
        latest = call;
        timed_state_end(state);
    }
}
