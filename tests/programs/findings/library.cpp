// Each slow_ function has a fault on the line marked `//~ KIND: words of the remedy`, and its
// fixed_ twin applies that remedy. An alike_ function only looks as if it had a fault.
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <deque>
#include <fstream>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#define CASE __attribute__((noinline)) long
#define REPEAT(n) for (int i = 0; i < (n); i++)
template <class T> static void keep(const T &value) { asm volatile("" : : "g"(&value) : "memory"); }

struct Order { std::string name; std::vector<int> items; };
static std::vector<int> numbers(200, 1);
static std::string text(60, 'x');
static std::vector<Order> orders(10, Order{text, numbers});
static auto shared = std::make_shared<long>(1);
static std::mutex mutex;

CASE slow_grow() {
    REPEAT(150) {
        std::vector<int> squares;
        REPEAT(40) squares.push_back(i * i); //~ allocation: reserve()
        keep(squares);
    }
    return 0;
}
CASE fixed_grow() {
    std::vector<int> squares;
    squares.reserve(40);
    REPEAT(150) {
        squares.clear();
        REPEAT(40) squares.push_back(i * i);
        keep(squares);
    }
    return 0;
}

CASE slow_temporary() {
    REPEAT(4000) {
        std::vector<int> scratch(4); //~ allocation: make it once
        keep(scratch);
    }
    return 0;
}
CASE fixed_temporary() {
    std::vector<int> scratch(4);
    REPEAT(4000) keep(scratch);
    return 0;
}

CASE slow_reserve() {
    REPEAT(3000) {
        std::vector<int> scratch;
        scratch.reserve(4); //~ allocation: make it once
        keep(scratch);
    }
    return 0;
}
CASE fixed_reserve() {
    std::vector<int> scratch;
    scratch.reserve(4);
    REPEAT(3000) keep(scratch);
    return 0;
}

CASE slow_box() {
    REPEAT(2000) keep(std::make_unique<long>(i)); //~ allocation: on the stack
    return 0;
}
CASE fixed_box() {
    REPEAT(2000) keep(long(i));
    return 0;
}

CASE slow_list() {
    std::list<int> queue;
    REPEAT(2500) queue.push_back(i); //~ allocation: in a vector
    return queue.back();
}
CASE fixed_list() {
    std::vector<int> queue;
    REPEAT(2500) queue.push_back(i);
    return queue.back();
}

CASE apply_function(const std::function<long()> &function) { return function(); }
template <class Function> CASE apply_template(const Function &function) { return function(); }
CASE slow_closure() {
    long sum = 0, a = 1, b = 2, c = 3;
    REPEAT(2000) sum += apply_function([=] { return a + b + c + sum + i; }) & 1; //~ allocation: template parameter
    return sum;
}
CASE fixed_closure() {
    long sum = 0, a = 1, b = 2, c = 3;
    REPEAT(2000) sum += apply_template([=] { return a + b + c + sum + i; }) & 1;
    return sum;
}

CASE by_value(std::vector<int> values) { keep(values); return values[7]; }
CASE by_reference(const std::vector<int> &values) { keep(values); return values[7]; }
CASE slow_argument() {
    long sum = 0;
    REPEAT(1000) sum += by_value(numbers); //~ copy: let by_value take the vector by const reference
    return sum;
}
CASE fixed_argument() {
    long sum = 0;
    REPEAT(1000) sum += by_reference(numbers);
    return sum;
}

CASE slow_range() {
    REPEAT(60) for (Order order : orders) keep(order); //~ copy: bind a const reference
    return 0;
}
CASE fixed_range() {
    REPEAT(60) for (const Order &order : orders) keep(order);
    return 0;
}

CASE slow_assign() {
    Order first = orders[0], second;
    REPEAT(1500) { second = first; keep(second); std::swap(first, second); } //~ copy: std::move it
    return 0;
}
CASE fixed_assign() {
    Order first = orders[0], second;
    REPEAT(1500) { second = std::move(first); keep(second); std::swap(first, second); }
    return 0;
}

CASE slow_substring() {
    REPEAT(1000) keep(text.substr(i % 9, 40)); //~ copy: string_view
    return 0;
}
CASE fixed_substring() {
    REPEAT(1000) keep(std::string_view(text).substr(i % 9, 40));
    return 0;
}

CASE slow_concatenate() {
    std::string all;
    REPEAT(200) all = all + text; //~ copy: +=
    return all.size();
}
CASE fixed_concatenate() {
    std::string all;
    REPEAT(200) all += text;
    return all.size();
}

CASE slow_shift() {
    std::vector<long> queue(800);
    while (!queue.empty()) queue.erase(queue.begin()); //~ copy: deque
    return 0;
}
CASE fixed_shift() {
    std::deque<long> queue(800);
    while (!queue.empty()) queue.pop_front();
    return 0;
}

