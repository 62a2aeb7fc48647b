// Passes a large vector by value to a function that does next to nothing.
#include <vector>

inline __attribute__((INLINING)) int first(std::vector<int> values) {
    asm volatile("" : : "g"(values.data()) : "memory");
    return values[0] * values[1];
}

int main() {
    std::vector<int> values(20000, 1);
    long sum = 0;
    for (int i = 0; i < 1000; i++) {
        sum += first(values);
    }
    return sum != 1000;
}
