/// A runtime that only a profile describes has no sequence counts. So a task's frames are believed
/// once many readings in a row have agreed, or two if many other tasks rest in the same states.
#include "base/clock.h"
#include "snapshot/descent.h"
#include "snapshot/profiled/profiled.h"

#define ROUND_INTERVAL (100 * MICROSECOND)
#define LONGEST_WATCH (250 * MILLISECOND)

enum {
    STREAK = 8,
    FEW_READINGS = 3, // a task that moves between two lists can be missed by one reading
    ENOUGH_READINGS = 48,
    LONGEST_ABSENCE = 32, // in readings, of a task that half of them miss
    FEW_TASKS = 2048,     // of which many readings take little time
    ENOUGH_WATCHES = 3,
    CROWD = 64,
    CALM = 16,    // at most one in so many of a crowd has moved
    PATIENCE = 4, // with threads that get no processor, in longest watches
};

struct tracked {
    struct profiled_task task; ///< has frames only if they are of the present streak
    struct frame_type *outermost;
    uint32_t streak;
    uint32_t watches_before; ///< that had begun when the streak did
    uint32_t first_listed, last_listed, times_listed;
    uint32_t changes;    ///< from one sighting to the next, under its present id
    bool has_returned;   ///< likewise, after a reading had missed it
    bool has_held_still; ///< at some time
    bool is_settled;
    bool has_other_root; ///< its outermost function has been seen to change
};

struct tracker {
    struct walker *walker;
    VECTOR(struct tracked) tasks;
    struct word_map by_address; ///< to an index, plus one
    struct word_map crowds; ///< by shape: how many held still, and in the high half how many not
    struct task_listing listing;
    uint32_t reading;
    uint32_t watches; ///< that have ended: in each, every busy thread was seen to go on
    bool needs_watch;
};

static void drop_frames(struct walker *walker, struct profiled_task *task)
{
    if (task->root != ASCOPE_NONE)
        walker->table.frames.items[task->root].is_gone = true;
    task->root = ASCOPE_NONE;
}

static struct tracked *track(struct tracker *tracker, const struct profiled_task *task)
{
    uint64_t known = word_map_get(&tracker->by_address, task->address);
    if (known)
        return &tracker->tasks.items[known - 1];
    struct tracked added = {*task, .first_listed = tracker->reading};
    return walker_check(tracker->walker,
                        vector_push(&tracker->tasks, added) &&
                            word_map_set(&tracker->by_address, task->address, tracker->tasks.count))
               ? vector_last(&tracker->tasks)
               : NULL;
}

static void note_root(const struct walker *walker, struct tracked *own)
{
    struct frame_type *type = own->task.root == ASCOPE_NONE
                                  ? NULL
                                  : walker->table.frames.items[own->task.root].state->type;
    own->has_other_root |= type && own->outermost && type != own->outermost;
    own->outermost = type ?: own->outermost;
}

/// Takes a reading's task, with its claims if it has frames or is finished.
static void adopt(struct tracker *tracker, struct tracked *own, const struct profiled_task *task)
{
    claim_list *claims = &tracker->walker->profiled->listing.claims;
    bool has_moved = own->task.has_moved;
    own->task = *task;
    own->task.has_moved = has_moved;
    own->task.claims = (struct ascope_span){claims->count, 0};
    note_root(tracker->walker, own);
    for (uint32_t i = 0; task->root != ASCOPE_NONE && i < task->claims.count; i++)
        own->task.claims.count += walker_check(
            tracker->walker,
            vector_push(claims, tracker->listing.claims.items[task->claims.first + i]));
}

static void compare(struct tracker *tracker, struct tracked *own, struct profiled_task *task)
{
    bool is_same = own->streak && own->task.signature == task->signature;
    if (tracker->reading == 1 && own->streak)
        walker_check(tracker->walker, word_map_set(&tracker->crowds, own->task.shape,
                                                   word_map_get(&tracker->crowds, own->task.shape) +
                                                       (is_same ? 1 : UINT64_C(1) << 32)));
    bool has_same_id = own->times_listed > 1 && task->id && task->id == own->task.id;
    own->changes = has_same_id ? own->changes + (own->task.signature != task->signature) : 0;
    own->has_returned = has_same_id && (own->has_returned || !own->streak);
    if (!is_same) {
        drop_frames(tracker->walker, &own->task);
        own->task.has_moved = true;
        own->streak = 0;
        own->watches_before = tracker->watches + 1;
    }
    if (own->task.root == ASCOPE_NONE)
        adopt(tracker, own, task);
    own->streak++;
}

static void read_again(struct tracker *tracker)
{
    struct walker *walker = tracker->walker;
    AUTO_VECTOR task_selection kept = {0};
    AUTO_VECTOR task_selection tried = {0};
    profiled_list_tasks(walker->catalog.profiled, &tracker->listing);
    VECTOR_EACH (task, &tracker->listing.tasks) {
        struct tracked *own = track(tracker, task);
        if (!own)
            return;
        own->streak = own->last_listed + 1 == tracker->reading ? own->streak : 0;
        own->has_returned |=
            own->is_settled && !own->streak && task->id && task->id == own->task.id;
        own->streak += own->is_settled;
        own->last_listed = tracker->reading;
        own->times_listed++;
        // Frames take room, so only those are kept that may last, or that name a new task.
        bool is_kept = own->task.root == ASCOPE_NONE && (own->streak > 1 || !own->outermost);
        if (!own->is_settled)
            walker_check(walker, vector_push(is_kept ? &kept : &tried, task));
    }
    profiled_read_frames(walker, &tracker->listing, &kept, true);
    profiled_read_frames(walker, &tracker->listing, &tried, false);
    profiled_sign(walker, &tracker->listing);
    const task_selection *selections[] = {&kept, &tried};
    for (size_t i = 0; i < COUNT_OF(selections) && !walker->program.arena.failed; i++)
        VECTOR_EACH (task, selections[i])
            compare(tracker, track(tracker, *task), *task);
}

