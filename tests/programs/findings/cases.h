// Runs the cases of a program. `app` runs each once on small data, for counting instructions.
// `app FUNCTION REPEATS SIDE` runs one on SIDE * SIDE elements, and prints the seconds that it took.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CASE __attribute__((noinline))
#define KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")
#define RUN(function, ...)                                                \
    if (argc == 1 || !strcmp(argv[1], #function)) {                       \
        double start = seconds();                                         \
        for (long left = argc > 1 ? atol(argv[2]) : 1; left > 0; left--)  \
            KEEP((long)function(__VA_ARGS__));                            \
        if (argc > 1) printf("%f\n", seconds() - start);                  \
    }
#define BOTH(name, ...) RUN(slow_##name, __VA_ARGS__) RUN(fixed_##name, __VA_ARGS__)
#ifndef SIDE
#define SIDE (argc > 1 ? atol(argv[3]) : 128)
#endif

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}
