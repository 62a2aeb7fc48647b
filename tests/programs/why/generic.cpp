// One line of a template that calls two instantiations, which are refused for different reasons,
// and a function whose symbol spells a C++20 constraint.

#include <cstdio>

#define ROUND(n) x = (x ^ (x >> (n % 29 + 3))) * (2654435761u + 2 * n) + n;
#define ROUNDS4(n) ROUND(n) ROUND((n + 1)) ROUND((n + 2)) ROUND((n + 3))
#define ROUNDS16(n) ROUNDS4(n) ROUNDS4((n + 4)) ROUNDS4((n + 8)) ROUNDS4((n + 12))

struct Large {};
struct Pinned {};

template <typename Tag> struct Mixer {
    static unsigned mix(unsigned x);
    static unsigned twice(unsigned x) { return mix(x) + 1; }
};

template <typename Tag> unsigned Mixer<Tag>::mix(unsigned x) {
    ROUNDS16(0) ROUNDS16(16) ROUNDS16(32) ROUNDS16(48)
    return x;
}

template <> __attribute__((noinline)) unsigned Mixer<Pinned>::mix(unsigned x) { return x * x + 7; }

template <typename T> concept Small = sizeof(T) <= 4;
template <Small T> __attribute__((noinline)) T scramble(T x) { return x * 31 + (x >> 3); }

int main(int argc, char **) {
    unsigned x = argc;
    for (int left = 1000; left > 0; left--) {
        x = Mixer<Large>::twice(x);
        x = Mixer<Pinned>::twice(x);
        x = scramble(x);
    }
    printf("%u\n", Mixer<Large>::mix(x));
}