/// A reading that is torn misses a task that goes from list to list, and may also stray into freed
/// ones. But what has been freed changes at most once, and is seldom reached.
static bool is_elusive(const struct tracker *tracker, const struct tracked *own)
{
    return own->has_returned &&
           (own->changes > 1 || own->has_held_still || 3 * own->times_listed > tracker->reading) &&
           own->last_listed + LONGEST_ABSENCE > tracker->reading;
}

/// Returns whether a task that may have been there all along is still in doubt.
static bool settle(struct tracker *tracker)
{
    // Misses come in runs. Where readings are quick, a task is given time to appear or to return.
    bool is_quick = tracker->listing.tasks.count <= FEW_TASKS;
    bool is_open = is_quick && tracker->reading < 2 * STREAK;
    VECTOR_EACH (own, &tracker->tasks) {
        is_open |= !own->is_settled && own->has_returned;
        uint32_t absence = tracker->reading - own->last_listed;
        is_open |=
            absence && own->first_listed < FEW_READINGS &&
            (is_quick ? absence < LONGEST_ABSENCE : absence < FEW_READINGS && !own->is_settled);
        if (own->is_settled || absence)
            continue;
        uint64_t crowd = own->task.has_moved ? 0 : word_map_get(&tracker->crowds, own->task.shape);
        bool is_common = (uint32_t)crowd >= CROWD && (crowd >> 32) * CALM <= (uint32_t)crowd;
        // A thread that was preempted in mid-update makes a torn state look steady.
        bool has_lasted = own->streak >= STREAK &&
                          (!tracker->needs_watch || tracker->watches > own->watches_before);
        own->is_settled = (is_common || has_lasted) && (own->task.root != ASCOPE_NONE ||
                                                        own->task.state == ASCOPE_TASK_FINISHED);
        own->has_held_still |= own->is_settled || own->streak >= STREAK;
        is_open |= !own->is_settled && own->first_listed < FEW_READINGS;
    }
    return is_open;
}

static void watch(struct tracker *tracker)
{
    struct walker *walker = tracker->walker;
    const struct motion_operations *motion = walker->target->motion;
    uint64_t start = clock_now();
    motion->watch_threads(walker->target);
    while (!walker->program.arena.failed) {
        clock_sleep(ROUND_INTERVAL);
        if (walker->catalog.profiled->evaluator.memory.has_missed) {
            walker->has_relisted = true;
            struct ascope_error *err = motion->refresh(walker->target);
            if (err) {
                program_warn(&walker->program, err);
                return;
            }
        }
        if (motion->have_threads_advanced(walker->target, 1)) {
            tracker->watches++;
            motion->watch_threads(walker->target);
        }
        tracker->reading++;
        read_again(tracker);
        bool is_open = settle(tracker);
        uint64_t time = clock_now() - start;
        if (is_open ? (tracker->reading >= ENOUGH_READINGS && tracker->watches >= ENOUGH_WATCHES) ||
                          (tracker->reading > STREAK &&
                           time > LONGEST_WATCH * (tracker->watches ? 1 : PATIENCE))
                    : tracker->reading >= FEW_READINGS - 1 &&
                          (tracker->watches || time > LONGEST_WATCH))
            return;
    }
}

/// A task that would not hold still has only its outermost function.
static void strip(struct walker *walker, struct tracked *own)
{
    struct profiled_task *task = &own->task;
    struct frame_type *type = own->outermost && !own->has_other_root
                                  ? own->outermost
                                  : catalog_keyed_type(&walker->catalog, 0);
    drop_frames(walker, task);
    *task = (struct profiled_task){task->address,          task->id,
                                   .origin = task->origin, .thread = ASCOPE_NONE,
                                   .queue = ASCOPE_NONE,   .has_moved = true};
    task->root = walker_add_bare_frame(walker, task->address, type, ASCOPE_SITE_AWAIT,
                                       ASCOPE_MARK_INCOMPLETE);
}

uint32_t profiled_keep_steady(struct walker *walker)
{
    struct task_listing *result = &walker->profiled->listing;
    struct tracker tracker = {walker,
                              .needs_watch = !profiled_knows_running(walker->catalog.profiled)};
    walker_check(walker, vector_reserve(&tracker.tasks, result->tasks.count));
    VECTOR_EACH (task, &result->tasks) {
        struct tracked *own = track(&tracker, task);
        if (own) {
            own->streak = own->times_listed = 1;
            note_root(walker, own);
        }
    }
    watch(&tracker);

    result->tasks.count = 0;
    VECTOR_EACH (own, &tracker.tasks) {
        // What has left the lists has ended. What was seldom in them may never have been a task.
        bool is_there = is_elusive(&tracker, own) ||
                        (own->last_listed + STREAK > tracker.reading &&
                         (own->is_settled || 2 * own->times_listed > tracker.reading));
        if (!is_there)
            drop_frames(walker, &own->task);
        else if (!own->is_settled)
            strip(walker, own);
        own->task.name = is_there ? arena_string(&result->names, own->task.name) : NULL;
        walker_check(walker, !is_there || vector_push(&result->tasks, own->task));
    }
    walker_check(walker, vector_sort_by_key(&result->tasks) && !result->names.failed);
    task_listing_deinit(&tracker.listing);
    word_map_deinit(&tracker.by_address);
    word_map_deinit(&tracker.crowds);
    free(tracker.tasks.items);
    return tracker.reading + 1;
}
