// A call that stays, for the reason that the macros choose. MARK is put on the callee.
#ifndef MARK
#define MARK
#endif
#define STEP x = x * 2654435761u + (x >> 7); x ^= sink[x & 15]; if (x & 1) sink[(x >> 4) & 15] += x;

extern volatile unsigned sink[16];

#ifdef ONLY_CALLER
unsigned mix(unsigned x);
#else
MARK unsigned mix(unsigned x) {
#ifdef LARGE
    if (x & 1) return x + 1;
    STEP STEP STEP STEP STEP STEP STEP STEP
#endif
    return x * 3 + sink[0];
}
#endif

#ifndef ONLY_CALLEE
volatile unsigned sink[16];

__attribute__((noinline)) unsigned run(unsigned sum, int turns) {
    for (int i = 0; i < turns; i++) {
        sum += mix(i | (i % 64 != 0));
        sum ^= mix(sum | (i % 64 != 0));
    }
    return sum;
}

int main(int argc, char **argv) { return run(argc, 20000 * argc) == 1; }
#endif
