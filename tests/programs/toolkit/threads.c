// Gives Valgrind threads, library calls, jumps and recursion to write about.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

static void *work(void *result) {
    int numbers[200];
    for (int i = 0; i < 200; i++) numbers[i] = i * 7919 % 211;
    qsort(numbers, 200, sizeof *numbers, compare);
    *(int *)result = numbers[7] + fib(12);
    return NULL;
}

int main(void) {
    int ours, theirs;
    pthread_t thread;
    work(&ours);
    pthread_create(&thread, NULL, work, &theirs);
    pthread_join(thread, NULL);
    printf("%d\n", ours + theirs);
}
