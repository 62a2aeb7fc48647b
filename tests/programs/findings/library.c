// Each slow_ function has a fault on the line marked `//~ KIND: words of the remedy`, and its
// fixed_ twin applies that remedy. An alike_ function only looks as if it had a fault.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CASE __attribute__((noinline)) void
#define REPEAT(n) for (int i = 0; i < (n); i++)
#define KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")

char word[] = "word", digits[] = "12345", buffer[8000];

CASE slow_malloc(void) {
    REPEAT(2000) {
        char *scratch = malloc(40); //~ allocation: on the stack
        KEEP(scratch);
        free(scratch);
    }
}
CASE fixed_malloc(void) {
    REPEAT(2000) { char scratch[40]; KEEP(scratch); }
}

CASE slow_realloc(void) {
    long *array = 0;
    REPEAT(1500) array = realloc(array, (i + 1) * sizeof *array); //~ allocation: double its capacity
    KEEP(array);
}
CASE fixed_realloc(void) {
    long *array = 0, capacity = 0;
    REPEAT(1500) if (i == capacity) array = realloc(array, (capacity = 2 * i + 8) * sizeof *array);
    KEEP(array);
}

CASE slow_resize(void) {
    REPEAT(300) {
        long *array = 0;
        for (int n = 1; n < 64; n *= 2) KEEP(array = realloc(array, n * sizeof *array)); //~ allocation: final size
        free(array);
    }
}
CASE fixed_resize(void) {
    REPEAT(300) {
        long *array = malloc(32 * sizeof *array);
        KEEP(array);
        free(array);
    }
}

CASE slow_strcat(void) {
    REPEAT(1000) strcat(buffer, word); //~ copy: pointer to the end
}
CASE fixed_strcat(void) {
    char *end = buffer;
    REPEAT(1000) { memcpy(end, word, 5); KEEP(end += 4); }
}

CASE slow_printf(void) {
    REPEAT(400) snprintf(buffer, 16, "%d", i); //~ formatting: loop over their digits
}
CASE fixed_printf(void) {
    REPEAT(400) {
        char *start = buffer + 16;
        int rest = i;
        do *--start = '0' + rest % 10; while (rest /= 10);
        KEEP(start);
    }
}

CASE slow_scanf(void) {
    int number;
    REPEAT(300) sscanf(digits, "%d", &number); //~ formatting: strtol
}
CASE fixed_scanf(void) {
    REPEAT(300) KEEP(strtol(digits, 0, 10));
}

CASE slow_flush(void) {
    FILE *log = fopen("/dev/null", "w");
    REPEAT(1000) { putc('x', log); fflush(log); } //~ system_call: flush once
}
CASE fixed_flush(void) {
    FILE *log = fopen("/dev/null", "w");
    REPEAT(1000) putc('x', log);
    fflush(log);
}

CASE slow_read(void) {
    int zeros = open("/dev/zero", O_RDONLY);
    REPEAT(8000) KEEP(read(zeros, buffer, 1)); //~ system_call: use a buffer
}
CASE fixed_read(void) {
    int zeros = open("/dev/zero", O_RDONLY);
    REPEAT(2) KEEP(read(zeros, buffer, 4000));
}

CASE alike_inlined_memcpy(void) {
    long value;
    REPEAT(20000) { memcpy(&value, buffer + i % 64, sizeof value); KEEP(value); }
}
static __attribute__((noinline)) void free_slot(int slot) { KEEP(buffer[slot] = 0); }
CASE alike_own_free(void) {
    REPEAT(200) free_slot(i);
}

#define BOTH(name) slow_##name(), fixed_##name()
int main(void) {
    BOTH(malloc), BOTH(realloc), BOTH(strcat), BOTH(printf), BOTH(scanf), BOTH(flush), BOTH(read);
    BOTH(resize);
    alike_inlined_memcpy(), alike_own_free();
}
