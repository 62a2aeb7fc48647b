// With LIBRARY, the library that the program calls.
#ifdef LIBRARY
long checksum(const char *text, long n) {
    long sum = 0;
    for (long i = 0; i < n; i++) sum += text[i] ^ i;
    return sum;
}
#else
long checksum(const char *text, long n);
char text[100];

int main(void) {
    long sum = 0;
    for (int i = 0; i < 2000; i++) sum += checksum(text, sizeof text);
    return sum == 1;
}
#endif
