// Each slow_ function has a fault on the line marked `//~ KIND: words of the remedy`, and its
// fixed_ twin applies that remedy. An alike_ function only looks as if it had a fault.
#include "cases.h"

#define EACH(i, n) for (long i = 0; i < (n); i++)
typedef unsigned char byte;

CASE long slow_modulo(const unsigned *keys, long n, unsigned buckets) {
    unsigned sum = 0;
    EACH(i, n) sum += keys[i] % buckets; //~ division: make it a constant
    return sum;
}
CASE long fixed_modulo(const unsigned *keys, long n, unsigned buckets) {
    unsigned sum = 0;
    EACH(i, n) sum += keys[i] % 1000;
    return sum;
}

CASE long slow_scale(double *restrict out, const double *in, long n, double unit) {
    EACH(i, n) out[i] = in[i] / unit; //~ division: 1 / divisor
    return 0;
}
CASE long fixed_scale(double *restrict out, const double *in, long n, double unit) {
    double reciprocal = 1 / unit;
    EACH(i, n) out[i] = in[i] * reciprocal;
    return 0;
}
CASE long alike_ratios(double *restrict out, const double *in, long n) {
    EACH(i, n) out[i] = 1 / (in[i] + 1);
    return 0;
}

struct image { byte *pixels; long size; };
CASE long slow_brighten(struct image *image, byte gain) {
    EACH(i, image->size) image->pixels[i] += gain; //~ scalar_loop: to local variables
    return 0;
}
CASE long fixed_brighten(struct image *image, byte gain) {
    byte *pixels = image->pixels;
    long size = image->size;
    EACH(i, size) pixels[i] += gain;
    return 0;
}

CASE long slow_total(unsigned *total, const unsigned *values, long n) {
    EACH(i, n) *total += values[i]; //~ scalar_loop: store it once
    return 0;
}
CASE long fixed_total(unsigned *total, const unsigned *values, long n) {
    unsigned sum = *total;
    EACH(i, n) sum += values[i];
    return *total = sum;
}

CASE long slow_clip(unsigned *restrict out, const unsigned *in, long n) {
    EACH(i, n) if (in[i] % 4) out[i] = in[i]; //~ scalar_loop: pick a value
    return 0;
}
CASE long fixed_clip(unsigned *restrict out, const unsigned *in, long n) {
    EACH(i, n) { unsigned old = out[i]; out[i] = in[i] % 4 ? in[i] : old; }
    return 0;
}
CASE long alike_filter(unsigned *restrict out, const unsigned *in, long n) {
    long kept = 0;
    EACH(i, n) if (in[i] % 4) out[kept++] = in[i];
    return kept;
}

CASE long slow_leaky(double *restrict out, const double *in, long n) {
    EACH(i, n) out[i] = in[i] > 99 ? in[i] * 2.5 : in[i] * 0.1; //~ scalar_loop: only an operand
    return 0;
}
CASE long fixed_leaky(double *restrict out, const double *in, long n) {
    EACH(i, n) out[i] = in[i] * (in[i] > 99 ? 2.5 : 0.1);
    return 0;
}
CASE long alike_sum_of_sums(const byte *text, long n) {
    unsigned sum = 1, sums = 0;
    EACH(i, n) sums += sum += text[i];
    return sums ^ sum;
}

CASE long slow_search(const byte *text, long n) {
    EACH(i, n) if (text[i] == 255) return i; //~ scalar_loop: memchr
    return -1;
}
CASE long fixed_search(const byte *text, long n) {
    const byte *found = memchr(text, 255, n);
    return found ? found - text : -1;
}
CASE long alike_histogram(unsigned *restrict counts, const byte *text, long n) {
    EACH(i, n) counts[text[i]]++;
    return 0;
}
// All the work is in the scalar loops that finish what the vector loops leave.
CASE long alike_tails(unsigned *restrict out, const unsigned *in, long n, long width) {
    for (long at = 0; at + width < n; at += width) EACH(i, width) out[at + i] += in[at + i];
    return 0;
}

