#include <stddef.h>
#include <timed_state.h>

int main(int count, char **words) {
    timed_state_t solve = timed_state_define("solver", "solve");
    timed_state_t save = timed_state_define_with_role("io", "save", TIMED_STATE_ROLE_FILE_IO);
    if (count > 1 && words[1][0] == 'i') timed_state_init();
    timed_state_set_metadata("mesh", "wing");
    for (int step = 0; step < 10; step++) {
        timed_state_begin(solve);
        for (int sweep = 0; sweep < 3; sweep++) {
            /* Equal names give equal handles. */
            timed_state_begin(timed_state_define("solver", "kernel"));
            timed_state_count(timed_state_define_counter("flops", NULL), 100);
            timed_state_end(timed_state_define("solver", "kernel"));
        }
        timed_state_end(solve);
        timed_state_step();
    }
    timed_state_begin(save);
    timed_state_count(timed_state_define_counter("traffic", "B"), 5000000000);
    timed_state_end(save);
    return 0;
}
