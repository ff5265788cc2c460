/// A program to read: a live process or a core file.
#ifndef AWAITSCOPE_TARGET_H
#define AWAITSCOPE_TARGET_H

#include <awaitscope/error.h>

struct ascope_target;

/// Opens a process. Neither this nor a capture stops it, writes to it or makes it run code.
ASCOPE_MUST_CHECK struct ascope_error *ascope_target_open_process(int pid,
                                                                  struct ascope_target **target);

/// Opens a core that the kernel or `gcore` wrote. `executable` names its program where that has
/// moved, and may be NULL.
ASCOPE_MUST_CHECK struct ascope_error *
ascope_target_open_core(const char *path, const char *executable, struct ascope_target **target);

/// Stops a process for as long as it takes to copy its resident memory; captures then read that
/// one instant. The process goes on even if the caller is killed meanwhile. A core is left as it
/// is.
ASCOPE_MUST_CHECK struct ascope_error *ascope_target_freeze(struct ascope_target *target);

/// Accepts NULL.
void ascope_target_destroy(struct ascope_target *target);

#endif
