// Deep inlining from the standard library, virtual calls, a switch and an exception.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <vector>

struct Source {
    virtual unsigned next() = 0;
    virtual ~Source() = default;
};

struct Congruential : Source {
    unsigned state = 1;
    __attribute__((noinline)) unsigned next() override { return state = state * 1664525 + 1013904223; }
};

__attribute__((noinline)) static unsigned vary(unsigned x) {
    switch (x >> 29) {
    case 0: return x / 3;
    case 1: return x ^ 0x5555;
    case 2: return x * 7;
    case 3: return x >> 3;
    case 5: return x % 1001;
    default: return x;
    }
}

__attribute__((noinline)) unsigned median(Source &source, int count) {
    if (count <= 0)
        throw std::invalid_argument("no values");
    std::vector<unsigned> values;
    for (int i = 0; i < count; i++)
        values.push_back(vary(source.next()));
    std::sort(values.begin(), values.end(), [](unsigned a, unsigned b) { return a > b; });
    return values[values.size() / 2];
}

int main(int argc, char **argv) {
    long turns = argc > 1 ? std::atol(argv[1]) : 1000;
    Congruential source;
    unsigned sum = 0;
    try {
        for (long i = 0; i < turns; i++)
            sum += median(source, 20 + argc);
    } catch (const std::exception &error) {
        std::puts(error.what());
    }
    std::printf("%u\n", sum);
}
