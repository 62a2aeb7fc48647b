/* Two threads take turns to sleep under a lock, and print how long they waited by their own clock. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long slept, locked;

static long now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* A clock that runs only while this thread is off its CPU. */
static long waited(void) { return now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID); }

KEEP static void take_lock(void) {
    long before = waited();
    pthread_mutex_lock(&lock);
    locked += waited() - before;
}

KEEP static void take_nap(void) {
    long before = waited();
    usleep(50000);
    slept += waited() - before;
}

static void *work(void *unused) {
    for (int i = 0; i < 5; i++) {
        take_lock();
        take_nap();
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int main(void) {
    pthread_t other;
    pthread_create(&other, NULL, work, NULL);
    work(NULL);
    pthread_join(other, NULL);
    printf("take_nap %ld\ntake_lock %ld\n", slept, locked);
    return 0;
}
