// A loop that compilers vectorise only with LOCALS, since a pixel could be a part of the image.
struct image { unsigned char *pixels; long size; };

__attribute__((noinline)) void brighten(struct image *image, int gain) {
#ifdef LOCALS
    unsigned char *pixels = image->pixels;
    long size = image->size;
    for (long i = 0; i < size; i++) pixels[i] += gain;
#else
    for (long i = 0; i < image->size; i++) image->pixels[i] += gain;
#endif
}

unsigned char pixels[1 << 16];
struct image image = {pixels, sizeof pixels};

int main(int argc, char **argv) {
    for (int i = 0; i < 20; i++) brighten(&image, argc);
}
