// Kernels that are inlined into a loop template, as with Kokkos or RAJA.
#include <ctime>
#include <timed_state.h>

static volatile double cell;

template <class Body> __attribute__((noinline)) void forall(int ms, Body body) {
    for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (long i = 0; i < 100000; i++) body(i);
}

struct Solver {
    void step();
};

void Solver::step() {
    forall(300, [](long i) { cell = cell + i, cell = cell * 0.25; }); // advects
    forall(100, [](long i) { cell = cell - i, cell = cell * 0.75; }); // diffuses
}

int main() {
    TIMED_STATE_SCOPE("app", "all");
    Solver().step();
}
