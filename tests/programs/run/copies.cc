// Passes a vector by value, as often as its argument says, and exits with its second argument.
#include <cstdio>
#include <cstdlib>
#include <vector>

__attribute__((noinline)) int first(std::vector<int> values) { return values[0]; }

int main(int argc, char **argv) {
    std::vector<int> values(20000, 1);
    long sum = 0;
    for (int i = 0; i < std::atoi(argv[1]); i++) {
        sum += first(values);
    }
    std::printf("%ld\n", sum);
    return argc > 2 ? std::atoi(argv[2]) : 0;
}
