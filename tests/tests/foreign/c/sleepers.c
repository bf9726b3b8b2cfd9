/* A loop that scales whatever the number of cores. */
#include <unistd.h>

int main(void) {
#pragma omp parallel for
    for (int i = 0; i < 16; i++) usleep(30000);
}
