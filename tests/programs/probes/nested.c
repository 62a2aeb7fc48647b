/* Two levels of inlining, one function inlined twice, an indirect call and a cold path. */
#include <stdio.h>
#include <stdlib.h>

static inline unsigned long scramble(unsigned long x) {
    if (x & 1)
        return x * 3 + 1;
    return x >> 1;
}

static inline unsigned long rounds(unsigned long x, int count) {
    for (int i = 0; i < count; i++)
        x = scramble(x) ^ (x >> 7);
    return x;
}

__attribute__((noinline)) static unsigned long twice(unsigned long x) { return x * 2 + 1; }
__attribute__((noinline)) unsigned long thrice(unsigned long x) { return x * 3 + 2; }

unsigned long (*volatile finishers[])(unsigned long) = {twice, thrice};

__attribute__((noinline)) unsigned long work(unsigned long x, int count) {
    if (count < 0) {
        fprintf(stderr, "negative count %d\n", count);
        exit(1);
    }
    x = rounds(x, count);
    x = finishers[x & 1](x);
    return rounds(x + 5, count / 2);
}

int main(int argc, char **argv) {
    long turns = argc > 1 ? atol(argv[1]) : 1000;
    unsigned long sum = 0;
    for (long i = 0; i < turns; i++)
        sum += work(sum + i, 20 + argc);
    printf("%lu\n", sum);
    return 0;
}