CASE share(std::shared_ptr<long> value) { keep(value); return *value; }
CASE look_at(const std::shared_ptr<long> &value) { keep(value); return *value; }
CASE slow_shared_argument() {
    long sum = 0;
    REPEAT(10000) sum += share(shared); //~ refcount: let share take the shared_ptr by const reference
    return sum;
}
CASE fixed_shared_argument() {
    long sum = 0;
    REPEAT(10000) sum += look_at(shared);
    return sum;
}

CASE slow_shared_local() {
    REPEAT(10000) { auto value = shared; keep(value); } //~ refcount: use a const reference
    return 0;
}
CASE fixed_shared_local() {
    REPEAT(10000) { const auto &value = shared; keep(value); }
    return 0;
}

CASE slow_string_key() {
    std::unordered_map<std::string, long> counts;
    REPEAT(1500) counts[text]++; //~ hashing: give each string a number
    return counts.size();
}
CASE fixed_string_key() {
    std::unordered_map<std::string, int> ids{{text, 0}};
    std::vector<long> counts(1);
    int id = ids[text];
    REPEAT(1500) keep(counts[id]++);
    return counts.size();
}

CASE slow_integer_key() {
    std::unordered_map<int, long> counts;
    REPEAT(8000) counts[i % 8]++; //~ hashing: index a vector
    return counts.size();
}
CASE fixed_integer_key() {
    std::vector<long> counts(8);
    REPEAT(8000) keep(counts[i % 8]++);
    return counts.size();
}

CASE slow_rehash() {
    std::unordered_map<short, int> table;
    REPEAT(2400) table.emplace(i, i); //~ hashing: reserve()
    return table.size();
}
CASE fixed_rehash() {
    std::unordered_map<unsigned short, int> table;
    table.reserve(2400);
    REPEAT(2400) table.emplace(i, i);
    return table.size();
}

CASE slow_tree() {
    std::map<int, long> counts;
    REPEAT(12000) counts[i % 1024]++; //~ pointer_chase: unordered_map
    return counts.size();
}
CASE fixed_tree() {
    std::unordered_map<unsigned, long> counts;
    REPEAT(12000) counts[i % 1024]++;
    return counts.size();
}

CASE slow_small_tree() {
    std::map<short, long> counts{{0, 0}, {1, 0}, {2, 0}, {3, 0}};
    REPEAT(10000) keep(counts.find(i % 4)->second++); //~ pointer_chase: vector of pairs
    return 0;
}
CASE fixed_small_tree() {
    std::vector<std::pair<short, long>> counts{{0, 0}, {1, 0}, {2, 0}, {3, 0}};
    REPEAT(10000) for (auto &[key, count] : counts) if (key == i % 4) { keep(count++); break; }
    return 0;
}

struct Shape { bool is_circle = false; virtual ~Shape() = default; };
struct Oval : Shape {};
struct Circle : Oval { Circle() { is_circle = true; } };
static Shape *volatile shape = new Circle;
CASE slow_cast() {
    REPEAT(6000) keep(dynamic_cast<Circle *>(shape)); //~ indirect_call: static_cast
    return 0;
}
CASE fixed_cast() {
    REPEAT(6000) keep(shape->is_circle ? static_cast<Circle *>(shape) : nullptr);
    return 0;
}

CASE append_numbers(int count) {
    std::string line;
    char digits[16];
    REPEAT(count) {
        line.assign(digits, std::to_chars(digits, digits + 16, i).ptr);
        keep(line);
    }
    return 0;
}
CASE slow_stream() {
    std::ostringstream stream;
    REPEAT(600) { stream.seekp(0); stream << i; } //~ formatting: to_chars
    return 0;
}
CASE fixed_stream() { return append_numbers(600) + 1; }

// A stream of libc++ is several times as cheap to make.
#ifdef _LIBCPP_VERSION
constexpr int STREAMS = 2500;
#else
constexpr int STREAMS = 500;
#endif
CASE slow_new_stream() {
    REPEAT(STREAMS) keep(std::ostringstream().put('x')); //~ formatting: append to a std::string
    return 0;
}
CASE fixed_new_stream() {
    REPEAT(STREAMS) keep(std::string() += 'x');
    return 0;
}

CASE slow_printf() {
    char digits[16];
    REPEAT(400) keep(snprintf(digits, 16, "%d", i)); //~ formatting: to_chars
    return 0;
}
CASE fixed_printf() { return append_numbers(400) + 2; }

