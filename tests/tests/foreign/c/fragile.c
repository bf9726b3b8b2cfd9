/* Programs that run well alone, and that careless instrumentation would end. The first argument names one.
 * With -DALONE, the calls of timed-state do nothing. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef ALONE
#define TIMED(name, work) work
#define STEP()
#else
#include <timed_state.h>
#define TIMED(name, work)                                  \
  do {                                                     \
    timed_state_t state = timed_state_define("app", name); \
    timed_state_begin(state);                              \
    work;                                                  \
    timed_state_end(state);                                \
  } while (0)
#define STEP() timed_state_step()
#endif

enum { SMALL = 16 << 10, GUARD = 1 << 20 };

static void spin(int rounds) {
  for (volatile int round = 0; round < rounds; round++) {}
}

/* It takes every cold path below a call: a first call, new paths, full logs, and the ends of bins. */
static void steps(void) {
  for (int step = 0; step < 40; step++) {
    TIMED("outer", for (int call = 0; call < 100; call++) TIMED("inner", spin(10000)));
    STEP();
  }
}

static void steps_and_exit(void) {
  steps();
  exit(3);
}

static void *call(void *body) {
  ((void (*)(void))body)();
  return NULL;
}

static void on_thread(void (*body)(void), long size) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  if (pthread_attr_setstacksize(&attributes, size < PTHREAD_STACK_MIN ? PTHREAD_STACK_MIN : size)) abort();
  if (pthread_create(&thread, &attributes, call, (void *)body)) abort();
  pthread_join(thread, NULL);
}

/* Reading past either end of the stack is a crash. */
static void on_fiber(void (*body)(void), size_t size) {
  static ucontext_t back, fiber;
  char *mapping = mmap(NULL, size + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mprotect(mapping + GUARD, size, PROT_READ | PROT_WRITE)) abort();
  getcontext(&fiber);
  fiber.uc_stack.ss_sp = mapping + GUARD;
  fiber.uc_stack.ss_size = size;
  fiber.uc_link = &back;
  makecontext(&fiber, body, 0);
  swapcontext(&back, &fiber);
}

/* The compiler makes this a jump, so the barrier's caller is the very top of the stack. */
static void barrier(void) {
#pragma omp barrier
}

static void region(void) {
#pragma omp parallel num_threads(2)
  TIMED("inner", spin(100000));
}

static void all_kinds_of_work(void) {
  steps();
  on_thread(steps, 1 << 20);
  region();
}

static volatile int has_forked_enough;

static void *keep_defining(void *unused) {
  while (!has_forked_enough) TIMED("inner", spin(100));
  return unused;
}

static void forks(void) {
  pthread_t threads[4];
  int hung = 0, status;
  TIMED("inner", spin(1));
  for (int at = 0; at < 4; at++) pthread_create(threads + at, NULL, keep_defining, NULL);
  for (int child = 0; child < 100; child++) {
    if (fork() == 0) {
      alarm(10);
      TIMED("child", spin(1));
      _exit(0);
    }
    wait(&status);
    if (WIFSIGNALED(status) && ++hung) break;
  }
  has_forked_enough = 1;
  for (int at = 0; at < 4; at++) pthread_join(threads[at], NULL);
  printf("%d hung\n", hung);
}

#ifdef LIBRARY
__attribute__((constructor)) static void set_up(void) { region(); }
#endif

int main(int count, char **arguments) {
  const char *name = count > 1 ? arguments[1] : "";
  if (!strcmp(name, "traps")) {
    feenableexcept(FE_ALL_EXCEPT);
    all_kinds_of_work();
    printf("%d\n", fegetexcept());
  } else if (!strcmp(name, "flags")) {
    feraiseexcept(FE_OVERFLOW);
    int before = fetestexcept(FE_ALL_EXCEPT);
    all_kinds_of_work();
    printf("%d\n", fetestexcept(FE_ALL_EXCEPT) ^ before);
  } else if (!strcmp(name, "thread")) {
    on_thread(steps, SMALL);
    on_thread(steps_and_exit, SMALL);
  } else if (!strcmp(name, "fiber")) {
    on_fiber(steps, SMALL);
    on_fiber(steps_and_exit, SMALL);
  } else if (!strcmp(name, "barrier")) {
    on_fiber(barrier, SMALL);
    region();
  } else if (!strcmp(name, "constructor")) {
    TIMED("outer", printf("%d\n", dlopen("./library.so", RTLD_NOW) != NULL));
  } else if (!strcmp(name, "forks")) {
    forks();
  } else if (!strcmp(name, "petsc")) {
    /* As PETSc does, it takes this signal for a crash. */
    TIMED("outer", signal(SIGURG, _exit));
    steps();
  } else {
    return 2;
  }
}
