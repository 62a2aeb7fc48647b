/* Stands in for the C library, so that a recording names no file but its own program. */
#include <stddef.h>

int main(void);

__attribute__((force_align_arg_pointer)) void _start(void) {
    long status = main();
    __asm__ volatile("syscall" : : "a"(60 /* exit */), "D"(status));
}

void *memmove(void *to, const void *from, size_t size) {
    volatile char *out = to;
    const char *in = from;
    if (out < in)
        for (size_t i = 0; i < size; i++) out[i] = in[i];
    else
        while (size--) out[size] = in[size];
    return to;
}
