// Different code of one name. It is compiled three times: as `PLUGIN`, as the `OTHER` file, and as the program.
#include <dlfcn.h>
#include <time.h>
#include <timed_state.h>

#define SPEND(milliseconds)                                                         \
  for (clock_t end = clock() + (milliseconds) * CLOCKS_PER_SEC / 1000; clock() < end;) \
    for (volatile int i = 0; i < 50000; i = i + 1) {}

#ifdef PLUGIN
extern "C" void PLUGIN() { SPEND(15) }
#else
namespace {
__attribute__((noinline)) void sweep() { SPEND(100) }
}

#ifdef OTHER
void other() { sweep(); }
#else
void other();
__attribute__((noinline)) void solve(int) { SPEND(100) }
__attribute__((noinline)) void solve(double) { SPEND(101) }

static void use(const char *file, const char *function) {
  void *plugin = dlopen(file, RTLD_NOW);
  {
    TIMED_STATE_SCOPE("host", function);
    reinterpret_cast<void (*)()>(dlsym(plugin, function))();
  }
  dlclose(plugin);
}

int main() {
  TIMED_STATE_SCOPE("host", "all");
  sweep(), other(), solve(1), solve(1.0);
  for (int i = 0; i < 10; i++) use("./fluid.so", "fluid"), use("./solid.so", "solid");
}
#endif
#endif
