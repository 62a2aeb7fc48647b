// Functions whose copies can be counted. With CALLED, `scramble` is not inlined.
#ifdef CALLED
#define INLINE __attribute__((noinline))
#else
#define INLINE __attribute__((always_inline)) inline
#endif

volatile unsigned sink[16];

template <class T> INLINE T scramble(T x) {
    sink[x & 15] = x * 2654435761u;
    sink[sink[1] & 15] += x >> 3;
    return sink[2] ^ sink[3];
}

extern "C" __attribute__((noinline)) unsigned often(unsigned x) {
    x = scramble(x) + 1;
    return scramble(x) * scramble(x + 2);
}

extern "C" __attribute__((noinline)) long never(long x) { return scramble(x) + 1; }

int main(int argc, char **) { return argc > 5 ? never(argc) : often(argc) == 7; }