CASE long slow_sum(const double *values, long n) {
    double sum = 0;
    EACH(i, n) sum += values[i] * 3; //~ dependency_chain: partial results
    return sum;
}
CASE long fixed_sum(const double *values, long n) {
    double a = 0, b = 0, c = 0, d = 0;
    for (long i = 0; i < n; i += 4) a += values[i] * 3, b += values[i + 1] * 3, c += values[i + 2] * 3, d += values[i + 3] * 3;
    return a + b + c + d;
}

// The sum is carried from turn to turn too, but each turn has more than enough else to do.
CASE long alike_busy_sum(const double *values, long n) {
    double sum = 0;
    EACH(i, n / 4) {
        double x = values[i];
        sum += ((((((((((x + 1) * x + 2) * x + 3) * x + 4) * x + 5) * x + 6) * x + 7) * x + 8) * x + 9) * x + 10);
    }
    return sum;
}

#define MIX(hash, next) hash = (hash ^ (next)) * 16777619
CASE long slow_hashes(const byte *text, long n) {
    unsigned all = 0;
    EACH(part, 4) {
        unsigned hash = 1;
        EACH(i, n / 4) MIX(hash, text[part * (n / 4) + i]); //~ dependency_chain: four of them
        all += hash;
    }
    return all;
}
CASE long fixed_hashes(const byte *text, long n) {
    unsigned a = 1, b = 1, c = 1, d = 1;
    n /= 4;
    EACH(i, n) MIX(a, text[i]), MIX(b, text[n + i]), MIX(c, text[2 * n + i]), MIX(d, text[3 * n + i]);
    return a + b + c + d;
}

#define STIR(state, next) state = (state >> 1) + (next)
CASE long slow_state(unsigned *state, unsigned *out, const byte *text, long n) {
    EACH(i, n) { out[i] = STIR(*state, text[i]); KEEP(0); } //~ dependency_chain: local variable
    return 0;
}
CASE long fixed_state(unsigned *state, unsigned *out, const byte *text, long n) {
    unsigned local = *state;
    EACH(i, n) { out[i] = STIR(local, text[i]); KEEP(0); }
    return *state = local;
}

struct node { struct node *next; unsigned value; };
CASE long slow_list(const struct node *first, const unsigned *values, long n) {
    unsigned sum = 0;
    for (const struct node *it = first; it; it = it->next) sum += it->value; //~ pointer_chase: in an array
    return sum;
}
CASE long fixed_list(const struct node *first, const unsigned *values, long n) {
    unsigned sum = 0;
    EACH(i, n) sum += values[i];
    return sum;
}

CASE long slow_pointers(struct node *const *nodes, const unsigned *values, long n) {
    unsigned sum = 0;
    EACH(i, n) sum += nodes[i]->value; //~ pointer_chase: in an array
    return sum;
}
CASE long fixed_pointers(struct node *const *nodes, const unsigned *values, long n) {
    unsigned sum = 0;
    EACH(i, n) sum += values[i];
    return sum;
}
CASE long alike_few_pointers(struct node *const *nodes, long n) {
    unsigned sum = 0;
    EACH(round, n / 100) { EACH(i, 100) sum += nodes[i]->value; KEEP(sum); }
    return sum;
}

CASE long slow_columns(unsigned *restrict out, const unsigned *in, long side) {
    EACH(x, side) EACH(y, side) out[y * side + x] += in[y * side + x]; //~ stride: swap the loops
    return 0;
}
CASE long fixed_columns(unsigned *restrict out, const unsigned *in, long side) {
    EACH(y, side) EACH(x, side) out[y * side + x] += in[y * side + x];
    return 0;
}
CASE long alike_step_of_one(unsigned *restrict out, const unsigned *in, long n, long step) {
    EACH(i, n) out[i * step] += in[i * step];
    return 0;
}

