/* Preloaded, this puts each rank's clocks 1,000 s further ahead, and has them run 20% faster. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    static int (*real)(clockid_t, struct timespec *);
    static long long first[2];
    if (!real) real = dlsym(RTLD_NEXT, "clock_gettime");
    int result = real(clock, time);
    const char *rank = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("OMPI_COMM_WORLD_RANK");
    if (result != 0 || !rank || (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC)) return result;
    long long now = time->tv_sec * 1000000000LL + time->tv_nsec, *since = &first[clock == CLOCK_REALTIME];
    if (!*since) *since = now;
    now += atoi(rank) * (1000000000000LL + (now - *since) / 5);
    time->tv_sec = now / 1000000000;
    time->tv_nsec = now % 1000000000;
    return 0;
}
