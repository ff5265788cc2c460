/// Sharing the walks of many tasks among threads. Each batch is walked into lists of its own, which
/// stay in the processor's cache, and is then appended to the walker's.
#include "snapshot/descent_steps.h"

enum { FIRST_BATCH = 2048, LARGEST_BATCH = 1 << WALK_BITS, WALKS_A_READ = 4 };

/// The program's lock guards this, and all else that the jobs share.
struct batches {
    struct walker *walker;
    const struct walk_source *source;
    size_t job_count;
    size_t next;
    size_t size;
    uint64_t steps_left;
};

uint32_t walker_add_bare_frame(struct walker *walker, uint64_t address, struct frame_type *type,
                               enum ascope_site_kind kind, uint8_t marks)
{
    return append_frame(walker, &walker->table.frames, address,
                        type ? catalog_bare_state(&walker->catalog, type, kind) : NULL, marks);
}

static uint32_t shifted(uint32_t index, uint32_t shift)
{
    return index == ASCOPE_NONE ? index : index + shift;
}

static void give_bare_root(struct walker *walker, struct task_walk *walk)
{
    struct frame_type *type = walk->type ? walk->type : catalog_keyed_type(&walker->catalog, 0);
    bool is_read = type && type->is_plain && !walk->has_missed;
    walk->root = walker_add_bare_frame(walker, walk->address, type, ASCOPE_SITE_AWAIT,
                                       is_read ? 0 : ASCOPE_MARK_WILD_POINTER);
}

static void hand_over(struct descent *descent, size_t count)
{
    struct walker *walker = descent->walker;
    frame_list *frames = &walker->table.frames;
    uint32_t first_frame = frames->count, first_wait = walker->waits.count;
    if (!walker_check(walker,
                      vector_reserve(frames, frames->count + descent->frames.count) &&
                          vector_reserve(&walker->waits, first_wait + descent->waits.count))) {
        descent->frames.count = descent->waits.count = 0;
        for (size_t i = 0; i < count; i++)
            descent->walks[i] = (struct task_walk){.root = ASCOPE_NONE, ASCOPE_NONE};
    }
    VECTOR_EACH (frame, &descent->frames) {
        struct found_frame *copy = &frames->items[frames->count++];
        *copy = *frame;
        copy->parent = shifted(frame->parent, first_frame);
    }
    VECTOR_EACH (wait, &descent->waits) {
        struct found_wait *copy = &walker->waits.items[walker->waits.count++];
        *copy = *wait;
        copy->frame += first_frame;
    }
    descent->frames.count = descent->waits.count = 0;
    for (struct task_walk *walk = descent->walks; walk < descent->walks + count; walk++) {
        walk->root = shifted(walk->root, first_frame);
        walk->resumed_frame = shifted(walk->resumed_frame, first_frame);
        walk->waits.first += first_wait;
        if (walk->root == ASCOPE_NONE)
            give_bare_root(walker, walk);
    }
}

static void *walk_batches(void *argument)
{
    struct batches *batches = argument;
    const struct walk_source *source = batches->source;
    struct walker *walker = batches->walker;
    CLEANUP(descent_deinit) struct descent descent = {walker};
    AUTO_VECTOR VECTOR(struct task_walk) walks = {0};
    pthread_mutex_lock(&walker->program.lock);
    while (batches->next < source->count && !walker->program.arena.failed) {
        struct ascope_span tasks = {batches->next,
                                    MIN(batches->size, source->count - batches->next)};
        if (!walker_check(walker, vector_reserve(&walks, tasks.count)))
            break;
        batches->next += tasks.count;
        walks.count = source->prepare(source->context, tasks, walks.items);
        uint64_t allowed = descent.steps_left = batches->steps_left;

        pthread_mutex_unlock(&walker->program.lock);
        descent_walk(&descent, walks.items, walks.count);
        pthread_mutex_lock(&walker->program.lock);

        batches->steps_left -= MIN(batches->steps_left, allowed - descent.steps_left);
        hand_over(&descent, walks.count);
        if (!walker->program.arena.failed)
            source->finish(source->context, tasks, walks.items);
        // Scattered frames share reads only if very many are put in order at once.
        size_t share = howmany(source->count - batches->next, batches->job_count);
        if (descent.read_count > tasks.count / WALKS_A_READ)
            batches->size = MAX(batches->size, MIN(share, LARGEST_BATCH));
    }
    pthread_mutex_unlock(&walker->program.lock);
    return NULL;
}

static uint64_t allowed_steps(const struct ascope_target *target)
{
    enum { LEAST_STEPS = 1 << 20 };
    uint64_t steps = LEAST_STEPS;
    VECTOR_EACH (extent, &target->extents)
        steps += (extent->range.end - extent->range.start) / 2;
    return steps;
}

void walker_descend_all(struct walker *walker, const struct walk_source *source)
{
    enum { TYPICAL_DEPTH = 4 };
    frame_list *frames = &walker->table.frames;
    size_t kept = source->drops_frames ? 0 : source->count;
    walker_check(walker, vector_reserve(frames, frames->count + TYPICAL_DEPTH * kept) &&
                             vector_reserve(&walker->waits, walker->waits.count + kept));
    page_warmer_expect(&walker->program.warmer, frames, (TYPICAL_DEPTH - 1) * kept);
    size_t job_count = subset_job_count((struct frame_subset){.count = source->count});
    struct batches batches = {walker, source, job_count, .size = FIRST_BATCH,
                              .steps_left = allowed_steps(walker->target)};
    parallel_run(walk_batches, &batches, 0, job_count);
}

void walker_descend(struct walker *walker, struct task_walk *walk)
{
    CLEANUP(descent_deinit)
    struct descent descent = {walker, .steps_left = allowed_steps(walker->target)};
    descent_walk(&descent, walk, 1);
    hand_over(&descent, 1);
}
