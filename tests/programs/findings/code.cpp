// The cases of code.c that need C++.
#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "cases.h"

using Values = std::vector<unsigned>;

CASE long slow_at(Values &out, const Values &in, size_t n) {
    for (size_t i = 0; i < n; i++) out.at(i) += in.at(i); //~ bounds_check: in place of at()
    return 0;
}
CASE long fixed_at(Values &out, const Values &in, size_t n) {
    if (n > out.size() || n > in.size()) abort();
    for (size_t i = 0; i < n; i++) out[i] += in[i];
    return 0;
}
CASE long alike_validate(const Values &in, const Values &table) {
    long sum = 0;
    for (unsigned value : in) {
        if (value >> 30) abort();
        sum += table[value & 255];
    }
    return sum;
}

struct Shape {
    unsigned size = 3;
    virtual unsigned area() const = 0;
    virtual ~Shape() = default;
};
struct Square final : Shape { unsigned area() const override { return size * size; } };
struct Strip final : Shape { unsigned area() const override { return size + 1; } };
struct Scene {
    std::vector<Square> squares;
    std::vector<Strip> strips;
    std::vector<Shape *> all;
};

CASE long slow_shapes(const Scene &scene) {
    long sum = 0;
    for (const Shape *shape : scene.all) sum += shape->area(); //~ indirect_call: each kind together
    return sum;
}
CASE long fixed_shapes(const Scene &scene) {
    long sum = 0;
    for (const Square &square : scene.squares) sum += square.area();
    for (const Strip &strip : scene.strips) sum += strip.area();
    return sum;
}

CASE long slow_each(Values &values, const std::function<unsigned(unsigned)> &change) {
    for (unsigned &value : values) value = change(value); //~ indirect_call: template parameter
    return 0;
}
template <class Change> CASE long fixed_each(Values &values, const Change &change) {
    for (unsigned &value : values) value = change(value);
    return 0;
}

int by_value(const void *a, const void *b) {
    return (*(const unsigned *)a > *(const unsigned *)b) - (*(const unsigned *)a < *(const unsigned *)b);
}
CASE long slow_sort(Values &out, const Values &in) {
    std::copy_n(in.begin(), in.size() / 8, out.begin());
    qsort(out.data(), in.size() / 8, sizeof out[0], by_value); //~ indirect_call: std::sort
    return out[0];
}
CASE long fixed_sort(Values &out, const Values &in) {
    std::copy_n(in.begin(), in.size() / 8, out.begin());
    std::sort(out.begin(), out.begin() + in.size() / 8, [](unsigned a, unsigned b) { return a < b; });
    return out[0];
}

int main(int argc, char **argv) {
    volatile size_t side = SIDE;
    size_t n = side * side;
    Values in(n), out(n);
    Scene scene{std::vector<Square>(n), std::vector<Strip>(n), {}};
    unsigned long random = 1;
    for (size_t i = 0; i < n; i++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        in[i] = random >> 40;
        scene.all.push_back(in[i] & 1 ? (Shape *)&scene.squares[i] : &scene.strips[i]);
    }
    Scene grouped{std::vector<Square>(n / 2), std::vector<Strip>(n / 2), scene.all};
    auto change = [](unsigned value) { return 2 * value + 1; };

    BOTH(at, out, in, n)
    BOTH(shapes, grouped)
    BOTH(each, out, change)
    BOTH(sort, out, in)
    RUN(alike_validate, in, out)
}
