/// Processes that only the caller can read, as through gdbserver.
#ifndef ENGINE_TARGET_REMOTE_H
#define ENGINE_TARGET_REMOTE_H

#include "target/target.h"

/// The target has no threads, and opens no files.
ASCOPE_MUST_CHECK struct ascope_error *remote_open(const struct ascope_debuggee *debuggee,
                                                   struct ascope_target **target);

#endif
