// Keeps the standard library, the allocator and virtual calls busy.
#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual std::string name(unsigned seed) const = 0;
};

struct Numbered : Shape {
    std::string name(unsigned seed) const override { return "shape number " + std::to_string(seed); }
};

int main() {
    std::unique_ptr<Shape> shape = std::make_unique<Numbered>();
    std::size_t total = 0;
    for (unsigned round = 0; round < 200; round++) {
        std::map<std::string, unsigned> counts;
        std::vector<std::string> names;
        for (unsigned i = 0; i < 10000; i++) {
            names.push_back(shape->name(i * 2654435761u % 5003));
            counts[names.back()]++;
        }
        std::sort(names.begin(), names.end());
        total += counts.size() + names.front().size();
    }
    return total == 0;
}
