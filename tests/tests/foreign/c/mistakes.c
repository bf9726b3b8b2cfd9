/* Enters `outer` three times, and does what its argument names inside or after it. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <timed_state.h>

static timed_state_t outer, inner;
static const char *wanted;

static int is(const char *name) { return strcmp(wanted, name) == 0; }

static void call(timed_state_t state) {
    timed_state_begin(state);
    timed_state_end(state);
}

static void recurse(int levels) {
    timed_state_begin(inner);
    if (levels > 1) recurse(levels - 1);
    timed_state_end(inner);
}

static void *leave_open(void *unused) {
    timed_state_begin(inner);
    return unused;
}

static void at_exit(void) { call(inner); }

static void inside(void) {
    pthread_t thread;
    if (is("null")) call(NULL);
    if (is("stale")) call((timed_state_t)0x1234), call((timed_state_t)((char *)inner + 500));
    if (is("no-name")) call(timed_state_define("group", NULL)), call(timed_state_define(NULL, ""));
    if (is("no-value")) timed_state_set_metadata("key", NULL);
    if (is("role")) call(timed_state_define_with_role("app", "inner", (timed_state_role_t)99));
    if (is("negative")) timed_state_count(timed_state_define_counter("cells", NULL), -1);
    if (is("null-counter")) timed_state_count(NULL, 1);
    if (is("extra-end")) timed_state_end(inner);
    if (is("missing-end") || is("crossed")) timed_state_begin(inner);
    if (is("open-in-thread")) pthread_create(&thread, NULL, leave_open, NULL), pthread_join(thread, NULL);
    if (is("recursion")) recurse(100);
    if (is("pause")) {
        timed_state_begin(inner), timed_state_pause(), timed_state_begin(inner), timed_state_resume();
        timed_state_end(inner), timed_state_end(inner);
    }
}

int main(int count, char **words) {
    wanted = words[count - 1];
    outer = timed_state_define("app", "outer");
    inner = timed_state_define("app", "inner");
    for (int round = 0; round < 3; round++) {
        timed_state_begin(outer);
        inside();
        timed_state_end(outer);
        if (is("crossed")) timed_state_end(inner);
    }
    if (is("open-at-exit")) timed_state_begin(inner);
    for (int round = 0; is("never-ends") && round < 200000; round++) timed_state_begin(inner);
    if (is("at-exit")) atexit(at_exit);
    return 0;
}
