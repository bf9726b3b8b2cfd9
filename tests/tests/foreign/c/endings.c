/* Programs that end badly, run out of memory, or share their work among processes. The first argument names one. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <timed_state.h>
#include <unistd.h>

static timed_state_t outer, inner;

static void calls(timed_state_t state, int count, int rounds) {
  for (int call = 0; call < count; call++) {
    timed_state_begin(state);
    for (volatile int round = 0; round < rounds; round++) {}
    timed_state_end(state);
  }
}

static void compute_for(int milliseconds) {
  for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;) calls(inner, 10, 10000);
}

static void end_by_exit(int signal) { exit(signal); }

/* Nearly all of its time is in timed-state, so that is where the signal finds it. */
static void time_limit(void) {
  signal(SIGALRM, end_by_exit);
  ualarm(5000 + getpid() % 997 * 7, 0);
  for (;; timed_state_step()) calls(inner, 1000, 0);
}

static void *idle(void *unused) {
  pause();
  return unused;
}

/* With a second thread, `free` takes its lock. It finds the mistake, and raises the signal while it holds that. */
static void broken_heap(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, idle, NULL);
  signal(SIGABRT, end_by_exit);
  calls(inner, 1, 0);
  char *volatile block = malloc(5000), *volatile next = malloc(5000);
  (void)next;
  free(block);
  free(block);
}

static void quit(int signal) { _exit(signal); }

static pthread_barrier_t together;

static void *crash(void *unused) {
  calls(inner, 1, 0);
  pthread_barrier_wait(&together);
  raise(SIGSEGV);
  return unused;
}

static void crash_together(void) {
  pthread_t thread;
  signal(SIGSEGV, quit);
  pthread_barrier_init(&together, NULL, 2);
  pthread_create(&thread, NULL, crash, NULL);
  crash(NULL);
}

static volatile int handled;
static timed_state_t many[400];

static void timed_handler(int signal) {
  (void)signal;
  calls(many[handled++ % 400], 3, 0);
  calls(outer, 1, 0);
}

/* The paths are so many that the thread keeps making and dropping nodes. */
static void wander(int count) {
  for (int call = 0; call < count; call++) {
    timed_state_t state = many[rand() % 400];
    timed_state_begin(state);
    calls(many[rand() % 400], 1, 0);
    calls(inner, 1, 0);
    timed_state_end(state);
  }
}

/* With SA_NODEFER, which strict C's `signal` sets, a handler runs with no signal blocked. */
static void interrupted(int flags) {
  struct sigaction action = {.sa_handler = timed_handler, .sa_flags = flags};
  sigaction(SIGALRM, &action, NULL);
  raise(SIGALRM);
  ualarm(1000, 1000);
  wander(30000);
  ualarm(0, 0);
}

static void exhausted(void) {
  for (size_t size = 1 << 30; size >= 4096; size /= 2)
    while (mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {}
  wander(30000);
  compute_for(300);
}

static void address_space(void) {
  char line[256];
  compute_for(1200);
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status))
    if (!strncmp(line, "VmSize:", 7)) printf("%ld\n", atol(line + 7));
}

static void count_signal(int signal) { handled += signal > 0; }

static void takes_the_signal(void) {
  compute_for(20);
  signal(SIGWINCH, count_signal);
  compute_for(100);
  printf("%d\n", handled);
}

/* Two workers make 20 calls each, and end in the way that `how` names. */
static void workers(const char *program, const char *how) {
  if (strcmp(how, "first")) timed_state_begin(outer);
  for (int worker = 0; worker < 2; worker++) {
    if (fork() > 0) continue;
    if (!strcmp(how, "exec")) execl(program, program, "worker", NULL);
    if (!strcmp(how, "other")) execl("/bin/true", "true", NULL);
    if (!strcmp(how, "orphan")) for (pid_t parent = atoi(getenv("PARENT")); getppid() == parent;) usleep(1000);
    if (!strcmp(how, "stateless")) {
      while (clock() < CLOCKS_PER_SEC / 5) {}
      _exit(0);
    }
    calls(timed_state_define("app", "job"), 20, 1000);
    if (!strcmp(how, "thread-exit")) pthread_exit(NULL);
    if (!strcmp(how, "long")) sleep(13);
    if (!strcmp(how, "long") && worker == 0) raise(SIGKILL);
    if (!strcmp(how, "killed")) raise(SIGKILL);
    _exit(0);
  }
  while (strcmp(how, "orphan") && wait(NULL) > 0) {}
  if (strcmp(how, "first")) timed_state_end(outer);
}

int main(int count, char **words) {
  char name[16];
  if (count < 2) return 2;
  if (!strcmp(words[1], "worker")) return calls(timed_state_define("app", "job"), 20, 1000), 0;
  if (count > 2 && !strcmp(words[2], "first")) return workers(words[0], words[2]), 0;
  sprintf(name, "%d", getpid());
  setenv("PARENT", name, 1);
  outer = timed_state_define("app", "outer");
  inner = timed_state_define("app", "inner");
  for (int at = 0; at < 400; at++) sprintf(name, "state %d", at), many[at] = timed_state_define("app", name);
  if (!strcmp(words[1], "time-limit")) time_limit();
  if (!strcmp(words[1], "broken-heap")) broken_heap();
  if (!strcmp(words[1], "crash-together")) crash_together();
  if (!strcmp(words[1], "interrupted")) interrupted(0);
  if (!strcmp(words[1], "interrupted-unblocked")) interrupted(SA_NODEFER);
  if (!strcmp(words[1], "exhausted")) exhausted();
  if (!strcmp(words[1], "address-space")) address_space();
  if (!strcmp(words[1], "takes-the-signal")) takes_the_signal();
  if (!strcmp(words[1], "workers")) workers(words[0], words[2]);
  if (!strcmp(words[1], "computes")) compute_for(300);
  if (!strcmp(words[1], "underscore")) calls(inner, 5, 0), _exit(4);
}
