// The second version of a program whose lines move. It has lost a function and a line, and gained
// some comments.
volatile unsigned a, b, c, d;

__attribute__((noinline)) void work(long n) {
    for (long i = 0; i < n; i++) {
        // One line.
        a += i;
        // Two
        // more.
        b += i * i;
        d = d / (i + 1) + a / 7;
    }
}

int main(void) {
    work(20000);
    return 0;
}
