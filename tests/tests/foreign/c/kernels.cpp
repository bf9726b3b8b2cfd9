// One line times kernels whose names are known only at run time.
#include <cstring>
#include <string>
#include <timed_state.h>

static int evaluations;

static void by_string(const std::string &name) { TIMED_STATE_SCOPE("solver", (evaluations++, name + "").c_str()); }

static void by_group(const char *group) { TIMED_STATE_SCOPE(group, "shared"); }

static void by_choice(const std::string &kind) { TIMED_STATE_SCOPE("solver", "x" == kind ? "yes" : "nay"); }

// The address stays, and the text changes.
static void by_buffer(const char *name) {
    static char buffer[16];
    strcpy(buffer, name);
    TIMED_STATE_SCOPE("solver", buffer);
}

static void by_function() { TIMED_STATE_SCOPE(nullptr, __func__); }

int main() {
    for (const char *name : {"setup", "assemble", "assemble", "setup", "setup"}) by_string(name);
    for (const char *group : {"one", "two"}) by_group(group);
    for (const char *kind : {"x", "y", "y"}) by_choice(kind);
    for (const char *name : {"left", "right"}) by_buffer(name);
    by_function();
    by_function();
    return evaluations == 5 ? 0 : 1;
}
