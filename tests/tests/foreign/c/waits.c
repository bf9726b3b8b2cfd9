// One thread of two works while the other waits for it, in the way that the first argument names.
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void work(void) { usleep(20000); }

int main(int count, char **words) {
  const char *how = words[count - 1];
  int sum = 0;
  for (int step = 0; step < 5; step++) {
    int has_begun = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
    {
      int value = 1;
      if (!strcmp(how, "single")) {
#pragma omp single copyprivate(value)
        work(), value = 2;
      } else if (!strcmp(how, "critical")) {
#pragma omp barrier
#pragma omp critical
        work();
      } else if (!strcmp(how, "end")) {
        if (omp_get_thread_num() == 0) work();
      } else if (omp_get_thread_num() == 0) {
#pragma omp taskgroup
        {
#pragma omp task shared(has_begun)
          __atomic_store_n(&has_begun, 1, __ATOMIC_SEQ_CST), work();
          while (!__atomic_load_n(&has_begun, __ATOMIC_SEQ_CST)) usleep(100);
          if (!strcmp(how, "taskwait")) {
#pragma omp taskwait
          }
        }
      }
      sum += value;
    }
  }
  printf("%d\n", sum);
}
