// Slow instructions whose samples land on the code after them.
#include <memory>

unsigned counts[1024];

extern "C" void tally(const unsigned *keys, long n, unsigned buckets) {
    for (long i = 0; i < n; i++) counts[keys[i] % buckets]++;
}

void show(const std::shared_ptr<long> &);
extern "C" void share(const std::shared_ptr<long> &value, std::shared_ptr<long> *to) {
    new (to) std::shared_ptr<long>(value);
    counts[0] = 1;
}

int main() {}
