// Each copy of `pick` keeps another of its lines.
volatile unsigned sink;

static inline __attribute__((always_inline)) void pick(unsigned i, int side) {
    if (side)
        sink += i * 77;
    else
        sink ^= i >> 3;
}

__attribute__((noinline)) void left(void) {
    for (unsigned i = 0; i < 90000; i++) pick(i, 1);
}

__attribute__((noinline)) void right(void) {
    for (unsigned i = 0; i < 10000; i++) pick(i, 0);
}

int main(void) {
    left();
    right();
    return 0;
}
