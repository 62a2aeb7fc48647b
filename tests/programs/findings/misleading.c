// Costs whose cause is not where it first seems to be. The first argument chooses one.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CASE __attribute__((noipa))
#ifndef WRITE
#define WRITE fwrite
#endif

static unsigned char bytes[4096];
static void *volatile blocks[20000];

CASE void add(unsigned char *out, const unsigned char *in, long n) {
    for (long i = 0; i < n; i++) out[i] += in[i];
}
CASE void overlap(void) {
    for (int turn = 0; turn < 100; turn++) add(bytes + 2, bytes, 4000);
}

CASE void *small_block(void) {
    return malloc(16);
}
CASE void frees(void) {
    blocks[0] = malloc(100);
    for (int i = 0; i < 20000; i++) {
        void *block = small_block();
        free(block);
    }
}

CASE void large_block(void) {
    blocks[0] = malloc(4096);
}
CASE void merges(void) {
    for (int i = 0; i < 20000; i++) blocks[i] = malloc(16);
    for (int i = 0; i < 20000; i++) free(blocks[i]);
    large_block();
}

CASE void writes(FILE *file, size_t size) {
    for (int i = 0; i < 20000; i++) WRITE(bytes, 1, size, file);
}

int main(int argc, char **argv) {
    if (!strcmp(argv[1], "overlap")) overlap();
    if (!strcmp(argv[1], "frees")) frees();
    if (!strcmp(argv[1], "merges")) merges();
    if (!strcmp(argv[1], "writes")) writes(fopen("/dev/null", "w"), 1);
}
