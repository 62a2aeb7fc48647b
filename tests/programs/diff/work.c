/* One program with a switch for each way in which a build can differ, or a run can end. */
#include <stdlib.h>

#ifndef STEP
#define STEP always_inline
#endif
#ifndef TURNS
#define TURNS 2000
#endif
#ifndef FILL
#define FILL 1000
#endif
#ifndef PROBES
#define PROBES 20
#endif

volatile unsigned sink;

__attribute__((noinline)) static void fill(void) {
    for (unsigned i = 0; i < FILL; i++) sink = i;
}

static inline __attribute__((STEP)) void prepare(void) {
    sink = 1;
    fill();
    sink = 2;
}

static inline __attribute__((STEP)) void step(unsigned turn) {
    sink = turn;
    sink += turn * 3;
    sink ^= turn >> 2;
}

__attribute__((noinline)) static void probe(unsigned count) {
    for (unsigned i = 0; i < count; i++) sink = i;
}

static inline __attribute__((always_inline)) void visit(unsigned depth) {
    probe(depth ? PROBES : 1);
    sink += 1;
}

__attribute__((noinline)) static void descend(unsigned depth) {
    visit(depth);
    if (depth < 5) {
        descend(depth + 1);
        descend(depth + 1);
    }
    sink = depth;
}

int main(void) {
    prepare();
    for (unsigned turn = 0; turn < TURNS; turn++) step(turn);
    sink = 0;
    descend(sink);
#ifdef END
    END;
#endif
    return 0;
}
