/* start > level1 > level2 > level3 > action, with the three levels inlined into start. */
#define INLINED static inline __attribute__((always_inline))
#define REAL __attribute__((noinline))

volatile unsigned long sink;

REAL unsigned long action(unsigned long n) {
    /* A variable on the stack makes even this leaf set up its frame pointer. */
    volatile unsigned long cubes[64];
    for (unsigned long i = 0; i < n; i++) cubes[i % 64] = i * i * i;
    return cubes[0];
}

INLINED unsigned long level3(unsigned long n) {
    return action(n) + 1;
}

INLINED unsigned long level2(unsigned long n) {
    return level3(n) * 2;
}

INLINED unsigned long level1(unsigned long n) {
    return level2(n) ^ n;
}

REAL void start(unsigned long rounds) {
    for (unsigned long round = 0; round < rounds; round++) sink += level1(100000 + round);
}

/* Recursion through an inlined function. */
REAL unsigned long descend(unsigned long depth);

INLINED unsigned long step(unsigned long depth) {
    return descend(depth - 1) + sink;
}

REAL unsigned long descend(unsigned long depth) {
    return depth ? step(depth) ^ depth : action(20000000 + sink % 2) + sink;
}

int main(void) {
    start(1000);
    sink = descend(3 + sink % 2);
    return 0;
}
