/* Two threads take turns to sleep under a lock. */
#include <pthread.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int naps;

KEEP static void take_nap(void) {
    usleep(20000);
    naps++;
}

static void *work(void *unused) {
    for (int i = 0; i < 5; i++) {
        pthread_mutex_lock(&lock);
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
    return 0;
}
