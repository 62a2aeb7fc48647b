// clang splits a coroutine into `.resume` and `.destroy` parts, whose probes follow a sentinel.
#include <coroutine>
#include <cstdio>

struct Numbers {
    struct promise_type {
        long value;
        Numbers get_return_object() { return {Handle::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(long next) { return value = next, std::suspend_always{}; }
        void return_void() {}
        void unhandled_exception() {}
    };
    using Handle = std::coroutine_handle<promise_type>;
    Handle handle;
};

static Numbers hailstones(long x) {
    for (; x > 1; x = x & 1 ? x * 3 + 1 : x / 2)
        co_yield x;
}

__attribute__((noinline)) long sum(Numbers numbers) {
    long total = 0;
    for (numbers.handle(); !numbers.handle.done(); numbers.handle())
        total += numbers.handle.promise().value;
    numbers.handle.destroy();
    return total;
}

int main(int argc, char **) { std::printf("%ld\n", sum(hailstones(26 + argc))); }
