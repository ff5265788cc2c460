#include "saved/soundness.h"

#include <awaitscope/finding.h>

/// Groups are keyed by 24 bits of a site's index.
enum { MOST_SITES = 1 << 24 };

static bool is_tree(const struct ascope_frame *frames, struct ascope_frame_tree tree)
{
    bool is_sound = !tree.count || frames[tree.first].parent == ASCOPE_NONE;
    for (uint32_t i = 1; i < tree.count; i++)
        is_sound &= frames[tree.first + i].parent - tree.first < i;
    return is_sound;
}

static const char *find_fault_in_frames(const struct ascope_snapshot *snapshot)
{
    uint64_t in_trees = 0;
    for (size_t i = 0; i < snapshot->task_count; i++) {
        const struct ascope_task *task = &snapshot->tasks[i];
        in_trees += task->frames.count;
        if (in_trees > snapshot->frame_count || !task->frames.count ||
            !is_tree(snapshot->frames, task->frames))
            return "a task's frames are not a tree of its own";
        if (task->state == ASCOPE_TASK_WAITING && !task->details)
            return "a task waits, and nothing says for what";
    }
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        in_trees += snapshot->threads[i].frames.count;
        if (in_trees > snapshot->frame_count ||
            !is_tree(snapshot->frames, snapshot->threads[i].frames))
            return "a thread's frames are not a stack of its own";
    }
    bool is_ordered = true;
    for (size_t i = 0; i < snapshot->frame_count; i++)
        is_ordered &= snapshot->frames[i].parent + 1 <= i;
    return is_ordered ? NULL : "a frame comes before its parent";
}

static bool is_about_something(const struct ascope_finding *finding)
{
    bool is_sound = true;
    for (size_t i = 0; i < finding->party_count; i++)
        is_sound &=
            finding->parties[i].task != ASCOPE_NONE || finding->parties[i].thread != ASCOPE_NONE;
    for (size_t i = 0; i < finding->stack_count; i++)
        is_sound &=
            finding->stacks[i].leaf != ASCOPE_NONE || finding->stacks[i].site != ASCOPE_NONE;
    return is_sound;
}

const char *snapshot_find_fault(const struct ascope_snapshot *snapshot)
{
    if (snapshot->site_count >= MOST_SITES)
        return "it has more places than any program";
    if (snapshot->crash.signal && snapshot->crash.thread >= snapshot->thread_count)
        return "the thread that crashed is missing";
    for (size_t i = 0; i < snapshot->finding_count; i++)
        if (!is_about_something(&snapshot->findings[i]))
            return "a finding names neither a task nor a thread";
    return find_fault_in_frames(snapshot);
}
