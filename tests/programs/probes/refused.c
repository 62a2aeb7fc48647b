/* `mix` is too large for clang to inline at -O2, unless a profile says that the call is hot. */
#include <stdio.h>
#include <stdlib.h>

#define STEP(n) x = (x ^ (x >> (n))) * 0x9e3779b97f4a7c15 + (n);
#define STEPS(n) STEP(n) STEP(n + 1) STEP(n + 2) STEP(n + 3) STEP(n + 4) STEP(n + 5)

unsigned long mix(unsigned long x) {
    STEPS(1)
    STEPS(7)
    STEPS(13)
    STEPS(19)
    return x;
}

__attribute__((noinline)) unsigned long hot(long turns) {
    unsigned long sum = 0;
    for (long i = 0; i < turns; i++)
        sum += mix(sum + i);
    return sum;
}

int main(int argc, char **argv) {
    printf("%lu\n", hot(argc > 1 ? atol(argv[1]) : 1000));
    return 0;
}
