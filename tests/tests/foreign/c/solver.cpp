#include <stdexcept>
#include <timed_state.h>

static void kernel(bool fails) {
    TIMED_STATE_SCOPE("solver", "kernel");
    timed_state_count(timed_state_define_counter("flops", nullptr), 100);
    if (fails) throw std::runtime_error("diverged");
}

// Its destructor runs after `main`.
static struct Saver {
    ~Saver() {
        timed_state::scope save(timed_state_define_with_role("io", "save", TIMED_STATE_ROLE_FILE_IO));
        timed_state_count(timed_state_define_counter("traffic", "B"), 5000000000);
    }
} saver;

int main() {
    timed_state_set_metadata("mesh", "wing");
    for (int step = 0; step < 10; step++) {
        try {
            TIMED_STATE_SCOPE("solver", "solve");
            for (int sweep = 0;; sweep++) kernel(sweep == 2);
        } catch (const std::runtime_error &) {
            timed_state_step();
        }
    }
}
