// Templates, lambdas, concepts and overloads. It includes no header, so that its DWARF is small.
#define NOINLINE __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))

volatile unsigned long sink;

namespace geo {
struct Square {
    unsigned long side;
    INLINE unsigned long area() const { return side * side + sink; }
};

template <class T>
concept Shape = requires(T shape) { shape.area(); };

template <class T, class Unit>
concept MeasuredIn = sizeof(T().area()) == sizeof(Unit);

template <class Visit>
INLINE void repeat(unsigned long times, Visit visit) {
    for (unsigned long round = 0; round < times; round++) visit(round);
}

template <Shape T>
NOINLINE void cover(T shape) {
    repeat(shape.side, [&](unsigned long round) { sink = shape.area() + round; });
}

template <MeasuredIn<long> T>
NOINLINE void measure(T shape) {
    sink = shape.area() * 3;
}
}  // namespace geo

NOINLINE static void scale(int by) { sink = sink * by; }
NOINLINE static void scale(double by) { sink = sink * by; }
NOINLINE static void scale(const geo::Square *by, unsigned long times) { sink = by->area() * times; }

static INLINE void shift(short by) { sink = sink + by; }
static INLINE void shift(const geo::Square &by) { sink = sink + by.area(); }

extern "C" void _start() {
    geo::Square square{sink};
    geo::cover(square);
    geo::measure(square);
    scale(int(sink));
    scale(double(sink));
    scale(&square, sink);
    shift(short(sink));
    shift(square);
}
