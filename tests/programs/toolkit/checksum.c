// Inlines `mix` twice into `digest`, once through `fold`, and makes a real and a recursive call.
#ifndef ROUNDS
#define ROUNDS 3
#endif

static inline unsigned mix(unsigned x) {
	x ^= x >> 15;
	return x * 0x2c1b3c6d;
}

static inline unsigned fold(unsigned x, int rounds) {
    for (int round = 0; round < rounds; round++)
        x = mix(x + round);
    return x;
}

__attribute__((noinline)) unsigned depth(unsigned n) {
    if (n < 2)
        return n;
    return depth(n - 1) ^ depth(n - 2) << 1;
}

__attribute__((noinline)) unsigned digest(unsigned count, int rounds) {
    unsigned sum = 0;
    for (unsigned i = 0; i < count; i++) {
        sum += fold(i, rounds);
        sum ^= mix(sum);
    }
    if (sum == 1) {
        // Never runs.
        sum *= count;
        sum -= rounds;
        sum ^= count >> 3;
        sum += depth(sum);
        sum *= sum;
        sum |= 1;
        return sum;
    }
    return sum + depth(6);
}

volatile unsigned count = 100, rounds = ROUNDS;

void _start(void) {
    count = digest(count, rounds);
#ifdef __x86_64__
    __asm__ volatile("syscall" : : "a"(60), "D"(0));
#else
    __asm__ volatile("mov x8, 93; mov x0, 0; svc 0");
#endif
}
