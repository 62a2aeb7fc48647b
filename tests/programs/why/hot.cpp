// A hot call to a function that is too large to inline, made from inlined code.

#include <cstdio>
#include <cstdlib>

#define ROUND(n) x = (x ^ (x >> (n % 29 + 3))) * (2654435761u + 2 * n) + n;
#define ROUNDS4(n) ROUND(n) ROUND((n + 1)) ROUND((n + 2)) ROUND((n + 3))
#define ROUNDS16(n) ROUNDS4(n) ROUNDS4((n + 4)) ROUNDS4((n + 8)) ROUNDS4((n + 12))

namespace hash {

unsigned big(unsigned x) {
    ROUNDS16(0) ROUNDS16(16) ROUNDS16(32) ROUNDS16(48)
    return x;
}

template <typename T> static inline T rotate(T x) { return x << 5 | x >> 27; }

static inline unsigned step(unsigned x) { return big(rotate(x)) + 1; }

} // namespace hash

__attribute__((noinline)) static unsigned forbidden(unsigned x) { return x * x + 7; }

static unsigned negate(unsigned x) { return ~x; }
unsigned (*volatile hook)(unsigned) = negate;

int main(int argc, char **argv) {
    unsigned x = 1;
    for (long left = argc > 1 ? strtol(argv[1], nullptr, 10) : 1000; left > 0; left--) {
        x = hash::step(x);
        if (left % 4 == 0) x = forbidden(x) + hash::big(x);
        x = hook(x);
    }
    printf("%u\n", x);
}
