/* How a program under QEMU talks to trace_plugin.c. */
#ifndef CHECKS_TRACE_PLUGIN_H
#define CHECKS_TRACE_PLUGIN_H

#include <stdint.h>

/* Linux has no such system call. Its argument is a file descriptor, to which the plugin writes the
 * trace since the last such call. */
enum { TRACE_SYSCALL = 0x7ace };

struct trace {
    uint64_t digest, instructions, accesses;
};

#endif
