#include <timed_state.h>

/* Cells below this number are stiff, and need many small steps. */
enum { STIFF_CELLS = 50000 };

/* Lets `count` cells grow logistically for one time step. `first` is the number of the first. */
void react(double *cells, int count, int first) {
    static timed_state_t state;
    static timed_state_counter_t flops;
    if (!state) {
        state = timed_state_define("chemistry", "react");
        flops = timed_state_define_counter("flops", 0);
    }

    timed_state_begin(state);
    uint64_t all_steps = 0;
    for (int at = 0; at < count; at++) {
        int steps = first + at < STIFF_CELLS ? 100 : 10;
        double growth = 0.01 / steps;
        for (int step = 0; step < steps; step++) cells[at] += growth * cells[at] * (1 - cells[at]);
        all_steps += steps;
    }
    timed_state_count(flops, 4 * all_steps);
    timed_state_end(state);
}
