// `mix` is inlined where its mode is a constant that leaves little of it, and called elsewhere.
#include <math.h>
#include <stdio.h>

static inline double mix(double p, int q, int mode) {
    double s = p;
    if (mode == 0) return s * 0.5 + q;
    if (mode == 1) for (int i = 0; i < q; i++) s += sqrt(p + i) / (i + 3) / (p + 1);
    if (mode == 2) for (int i = 0; i < q; i++) printf("%f %d a\n", atan(p * i) + cbrt(p + i), q);
    if (mode == 3) for (int i = 0; i < q; i++) printf("%f %d b\n", sinh(p * i) + cosh(p + i), q);
    if (mode == 4) for (int i = 0; i < q; i++) printf("%f %d c\n", sin(p * i) + cos(p + i), q);
    if (mode == 5) for (int i = 0; i < q; i++) printf("%f %d d\n", exp(p * i) + tan(p + i), q);
    if (mode == 6) for (int i = 0; i < q; i++) printf("%f %d e\n", pow(p, i) + log(p + i), q);
    if (mode == 7) for (int i = 0; i < q; i++) printf("%f %d f\n", asin(p * i) + erf(p + i), q);
    return s;
}

// This keeps a copy of it, so that nothing is gained by inlining its last calls.
double (*volatile kept)(double, int, int) = mix;

__attribute__((noipa)) double work(int n, int q, int mode) {
    double t = 0;
    for (int i = 0; i < n; i++)
        t += mix(i, q, 0) + mix(i, q, mode);
    return t;
}

static inline __attribute__((always_inline)) double step(int i, int mode) {
    return mix(i, mode + 3, mode) * 3;
}

__attribute__((noipa)) double fixed(int n) {
    double t = 0;
    for (int i = 0; i < n; i++) t += step(i, 0);
    return t;
}

__attribute__((noipa)) double varying(int n, int mode) {
    double t = 0;
    for (int i = 0; i < n; i++) t += step(i, mode);
    return t;
}

int main(int argc, char **argv) {
    return work(2000, 4, argc) + fixed(2000) + varying(2000, argc) == 0;
}
