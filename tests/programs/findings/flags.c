// Loops whose remedy is a flag. ROOTS picks the second, and ATTRIBUTE is put on both.
#include <math.h>

#include "cases.h"

#ifndef ATTRIBUTE
#define ATTRIBUTE
#endif

ATTRIBUTE CASE long work(float *restrict out, const float *in, long n) {
#ifdef ROOTS
    for (long i = 0; i < n; i++) out[i] = sqrtf(in[i]);
#else
    for (long i = 0; i < n; i++) out[i] += 3 * in[i];
#endif
    return 0;
}

int main(int argc, char **argv) {
    volatile long n = SIDE * SIDE;
    float *in = calloc(n, sizeof *in), *out = calloc(n, sizeof *out);
    RUN(work, out, in, n)
}