CASE slow_parse() {
    std::istringstream stream("12345");
    int number;
    REPEAT(600) {
        stream.seekg(0);
        stream >> number; //~ formatting: from_chars
    }
    return number;
}
CASE fixed_parse() {
    char digits[] = "12345";
    int number;
    REPEAT(600) { keep(digits); keep(std::from_chars(digits, digits + 5, number)); }
    return number;
}

static const std::string sentence = "a few words that a stream has to read one by one ";
CASE slow_words() {
    std::istringstream stream(sentence);
    std::string word;
    REPEAT(100) {
        stream.seekg(0);
        REPEAT(12) stream >> word; //~ formatting: string_view
    }
    return word.size();
}
CASE fixed_words() {
    REPEAT(100) {
        std::string_view rest = sentence;
        REPEAT(12) {
            auto word = rest.substr(0, rest.find(' '));
            rest.remove_prefix(word.size() + 1);
            keep(word);
        }
    }
    return 0;
}

CASE slow_float() {
    REPEAT(400) keep(strtod("3.14159", nullptr)); //~ formatting: from_chars
    return 0;
}
#ifdef _LIBCPP_VERSION
// libc++ parses floats with from_chars only from version 20.
CASE fixed_float() { keep(text); return 0; }
#else
CASE fixed_float() {
    char digits[] = "3.14159";
    double number;
    REPEAT(400) keep(std::from_chars(digits, digits + 7, number));
    return number;
}
#endif

CASE slow_throw() {
    long failures = 0;
    REPEAT(30) try { if (i % 2) throw std::runtime_error("odd"); } catch (...) { failures++; } //~ exception: optional
    return failures;
}
CASE fixed_throw() {
    long failures = 0;
    REPEAT(30) { auto even = i % 2 ? std::nullopt : std::optional(i); keep(even); failures += !even; }
    return failures;
}

CASE slow_lock() {
    REPEAT(3000) { std::lock_guard guard(mutex); *shared += i; } //~ lock: lock once
    return 0;
}
CASE fixed_lock() {
    long sum = 0;
    REPEAT(3000) keep(sum += i);
    std::lock_guard guard(mutex);
    return *shared += sum;
}

CASE slow_endl() {
    std::ofstream log("/dev/null");
    REPEAT(800) log << std::endl; //~ system_call: in place of std::endl
    return 0;
}
CASE fixed_endl() {
    std::ofstream log("/dev/null");
    REPEAT(800) log << '\n';
    return 0;
}

CASE alike_move() {
    Order order = orders[0];
    REPEAT(10000) { Order moved = std::move(order); keep(moved); order = std::move(moved); }
    return 0;
}
CASE alike_small_copy() {
    std::pair<int, int> pair;
    REPEAT(30000) { auto copy = pair; keep(copy); }
    return 0;
}
CASE alike_dereference() {
    REPEAT(30000) keep(*shared);
    return 0;
}

// These name a table, text, a handler, a lock and a stream, and do none of their slow work.
CASE alike_table_size() {
    std::unordered_map<int, int> table;
    REPEAT(30000) { keep(table); keep(table.size()); }
    return 0;
}
CASE alike_to_chars() {
    char digits[16];
    REPEAT(3000) keep(std::to_chars(digits, digits + 16, i));
    return 0;
}
CASE alike_try() {
    REPEAT(20000) try { keep(numbers.at(i % 200)); } catch (const std::out_of_range &) { return 1; }
    return 0;
}
CASE alike_work_under_lock() {
    std::lock_guard guard(mutex);
    REPEAT(30000) keep(*shared += i);
    return 0;
}
CASE alike_buffered() {
    FILE *log = fopen("/dev/null", "w");
    REPEAT(20000) putc_unlocked('x', log);
    return fclose(log);
}

#define BOTH(name) keep(slow_##name()), keep(fixed_##name())
int main() {
    // The first large block after many small ones pays for tidying the heap, so these go first.
    keep(fixed_rehash()), keep(slow_rehash());
    BOTH(grow), BOTH(temporary), BOTH(box), BOTH(list), BOTH(closure), BOTH(argument), BOTH(range);
    BOTH(substring), BOTH(concatenate), BOTH(shift), BOTH(shared_argument), BOTH(shared_local);
    BOTH(string_key), BOTH(integer_key), BOTH(tree), BOTH(stream), BOTH(printf);
    BOTH(parse), BOTH(float), BOTH(throw), BOTH(lock), BOTH(endl), BOTH(reserve), BOTH(assign), BOTH(cast), BOTH(new_stream);
    BOTH(small_tree), BOTH(words);
    keep(alike_table_size()), keep(alike_to_chars()), keep(alike_try()), keep(alike_work_under_lock());
    keep(alike_buffered());
    keep(alike_move()), keep(alike_small_copy()), keep(alike_dereference());
}
