// Calls on files, also where a wrapper can do least. The first argument names what to do.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(holds) ((holds) ? (void)0 : (printf("line %d fails\n", __LINE__), exit(1)))

static char block[8192];
static int shared;

static int create(const char *name) { return open(name, O_RDWR | O_CREAT | O_TRUNC, 0640); }

static void *write_once(void *name) {
  int file = create(name);
  CHECK(write(file, block, 3) == 3 && close(file) == 0);
  return NULL;
}

#ifdef LIBRARY
// The loader's lock is held meanwhile.
__attribute__((constructor)) static void at_load(void) {
  pthread_t thread;
  write_once("by constructor");
  CHECK(pthread_create(&thread, NULL, write_once, "by its thread") == 0 && pthread_join(thread, NULL) == 0);
}
#else
#include <dlfcn.h>

static void descriptors(void) {
  int file = create("data.bin"), ends[2];
  struct iovec parts[] = {{block, 10}, {block, 20}};
  struct stat status;
  for (int i = 0; i < 1000; i++) CHECK(write(file, block, 100) == 100);
  CHECK(pwrite(file, block, 8192, 0) == 8192 && writev(file, parts, 2) == 30 && fdatasync(file) == 0);
  CHECK(pread(file, block, 500, 99900) == 130 && fstat(file, &status) == 0 && (status.st_mode & 0700) == 0600);
  // The number then comes to be a pipe's, and a file's again.
  CHECK(close(file) == 0 && pipe(ends) == 0 && ends[0] == file);
  CHECK(write(ends[1], block, 7) == 7 && read(ends[0], block, 7) == 7);
  file = create("other.bin");
  CHECK(dup2(file, ends[1]) == ends[1] && write(ends[1], block, 5) == 5);
  file = open("/proc/self/stat", O_RDONLY);
  CHECK(read(file, block, 9) == 9);
  errno = 0;
  CHECK(write(file, block, 1) == -1 && errno == EBADF && open("no/such", O_RDONLY) == -1 && errno == ENOENT);
  errno = 77;
  CHECK(write(create("third.bin"), block, 1) == 1 && errno == 77);
}

static void streams(void) {
  char line[200], memory[20];
  FILE *text = fopen("text.txt", "w+"), *no_file = fmemopen(memory, sizeof memory, "w");
  // These arguments fill all registers, and go on on the stack.
  int length = fprintf(text, "%d %d %d %d %d %d %s %g %g %g %g %g %g %g %g %g %Lg\n", 1, 2, 3, 4, 5, 6, "seven", .1, .2, .3,
                       .4, .5, .6, .7, .8, .9, 1.5L);
  CHECK(fputs(strcpy(line, "12 3.5\n"), text) >= 0 && fwrite(block, 4, 25, text) == 25 && fflush(text) == 0);
  rewind(text);
  int whole;
  double real;
  CHECK(fgets(line, sizeof line, text) && fscanf(text, "%d %lf", &whole, &real) == 2 && fread(block, 1, 500, text) == 101);
  printf("%d %s%d %g\n", length, line, whole, real);
  errno = 77;
  CHECK(fprintf(no_file, "%d", 5) == 1 && errno == 77 && fflush(NULL) == 0 && fclose(text) == 0);
}

static volatile sig_atomic_t handled;

static void in_handler(int signal) {
  int before = errno, file = open("handler.log", O_WRONLY | O_CREAT | O_APPEND, 0600);
  handled += write(file, &signal, 1) + pwrite(shared, &signal, 1, 0) == 2;
  close(file);
  errno = before;
}

// The handler interrupts `malloc`, and the wrappers themselves.
static void handlers(void) {
  struct itimerval often = {{0, 100}, {0, 100}}, never = {{0, 0}, {0, 0}};
  shared = create("shared.bin");
  signal(SIGALRM, in_handler);
  setitimer(ITIMER_REAL, &often, NULL);
  for (long i = 0; handled < 3000; i++) {
    void *volatile memory = malloc(2000 + i % 999);
    CHECK(pwrite(shared, block, 9, 0) == 9);
    free(memory);
  }
  setitimer(ITIMER_REAL, &never, NULL);
}

static void *write_for_ever(void *unused) {
  while (pwrite(shared, block, 9, 0) == 9) {}
  return unused;
}

static void children(void) {
  pthread_t thread;
  void *result;
  int ends[2], status;
  shared = create("shared.bin");
  int own = create("own.bin");
  CHECK(pipe(ends) == 0 && pthread_create(&thread, NULL, write_for_ever, NULL) == 0);
  for (int i = 0; i < 60; i++) {
    pid_t child = i % 2 ? fork() : vfork();
    if (child == 0) _exit(dup2(ends[1], own) != own || write(own, block, 1) != 1 || close(shared) != 0);
    CHECK(waitpid(child, &status, 0) == child && status == 0 && write(own, block, 2) == 2);
  }
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

int main(int count, char **words) {
  const char *what = words[count - 1];
  if (!strcmp(what, "descriptors")) descriptors();
  if (!strcmp(what, "streams")) streams();
  if (!strcmp(what, "handlers")) handlers();
  if (!strcmp(what, "children")) children();
  if (!strcmp(what, "constructor")) CHECK(dlopen("./library.so", RTLD_NOW));
  if (!strcmp(what, "briefly")) return write_once("brief.bin") != NULL;
  // Only a process that computes gets a report.
  while (clock() < CLOCKS_PER_SEC / 5) {}
  puts("done");
}
#endif
