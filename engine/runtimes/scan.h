/// Finding frames with no help from a runtime, by the pair of code addresses that each starts with.
#ifndef ENGINE_RUNTIMES_SCAN_H
#define ENGINE_RUNTIMES_SCAN_H

#include "runtimes/frame_table.h"

/// Fills the table with all that looks like a frame in writable memory, freed ones included.
ASCOPE_MUST_CHECK struct ascope_error *
scan_for_frames(struct frame_table *table, const struct ascope_capture_options *options);

#endif
