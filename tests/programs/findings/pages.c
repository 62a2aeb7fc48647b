// Touches fresh pages for each frame or, with REUSE, the same ones.
#include <stdlib.h>

enum { SIZE = 40 << 20, FRAMES = 8 };

__attribute__((noinline)) void draw(volatile char *frame) {
    for (long i = 0; i < SIZE; i += 1 << 16) frame[i] = 1;
}

int main(void) {
#ifdef REUSE
    char *frame = malloc(SIZE);
    for (int i = 0; i < FRAMES; i++) draw(frame);
#else
    for (int i = 0; i < FRAMES; i++) {
        char *frame = malloc(SIZE);
        draw(frame);
        free(frame);
    }
#endif
}
