#include "controls.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void fail(const char *format, ...) {
    fflush(stdout);
    fputs("FAILED: ", stderr);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputs("\n", stderr);
    exit(1);
}

static char child_errors[1 << 14];

static int run_in_child(void (*fault)(void)) {
    FILE *errors = tmpfile();
    fflush(stdout);
    pid_t child = errors ? fork() : -1;
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        dup2(fileno(errors), STDERR_FILENO);
        fault();
        _exit(0);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        fail("cannot run a child");
    rewind(errors);
    child_errors[fread(child_errors, 1, sizeof child_errors - 1, errors)] = '\0';
    fclose(errors);
    return status;
}

static void judge(const char *control, bool caught) {
    if (!caught)
        fail("the control was not caught: %s\n%s", control, child_errors);
    printf("  control caught: %s\n", control);
    fflush(stdout);
}

void expect_exit(const char *control, void (*fault)(void), int status) {
    int ending = run_in_child(fault);
    judge(control, WIFEXITED(ending) && WEXITSTATUS(ending) == status);
}

void expect_signal(const char *control, void (*fault)(void), int signal) {
    int status = run_in_child(fault);
    judge(control, WIFSIGNALED(status) && WTERMSIG(status) == signal);
}

void expect_report(const char *control, void (*fault)(void), const char *words) {
    int status = run_in_child(fault);
    judge(control, status != 0 && strstr(child_errors, words));
}
