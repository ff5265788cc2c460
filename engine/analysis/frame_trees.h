/// The order of a task's frames, for those that build a snapshot and those that read one.
#ifndef ENGINE_ANALYSIS_FRAME_TREES_H
#define ENGINE_ANALYSIS_FRAME_TREES_H

#include <awaitscope/snapshot.h>

/// Whether a frame awaits none of the others. Those that it only owns come after those that it
/// awaits.
static inline bool frame_ends_branch(const struct ascope_frame *frames,
                                     struct ascope_frame_tree tree, uint32_t frame)
{
    return frame + 1 == tree.first + tree.count || frames[frame + 1].parent != frame ||
           frames[frame + 1].marks & ASCOPE_MARK_NOT_AWAITED;
}

#endif
