/// What this process may do to others.
#ifndef ENGINE_TARGET_PRIVILEGES_H
#define ENGINE_TARGET_PRIVILEGES_H

#include <stdbool.h>
#include <stddef.h>

/// The first line of a file under /proc/sys/kernel, or "" if there is none.
const char *kernel_setting(const char *name, char *buffer, size_t size);

/// From 0, which is also the answer without Yama, to 3.
int yama_ptrace_scope(void);

bool has_ptrace_capability(void);

#endif
