/* Prints its own mappings, registers and stack from inside a signal handler: all that perf would
 * record in a --call-graph dwarf sample, but at a known place. */
#define _GNU_SOURCE
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noclone))

static char *stack_top;
static char copy[60000];
static int *volatile nowhere;
static volatile int sink = 40;

static int print_object(struct dl_phdr_info *object, size_t size, void *program) {
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            printf("map %lx %lx %lx %s\n", object->dlpi_addr + segment->p_vaddr, segment->p_memsz,
                   segment->p_offset, *object->dlpi_name ? object->dlpi_name : (char *)program);
    }
    return 0;
}

/* The registers are in perf's order. */
KEEP static void snapshot(void) {
    ucontext_t context = {0};
    getcontext(&context);
    printf("registers");
#ifdef __aarch64__
    char *sp = (char *)context.uc_mcontext.sp;
    for (int i = 0; i <= 30; i++)
        printf(" %llx", context.uc_mcontext.regs[i]);
    printf(" %lx %llx\n", (long)sp, context.uc_mcontext.regs[30]);
#else
    greg_t *r = context.uc_mcontext.gregs;
    char *sp = (char *)r[REG_RSP];
    printf(" 0 %llx 0 0 0 0 %llx %llx %llx\n", r[REG_RBX], r[REG_RBP], r[REG_RSP], r[REG_RIP]);
#endif
    size_t size = (stack_top - sp) & ~7;
    memcpy(copy, sp, size);
    printf("stack");
    for (size_t at = 0; at < size; at += 8)
        printf(" %lx", *(long *)(copy + at));
    printf("\n");
}

KEEP static void handler(int signal) {
#ifdef __aarch64__
    /* An emulator has the trampoline on a page of its own, where the kernel has it in the vDSO. */
    printf("map %lx 1000 0 [vdso]\n", ((long)__builtin_return_address(0) & ~0xfffL) - 16);
#endif
    snapshot();
    exit(0);
}

/* Faults at its first instruction, so that looking one byte earlier finds another function. */
KEEP static void faulty(int *place) { *place = 0; }

KEEP static void with_alloca(int size) {
    volatile char *buffer = __builtin_alloca(size);
    buffer[0] = 1;
    faulty(nowhere);
    sink = buffer[0];
}

KEEP static void with_large_frame(void) {
    volatile char buffer[5000];
    buffer[0] = sink;
    with_alloca(buffer[0]);
    sink = buffer[0];
}

int main(int count, char **arguments) {
    stack_top = (char *)arguments;
    dl_iterate_phdr(print_object, arguments[0]);
    signal(SIGSEGV, handler);
    with_large_frame();
    return 1;
}