struct record { unsigned price; char name[92]; };
CASE long slow_records(const struct record *records, const unsigned *prices, long n) {
    unsigned sum = 0;
    EACH(i, n) sum += records[i].price; //~ stride: array of their own
    return sum;
}
CASE long fixed_records(const struct record *records, const unsigned *prices, long n) {
    unsigned sum = 0;
    EACH(i, n) sum += prices[i];
    return sum;
}

// More running values than any processor has registers for.
#define TEN(each, p) each(p##0) each(p##1) each(p##2) each(p##3) each(p##4) each(p##5) each(p##6) each(p##7) each(p##8) each(p##9)
#define FORTY(each) TEN(each, 1) TEN(each, 2) TEN(each, 3) TEN(each, 4)
#define DECLARE(k) unsigned long v##k = k;
#define UPDATE(k) v##k = (v##k ^ next) * 5 + k; __asm__("" : "+r"(v##k));
#define JOIN(k) + v##k
CASE long slow_many(const unsigned *values, long n) {
    FORTY(DECLARE)
    EACH(i, n / 16) { unsigned long next = values[i]; FORTY(UPDATE) } //~ spill: split it
    return 0 FORTY(JOIN);
}
#define PART(p) { TEN(DECLARE, p) EACH(i, n / 16) { unsigned long next = values[i]; TEN(UPDATE, p) } sum += 0 TEN(JOIN, p); KEEP(sum); }
CASE long fixed_many(const unsigned *values, long n) {
    long sum = 0;
    PART(1) PART(2) PART(3) PART(4)
    return sum;
}

// The table is on the stack because it is an array, and not for lack of registers.
CASE long alike_local_table(const byte *text, long n) {
    unsigned counts[256] = {0};
    EACH(i, n) counts[text[i]]++;
    return counts[7];
}

struct box { long sides[8]; };
#define SIDES(box) EACH(i, 8) (box).sides[i] = size
__attribute__((weak)) struct box make_box(long size) { struct box box; SIDES(box); return box; }
__attribute__((weak)) void fill_box(struct box *box, long size) { SIDES(*box); }
CASE long slow_result(struct box *box, long n) {
    EACH(size, n / 2) *box = make_box(size); //~ copy: in place
    return 0;
}
CASE long fixed_result(struct box *box, long n) {
    EACH(size, n / 2) fill_box(box, size);
    return 0;
}

unsigned twice(unsigned x) { return 2 * x + 1; }
CASE long slow_apply(unsigned *values, long n, unsigned (*function)(unsigned)) {
    EACH(i, n) values[i] = function(values[i]); //~ indirect_call: call it directly
    return 0;
}
CASE long fixed_apply(unsigned *values, long n, unsigned (*function)(unsigned)) {
    EACH(i, n) values[i] = twice(values[i]);
    return 0;
}

int by_value(const void *a, const void *b) {
    return (*(const unsigned *)a > *(const unsigned *)b) - (*(const unsigned *)a < *(const unsigned *)b);
}
CASE long slow_sort(unsigned *out, const unsigned *in, long n) {
    memcpy(out, in, n / 8 * sizeof *out);
    qsort(out, n / 8, sizeof *out, by_value); //~ indirect_call: compares inline
    return out[0];
}
static void quicksort(unsigned *low, unsigned *high) {
    if (low >= high) return;
    unsigned pivot = low[(high - low) / 2], *left = low, *right = high;
    while (left <= right) {
        while (*left < pivot) left++;
        while (*right > pivot) right--;
        if (left <= right) { unsigned moved = *left; *left++ = *right; *right-- = moved; }
    }
    quicksort(low, right);
    quicksort(left, high);
}
CASE long fixed_sort(unsigned *out, const unsigned *in, long n) {
    memcpy(out, in, n / 8 * sizeof *out);
    quicksort(out, out + n / 8 - 1);
    return out[0];
}

