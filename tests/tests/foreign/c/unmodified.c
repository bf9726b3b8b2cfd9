/* A program that knows nothing of timed-state. The first argument says what it does. */
#define _GNU_SOURCE
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* It takes more than a thread of timed-state has for its whole stack. */
_Thread_local char scratch[3 << 20];

static int show_library(struct dl_phdr_info *info, size_t size, void *unused) {
  (void)size, (void)unused;
  if (!strstr(info->dlpi_name, "libtimed_state_")) puts(info->dlpi_name);
  return 0;
}

static void show_surroundings(void) {
  sigset_t blocked;
  struct sigaction action;
  dl_iterate_phdr(show_library, NULL);
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  for (int signal = 1; signal < NSIG; signal++)
    if (sigaction(signal, NULL, &action) == 0)
      printf("%d: %d %d %d\n", signal, action.sa_handler == SIG_DFL, action.sa_handler == SIG_IGN, sigismember(&blocked, signal));
  printf("the next descriptor is %d\n", dup(0));
}

__attribute__((noinline)) void crunch(void) {
  while (clock() < CLOCKS_PER_SEC / 2)
    for (volatile int round = 0; round < 1000000; round++) {}
}

int main(int count, char **words) {
  for (int at = 1; at < count; at++) {
    if (!strcmp(words[at], "shows")) show_surroundings();
    if (!strcmp(words[at], "computes")) crunch();
    if (!strcmp(words[at], "isolates")) printf("%d\n", unshare(CLONE_THREAD));
    if (!strcmp(words[at], "hangs-up")) raise(SIGHUP);
  }
  return 3;
}
