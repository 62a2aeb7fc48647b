// Works, and then starts or becomes another process in the way that the first argument names.
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) void work(void) {
    for (volatile int i = 0; i < 100000; i++) {}
}

int main(int argc, char **argv) {
    const char *mode = argv[1];
    if (!strcmp(mode, "after-exec")) return fork() ? wait(0) < 0 : 0;
    work();
    pid_t child;
    if (!strcmp(mode, "vfork") && !vfork()) _exit(0);
    if (!strcmp(mode, "spawn-missing")) posix_spawn(&child, "/missing", 0, 0, argv, 0);
    if (!strcmp(mode, "exec")) execl(argv[0], argv[0], "after-exec", (char *)0);
    if (!strcmp(mode, "crash") && !fork()) raise(SIGSEGV);
    if (!strcmp(mode, "kill")) {
        int ready[2];
        if (pipe(ready)) return 1;
        if (!(child = fork())) return write(ready[1], "", 1) + pause();
        if (read(ready[0], &(char){0}, 1) == 1) kill(child, SIGKILL);
    }
    wait(0);
}