CASE long slow_count(unsigned long *count, const byte *text, long n) {
    EACH(i, n) __atomic_fetch_add(count, text[i], __ATOMIC_RELAXED); //~ atomic: once after the loop
    return 0;
}
CASE long fixed_count(unsigned long *count, const byte *text, long n) {
    unsigned long sum = 0;
    EACH(i, n) sum += text[i];
    return __atomic_fetch_add(count, sum, __ATOMIC_RELAXED);
}

CASE long slow_tally(unsigned *counts, const byte *text, long n) {
    EACH(i, n) __atomic_fetch_add(&counts[text[i]], 1, __ATOMIC_RELAXED); //~ atomic: plain variables of its own
    return 0;
}
CASE long fixed_tally(unsigned *counts, const byte *text, long n) {
    unsigned own[256] = {0};
    EACH(i, n) own[text[i]]++;
    EACH(i, 256) __atomic_fetch_add(&counts[i], own[i], __ATOMIC_RELAXED);
    return 0;
}

// Reading an atomic variable is a plain load.
CASE long alike_atomic_load(unsigned *counts, const byte *text, long n) {
    unsigned sum = 0;
    EACH(i, n) sum += __atomic_load_n(&counts[text[i]], __ATOMIC_RELAXED);
    return sum;
}

int main(int argc, char **argv) {
    volatile long one = 1;
    long side = SIDE * one, n = side * side;
    unsigned *in = malloc(n * sizeof *in), *out = calloc(n, sizeof *out), counts[256] = {0};
    double *reals = malloc(n * sizeof *reals), *results = calloc(n, sizeof *results);
    byte *text = malloc(n);
    struct record *records = calloc(n, sizeof *records);
    struct node *nodes = calloc(n, sizeof *nodes), **order = malloc(n * sizeof *order);
    unsigned long random = 1, count = 0;
    EACH(i, n) {
        random = random * 6364136223846793005 + 1442695040888963407;
        reals[i] = in[i] = random >> 40;
        text[i] = random >> 57;
        records[i].price = in[i];
        order[i] = &nodes[i * 7919 & (n - 1)];
        if (i > 0) order[i - 1]->next = order[i];
    }
    struct box box;
    struct image image = {(byte *)out, n};
    unsigned (*volatile function)(unsigned) = twice;

    BOTH(modulo, in, n, 1000 * one)
    BOTH(scale, results, reals, n, 3.0 * one)
    BOTH(brighten, &image, one)
    BOTH(total, counts, in, n)
    BOTH(clip, out, in, n)
    BOTH(leaky, results, reals, n)
    BOTH(search, text, n)
    BOTH(sum, reals, n)
    BOTH(hashes, text, n)
    BOTH(state, counts, out, text, n)
    BOTH(list, order[0], in, n)
    BOTH(pointers, order, in, n)
    BOTH(columns, out, in, side)
    BOTH(records, records, in, n)
    BOTH(many, in, n)
    BOTH(result, &box, n)
    BOTH(apply, out, n, function)
    BOTH(sort, out, in, n)
    BOTH(count, &count, text, n)
    BOTH(tally, counts, text, n)
    RUN(alike_busy_sum, reals, n)
    RUN(alike_local_table, text, n)
    RUN(alike_atomic_load, counts, text, n)
    RUN(alike_ratios, results, reals, n)
    RUN(alike_sum_of_sums, text, n)
    RUN(alike_filter, out, in, n)
    RUN(alike_histogram, counts, text, n)
    RUN(alike_tails, out, in, n, 3 * one)
    // These nodes are neighbours, so they cannot push each other out of the cache.
    EACH(i, 100) order[i] = &nodes[i * 7 % 100];
    RUN(alike_few_pointers, order, n)
    RUN(alike_step_of_one, out, in, n, one)
}
