// Calls whose stacks and counts can be worked out by hand. `spin(n)` costs a fixed amount a turn.
#include <pthread.h>
#include <stdlib.h>

#define REAL __attribute__((noipa))
#define INLINED static inline __attribute__((always_inline))

volatile int sink;

REAL void spin(int turns) {
    for (int turn = 0; turn < turns; turn++) sink = turn;
}

REAL void once(void) {
    spin(5000);
    sink = 0;
}

// `main` reaches this from two sites, which a context cannot tell apart.
REAL void work(int turns) {
    spin(turns);
    sink = 0;
}

INLINED void light(void) { work(1000); }

INLINED void heavy(void) {
    for (int round = 0; round < 3; round++) work(3000);
}

REAL void descend(int depth) {
    if (depth > 0) descend(depth - 1);
    spin(100);
    sink = 0;
}

REAL void pong(int depth);

REAL void ping(int depth) {
    if (depth > 0) pong(depth - 1);
    spin(10);
    sink = 0;
}

REAL void pong(int depth) {
    if (depth > 0) ping(depth - 1);
    sink = 0;
}

REAL void *background(void *unused) {
    spin(7000);
    return unused;
}

int main(int argc, char **argv) {
    once();
    light();
    heavy();
    descend(4);
    ping(20);
    if (argc > 1) {
        pthread_t thread;
        pthread_create(&thread, NULL, background, NULL);
        pthread_join(thread, NULL);
    }
    exit(0);
}
