/* Takes the steps that its arguments name, such as `open:a in:a assemble:a out close:a`. The library `a` is ./a.so, and
 * `in:a` runs the steps up to `out` in a state of that name. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <timed_state.h>
#include <unistd.h>

static char **steps;
static void *libraries[128];

static void take_steps(void);

static void enter(void *library, const char *name) {
    void (*within)(const char *, void (*)(void)) = dlsym(library, "within");
    if (within) return within(name, take_steps);
    timed_state_t (*define)(const char *, const char *) = dlsym(library, "timed_state_define");
    void (*begin)(timed_state_t) = dlsym(library, "timed_state_begin");
    void (*end)(timed_state_t) = dlsym(library, "timed_state_end");
    begin(define("c", name));
    take_steps();
    end(define("c", name));
}

static void take_steps(void) {
    while (*steps) {
        char *step = strtok(*steps++, ":"), *name = strtok(NULL, ""), path[64];
        void **library = &libraries[name ? name[0] : 0];
        int status = 0;
        snprintf(path, sizeof path, "./%s.so", name ? name : "");
        if (!strcmp(step, "out")) return;
        if (!strcmp(step, "open") && !(*library = dlopen(path, RTLD_LAZY | RTLD_LOCAL))) exit(puts(dlerror()));
        if (!strcmp(step, "close")) dlclose(*library);
        if (!strcmp(step, "in")) enter(*library, name);
        if (!strcmp(step, "assemble")) ((void (*)(void))dlsym(*library, "assemble"))();
        if (!strcmp(step, "fork") && fork() && (wait(&status) < 0 || status)) exit(1);
        if (!strcmp(step, "pthread_exit")) pthread_exit(NULL);
    }
}

int main(int count, char **words) {
    steps = words + (count > 0);
#ifdef LINKED
    timed_state_begin(timed_state_define("c", "main"));
    take_steps();
    timed_state_end(timed_state_define("c", "main"));
#else
    take_steps();
#endif
    return 0;
}
