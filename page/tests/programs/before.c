// The first version of a program whose lines move.
volatile unsigned a, b, c, d;

__attribute__((noinline)) void legacy(long n) {
    for (long i = 0; i < n; i++)
        d += i * 7;
}

__attribute__((noinline)) void work(long n) {
    for (long i = 0; i < n; i++) {
        a += i;
        b += i * i;
        c = c * 3 + a * b + 11;
        d = d / (i + 1) + a / 7;
    }
}

int main(void) {
    work(20000);
    legacy(20000);
    return 0;
}
