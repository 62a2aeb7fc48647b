// Two threads that each count for themselves. The marks are as in code.c.
#include <pthread.h>

#include "cases.h"

#define COUNT(variable) for (long i = turns; i > 0; i--) __atomic_fetch_add(&variable, 1, __ATOMIC_RELAXED)
#define LINE __attribute__((aligned(64)))

typedef void *Result;

long turns, packed[2] LINE, shared;
struct { long count LINE; } padded[2];
struct { long sent, received; } close_by LINE;
struct { long sent LINE, received LINE; } far_apart;

CASE Result slow_array(void *thread) {
    COUNT(packed[(long)thread]); //~ false_sharing: to 64 bytes
    return 0;
}
CASE Result fixed_array(void *thread) {
    COUNT(padded[(long)thread].count);
    return 0;
}

CASE Result slow_fields(void *thread) {
    if (thread) COUNT(close_by.sent); //~ false_sharing: to 64 bytes
    else COUNT(close_by.received);
    return 0;
}
CASE Result fixed_fields(void *thread) {
    if (thread) COUNT(far_apart.sent);
    else COUNT(far_apart.received);
    return 0;
}

// The threads do share this one.
CASE Result alike_shared(void *thread) {
    COUNT(shared);
    return 0;
}

static long in_two_threads(void *(*work)(void *)) {
    pthread_t other;
    pthread_create(&other, 0, work, (void *)1);
    work(0);
    return pthread_join(other, 0);
}

int main(int argc, char **argv) {
    turns = SIDE * SIDE;
#define slow_array() in_two_threads(slow_array)
#define fixed_array() in_two_threads(fixed_array)
#define slow_fields() in_two_threads(slow_fields)
#define fixed_fields() in_two_threads(fixed_fields)
#define alike_shared() in_two_threads(alike_shared)
    BOTH(array, ) BOTH(fields, ) RUN(alike_shared, )
}
