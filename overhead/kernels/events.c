/* `events CALLS` begins and ends an event of PETSc so many times. Built with TOOL, this is a tool for PerfStubs that
 * does nothing. */
#ifdef TOOL
void ps_tool_initialize(void) {}
void ps_tool_finalize(void) {}
const void *ps_tool_timer_create(const char *name) { return name; }
void ps_tool_timer_start(void) {}
void ps_tool_timer_stop(void) {}
#else
#include <petscsys.h>

int main(int count, char **words) {
    PetscLogEvent event;
    PetscCall(PetscInitializeNoArguments());
    PetscCall(PetscLogEventRegister("Halo", 0, &event));
    for (long calls = atol(words[count - 1]); calls > 0; calls--) {
        PetscCall(PetscLogEventBegin(event, 0, 0, 0, 0));
        PetscCall(PetscLogEventEnd(event, 0, 0, 0, 0));
    }
    return PetscFinalize();
}
#endif
