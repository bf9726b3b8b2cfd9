/* Prints, for each kind of call on a file, its name, its own nanoseconds and those that the wrapper adds. The first line
 * is the floor. A wrapper replaces the program's import, so `dlsym` still gives the C library's function. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

enum { CALLS = 8192, ROUNDS = 200 };

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

/* Lowers `best` to the time of one `call` in this round. */
#define ROUND(best, call)                                                                                              \
    do {                                                                                                               \
        rewind(stream);                                                                                                \
        double began = now_ns();                                                                                       \
        for (int at = 0; at < CALLS; at++) sink += (call);                                                             \
        double each = (now_ns() - began) / CALLS;                                                                      \
        if (each < best) best = each;                                                                                  \
    } while (0)

#define CASE(name, function, ...)                                                                                      \
    do {                                                                                                               \
        __typeof__(function) *bare = dlsym(RTLD_DEFAULT, #function);                                                   \
        double own = 1e9, wrapped = 1e9;                                                                               \
        for (int round = 0; round < ROUNDS; round++) {                                                                 \
            ROUND(own, bare(__VA_ARGS__));                                                                             \
            ROUND(wrapped, function(__VA_ARGS__));                                                                     \
        }                                                                                                              \
        printf("%s;%f;%f\n", name, own, wrapped - own);                                                                \
    } while (0)

/* The least that a timer of a system call can do. */
__attribute__((noinline)) static ssize_t between_readings(__typeof__(pread) *call, int file, void *data) {
    static volatile unsigned long long ticks;
    unsigned long long began = __rdtsc();
    ssize_t result = call(file, data, 512, 0);
    ticks += __rdtsc() - began;
    return result;
}

int main(void) {
    static char data[65536];
    static volatile long sink;
    FILE *stream = fopen("stream.bin", "w");
    int file = open("data.bin", O_RDWR | O_CREAT, 0600), nothing = open("/dev/null", O_WRONLY);
    sink = write(file, data, sizeof data);
    double floor = 1e9;
    for (int round = 0; round < ROUNDS; round++) ROUND(floor, __rdtsc() - __rdtsc());
    printf("floor;%f;0\n", floor);
    CASE("fwrite of 8 bytes", fwrite, data, 8, 1, stream);
    CASE("fprintf of an integer", fprintf, stream, "%d\n", at);
    CASE("pread of 512 bytes", pread, file, data, 512, 0);
    CASE("pwrite of 512 bytes", pwrite, file, data, 512, 0);
    CASE("pread of 8 kB", pread, file, data, 8192, 0);
    CASE("write to a device, which is not timed", write, nothing, data, 8);

    __typeof__(pread) *bare = dlsym(RTLD_DEFAULT, "pread");
    double own = 1e9, wrapped = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        ROUND(own, bare(file, data, 512, 0));
        ROUND(wrapped, between_readings(bare, file, data));
    }
    printf("pread in a function that only reads the clock twice;%f;%f\n", own, wrapped - own);
}
