/// Frames whose memory does not go straight back to malloc: std::pmr's resources, and whatever a
/// promise's or a program's own operator new uses.
#ifndef ENGINE_RUNTIMES_ALLOCATORS_POOLS_H
#define ENGINE_RUNTIMES_ALLOCATORS_POOLS_H

#include "runtimes/frame_table.h"

/// Sets `is_vouched` of the frames that their pool is seen not to have taken back, and makes the
/// `block` of those that it has BLOCK_FREE. The heap has been asked before.
void pools_classify_frames(struct frame_table *table);

#endif
