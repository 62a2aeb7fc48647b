// Has findings of two kinds, one from its machine code and one from its stacks.
#include <stdlib.h>

struct image {
    int width;
    unsigned char *row;
};

__attribute__((noinline)) void brighten(struct image *image, unsigned char gain) {
    for (int x = 0; x < image->width; x++)
        image->row[x] += gain;
}

void *volatile kept;

__attribute__((noinline)) void churn(int count) {
    for (int i = 0; i < count; i++) {
        kept = malloc(64);
        free(kept);
    }
}

int main(void) {
    struct image image = {2000, calloc(2000, 1)};
    for (int i = 0; i < 200; i++) brighten(&image, i);
    churn(5000);
    kept = malloc(1);
    return 0;
}
