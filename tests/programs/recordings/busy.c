/* Spends time in each of the ways that a reader of recordings has to follow. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile unsigned long sink;

static inline unsigned long mix(unsigned long value) { return value * 31 + (value >> 3); }

/* Writing to it is a page fault, which puts a sample of that event at a known place. */
static inline void *fresh_page(void) {
    return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

KEEP void spin(void) {
    *(volatile char *)fresh_page() = 1;
    for (int i = 0; i < 10000000; i++)
        sink = mix(sink);
}

KEEP void observe(int level) { sink += level; }

KEEP static void *worker(void *unused) {
    spin();
    return unused;
}

KEEP static void handler(int signal) {
    spin();
    sink++;
}

KEEP static void read_clock(void) {
    struct timespec *now = fresh_page();
    for (int i = 0; i < 1000000; i++)
        clock_gettime(CLOCK_MONOTONIC, now);
}

/* The second library takes the addresses of the first. */
KEEP static void run_library(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(void))dlsym(library, "spin"))();
    dlclose(library);
}

int main(int count, char **arguments) {
    if (count == 1) {
        spin();
        return 0;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    if (fork() == 0) {
        spin();
        execl(arguments[0], arguments[0], NULL);
    }
    for (int i = 1; i < count; i++)
        run_library(arguments[i]);
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    read_clock();

    char bytes[700] = {0};
    int null = open("/dev/null", O_WRONLY);
    for (int size = 100; size <= 700; size += 100) {
        observe(300 - size);
        sink += write(null, bytes, size);
    }
    pthread_join(thread, NULL);
    wait(NULL);
    return 0;
}
