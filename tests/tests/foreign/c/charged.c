/* Work that must not be charged to the wrong code. The first argument says which. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <timed_state.h>
#include <unistd.h>

#define FOR_CPU_MS(ms) for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
#define SPIN(ms) FOR_CPU_MS(ms) for (volatile int round = 0; round < 1000000; round++)

__attribute__((noinline)) void warm_up(void) { SPIN(400); }

__attribute__((noinline)) void solve(void) { SPIN(200); }

__attribute__((noinline)) void write_dump(void) {
  char line[200];
  FOR_CPU_MS(400)
    for (int atom = 0; atom < 1000; atom++) snprintf(line, sizeof line, "%g %g", atom / 7.0, atom / 3.0);
}

static void enter_a_state(void) {
  timed_state_t state = timed_state_define("app", "brief");
  timed_state_begin(state);
  timed_state_end(state);
}

int main(int count, char **words) {
  const char *what = count > 1 ? words[1] : "";
  if (!strcmp(what, "launches")) {
    char *memory = malloc(100 << 20);
    for (int at = 0; at < 100 << 20; at += 4096) ((volatile char *)memory)[at] = 1;
    warm_up();
    execl(words[0], words[0], "solves", NULL);
  }
  timed_state_init();
  if (!strcmp(what, "solves")) solve();
  enter_a_state();
  if (!strcmp(what, "dumps")) write_dump();
  if (!strcmp(what, "pauses")) {
    timed_state_pause();
    warm_up();
    timed_state_resume();
    solve();
  }
  return 0;
}
