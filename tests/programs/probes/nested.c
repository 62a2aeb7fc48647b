/* Two levels of inlining, one function inlined twice, an indirect call and a cold path. */

static inline unsigned long scramble(unsigned long x) {
    if (x & 1)
        return x * 3 + 1;
    return x >> 1;
}

static inline unsigned long rounds(unsigned long x, int count) {
#pragma nounroll
    for (int i = 0; i < count; i++)
        x = scramble(x) ^ (x >> 7);
    return x;
}

__attribute__((noinline)) static unsigned long shrink(unsigned long x) { return x % (x >> 9 | 3); }
__attribute__((noinline)) unsigned long grow(unsigned long x) { return x / (x >> 50 | 5) * x; }
__attribute__((noinline)) void fail(void) { __builtin_trap(); }

unsigned long (*volatile finishers[])(unsigned long) = {shrink, grow};
volatile int length = 20;

__attribute__((noinline)) unsigned long work(unsigned long x, int count) {
    if (count < 0)
        fail();
    x = rounds(x, count);
    x = finishers[x & 1](x);
    return rounds(x + 5, count / 2);
}

int main(void) {
    unsigned long sum = 0;
    for (long i = 0; i < 3000000; i++)
        sum += work(sum + i, length);
    return sum == 0;
}
