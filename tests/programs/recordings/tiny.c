/* outer > middle (inlined) > leaf, with a sleep between two rounds. It needs no C library, so that
 * a recording names no other file, and it builds for both x86-64 and i386. */
#define REAL __attribute__((noinline))

static volatile unsigned long sink;

#ifdef __x86_64__
enum { EXIT = 60, NANOSLEEP = 35 };
#define CALL_KERNEL(number, first) \
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(0) : "rcx", "r11", "memory")
#else
enum { EXIT = 1, NANOSLEEP = 162 };
#define CALL_KERNEL(number, first) \
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(0) : "memory")
#endif

REAL static void leaf(unsigned long rounds) {
    volatile unsigned long squares[64];
    for (unsigned long i = 0; i < rounds; i++) squares[i % 64] = i * i;
    sink += squares[0];
}

static inline __attribute__((always_inline)) void middle(unsigned long rounds) {
    leaf(rounds);
    sink++;
}

REAL static void outer(unsigned long rounds) {
    middle(rounds);
    sink++;
}

REAL static void nap(void) {
    long number = NANOSLEEP;
    long time[2] = {0, 50000000};
    CALL_KERNEL(number, time);
}

__attribute__((force_align_arg_pointer)) void _start(void) {
    long number = EXIT;
    outer(20000000 + sink % 2);
    nap();
    outer(20000000 + sink % 2);
    CALL_KERNEL(number, 0);
}
