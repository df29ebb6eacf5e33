/* Runs an x86-64 Linux program. After each int3, steps through the next call that it makes, and
 * writes a `struct row` to standard output before every instruction. */
#define _GNU_SOURCE
#include <elf.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

/* Offsets in the XSAVE area, which holds the vector and mask registers around some bookkeeping. */
enum { XMM = 160, XMM_END = 416, WIDER = 576, WIDER_END = 2688 };

struct row {
    uint64_t pc, general[15];
    uint8_t xmm[XMM_END - XMM], wider[WIDER_END - WIDER];
};

static pid_t child;

static void require(int condition, const char *what) {
    if (!condition)
        perror(what), exit(1);
}

/* Until the next trap. The child's end is this program's too. */
static void await(void) {
    int status;
    require(waitpid(child, &status, 0) == child, "waitpid");
    if (WIFEXITED(status))
        exit(WEXITSTATUS(status));
    if (!WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP)
        fprintf(stderr, "the traced program failed, with status %#x\n", status), exit(1);
}

static struct user_regs_struct resume(int how) {
    struct user_regs_struct registers;
    require(!ptrace(how, child, NULL, NULL), "ptrace");
    await();
    require(!ptrace(PTRACE_GETREGS, child, NULL, &registers), "PTRACE_GETREGS");
    return registers;
}

static void write_row(const struct user_regs_struct *r) {
    uint8_t xsave[WIDER_END] = {0};
    struct iovec area = {xsave, sizeof xsave};
    require(!ptrace(PTRACE_GETREGSET, child, NT_X86_XSTATE, &area), "PTRACE_GETREGSET");
    struct row row = {.pc = r->rip,
                      .general = {r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->r8,
                                  r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15}};
    memcpy(row.xmm, xsave + XMM, sizeof row.xmm);
    memcpy(row.wider, xsave + WIDER, sizeof row.wider);
    require(fwrite(&row, sizeof row, 1, stdout) == 1, "fwrite");
}

int main(int count, char **arguments) {
    require(count == 2, "usage: single_step PROGRAM");
    /* The two take turns, which is far quicker on one CPU. */
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof here, &here);

    require((child = fork()) >= 0, "fork");
    if (!child) {
        require(!ptrace(PTRACE_TRACEME, 0, NULL, NULL), "PTRACE_TRACEME");
        execv(arguments[1], arguments + 1);
        require(0, "execv");
    }
    await();
    require(!ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL), "PTRACE_SETOPTIONS");
    for (;;) {
        struct user_regs_struct registers = resume(PTRACE_CONT);
        const uint64_t stack = registers.rsp;
        while (registers.rsp == stack)
            registers = resume(PTRACE_SINGLESTEP);
        for (; registers.rsp < stack; registers = resume(PTRACE_SINGLESTEP))
            write_row(&registers);
    }
}
