/// Downloads from the debuginfod servers in DEBUGINFOD_URLS. Without that, nothing is asked.
#ifndef ENGINE_DEBUGINFO_DEBUG_SERVER_H
#define ENGINE_DEBUGINFO_DEBUG_SERVER_H

#include "debuginfo/program.h"

enum download { DOWNLOAD_DEBUG_INFO, DOWNLOAD_PROGRAM };

/// Returns a descriptor, or -1. A server that stalls or cannot be reached costs one warning, which
/// names `path`, and is not asked again for this program.
int debug_server_fetch(struct program *program, enum download kind, const struct build_id *id,
                       const char *path);

bool debug_server_is_set(void);

/// Loads the client library, which takes longer than a small dump.
ASCOPE_MUST_CHECK struct ascope_error *debug_server_check_client(void);

#endif
