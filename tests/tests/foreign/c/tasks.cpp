// Tasks with 600 different bodies, and with data of every kind.
#include <timed_state.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <utility>

static long sum;

static void add(long more) {
  timed_state_t state = timed_state_define("app", "work");
  timed_state_begin(state);
#pragma omp atomic
  sum += more;
  timed_state_end(state);
}

template <int N> void task() {
  struct { char bytes[N * 7 + 1]; } data = {};
  data.bytes[N * 7] = 1;
#pragma omp task firstprivate(data) if (N % 5)
  add(N * data.bytes[N * 7]);
}

template <int... N> void tasks(std::integer_sequence<int, N...>) { (task<N>(), ...); }

int main() {
  std::string text(100, 'x');
  struct alignas(128) { long value; } aligned = {7};
  long reduced = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    tasks(std::make_integer_sequence<int, 600>());
#pragma omp task firstprivate(text)
    add(text.size());
#pragma omp task firstprivate(aligned)
    add(aligned.value + reinterpret_cast<std::uintptr_t>(&aligned) % 128);
#pragma omp taskloop firstprivate(text) reduction(+ : reduced) grainsize(1)
    for (int at = 0; at < 10; at++) reduced += at + text.size(), add(0);
#pragma omp taskloop grainsize(1) if (false)
    for (int at = 0; at < 10; at++) add(at);
  }
  std::printf("%ld %ld\n", sum, reduced);
}
