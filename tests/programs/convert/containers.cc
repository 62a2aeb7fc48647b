// Templates, lambdas, recursion and library calls: deep inline chains for the oracles to check.
#include <algorithm>
#include <cstdio>
#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace shop {
struct Item {
    std::string name;
    unsigned price;
};

static unsigned next(unsigned &state) {
    state = state * 1664525 + 1013904223;
    return state >> 8;
}

__attribute__((noinline)) std::vector<Item> stock(unsigned seed) {
    std::vector<Item> items;
    for (int i = 0; i < 2000; i++) items.push_back({std::to_string(next(seed) % 500), next(seed) % 9999});
    return items;
}

__attribute__((noinline)) unsigned long tally(std::vector<Item> items) {
    std::sort(items.begin(), items.end(), [](const Item &a, const Item &b) { return a.price < b.price; });
    std::map<std::string, unsigned long> sums;
    for (const Item &item : items) sums[item.name] += item.price;
    return std::accumulate(sums.begin(), sums.end(), 0ul,
                           [](unsigned long sum, const auto &entry) { return sum * 31 + entry.second; });
}
}  // namespace shop

int main(int argc, char **argv) {
    unsigned long total = 0;
    for (int round = argc > 1 ? std::stoi(argv[1]) : 600; round > 0; round--)
        total += shop::tally(shop::stock(round));
    std::printf("%lu\n", total);
}
