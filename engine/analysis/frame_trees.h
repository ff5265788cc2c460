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

/// The index of the task that has a frame, or ASCOPE_NONE for a frame of a thread's own stack.
static inline uint32_t task_with_frame(const struct ascope_task *tasks, size_t count,
                                       uint32_t frame)
{
    size_t first = 0;
    for (size_t end = count; end - first > 1;) {
        size_t middle = first + (end - first) / 2;
        *(tasks[middle].frames.first <= frame ? &first : &end) = middle;
    }
    return count && frame - tasks[first].frames.first < tasks[first].frames.count ? first
                                                                                  : ASCOPE_NONE;
}

static inline uint32_t task_of_frame(const struct ascope_snapshot *snapshot, uint32_t frame)
{
    return task_with_frame(snapshot->tasks, snapshot->task_count, frame);
}

#endif
