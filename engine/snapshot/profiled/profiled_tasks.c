/// One reading of the tasks that a profile describes.
#include "snapshot/builder.h"
#include "snapshot/descent.h"
#include "snapshot/profiled/profiled.h"

#include <libiberty/hashtab.h>

static bool profiled_init(struct walker *walker)
{
    struct profiled_program *program = profiled_bind_roots(&walker->catalog);
    if (program && !program->root_count)
        profiled_warn(program, 0);
    return walker->profiled->is_present = program && program->root_count;
}

static void profiled_deinit(struct walker *walker)
{
    task_listing_deinit(&walker->profiled->listing);
    word_map_deinit(&walker->profiled->reasons);
    word_map_deinit(&walker->profiled->holds);
    word_map_deinit(&walker->profiled->queues);
}

struct listed_tasks {
    struct walker *walker;
    struct task_listing *listing;
    const task_selection *chosen; ///< NULL for all
    bool is_kept;
    size_t frame_count, wait_count; ///< the walker's, before
};

/// NULL for a finished task, whose frames may have been freed.
static struct profiled_task *task_to_walk(const struct listed_tasks *listed, uint32_t index)
{
    struct profiled_task *task =
        listed->chosen ? listed->chosen->items[index] : &listed->listing->tasks.items[index];
    return task->state == ASCOPE_TASK_FINISHED ? NULL : task;
}

static size_t prepare_walks(void *context, struct ascope_span span, struct task_walk *walks)
{
    const struct listed_tasks *listed = context;
    struct task_walk *walk = walks;
    for (uint32_t i = span.first; i < span.first + span.count; i++) {
        const struct profiled_task *task = task_to_walk(listed, i);
        if (!task)
            continue;
        const struct link_rule *start = listed->walker->catalog.profiled->roots[task->origin].start;
        bool is_stale = task->state == ASCOPE_TASK_RUNNING && !start_is_stack(start);
        *walk++ = (struct task_walk){task->address, .resumed = is_stale ? FIRST_FRAME : 0,
                                     .start = start, .thread = task->thread};
    }
    return walk - walks;
}

static void take_walks(void *context, struct ascope_span span, const struct task_walk *walk)
{
    const struct listed_tasks *listed = context;
    struct walker *walker = listed->walker;
    for (uint32_t i = span.first; i < span.first + span.count; i++) {
        struct profiled_task *task = task_to_walk(listed, i);
        if (!task)
            continue;
        task->root = listed->is_kept ? walk->root : ASCOPE_NONE;
        task->waits = walk->waits;
        task->shape = walk->shape;
        // A running task's state is stale, and its stack may be in mid-change.
        task->signature = task->state == ASCOPE_TASK_RUNNING && walk->resumed_frame != ASCOPE_NONE
                              ? (uintptr_t)walker->table.frames.items[walk->root].state->type
                              : walk->signature;
        walk++;
    }
    if (!listed->is_kept) {
        walker->table.frames.count = listed->frame_count;
        walker->waits.count = listed->wait_count;
    }
}

void profiled_read_frames(struct walker *walker, struct task_listing *listing,
                          const task_selection *tasks, bool is_kept)
{
    struct listed_tasks listed = {
        walker, listing, tasks, is_kept, walker->table.frames.count, walker->waits.count};
    claim_list *holds = &walker->catalog.profiled->holds;
    holds->count = 0;
    walker_descend_all(walker, &(struct walk_source){tasks ? tasks->count : listing->tasks.count,
                                                     prepare_walks, take_walks, &listed,
                                                     .drops_frames = !is_kept});
    VECTOR_EACH (hold, holds)
        walker_check(walker, vector_push(&listing->claims, *hold));
}

void profiled_sign(struct walker *walker, struct task_listing *listing)
{
    walker_check(walker, vector_sort_by_key(&listing->claims));
    const struct claim *claims = listing->claims.items;
    uint32_t at = 0;
    VECTOR_EACH (task, &listing->tasks) {
        uint64_t signature = mix_hash(mix_hash(task->signature, task->id), task->spawner);
        signature = mix_hash(signature, task->state);
        signature = task->name ? mix_hash(signature, htab_hash_string(task->name)) : signature;
        task->claims.first = at;
        for (; at < listing->claims.count && claims[at].task == task->address; at++)
            signature += mix_hash(mix_hash(claims[at].kind, claims[at].value), claims[at].holder);
        task->claims.count = at - task->claims.first;
        task->signature = signature;
    }
}

static void profiled_walk(struct walker *walker)
{
    struct profiled_program *program = walker->catalog.profiled;
    struct profiled *profiled = walker->profiled;
    if (!profiled->is_present)
        return;
    VECTOR_EACH (outcome, &program->binder.outcomes)
        (*outcome)->matches = (*outcome)->faulty_readings = 0;
    profiled_list_tasks(program, &profiled->listing);
    profiled_read_frames(walker, &profiled->listing, NULL, true);
    const struct motion_operations *motion = walker->target->motion;
    profiled->is_one_instant = !motion || motion->has_rested(walker->target);
    if (profiled->listing.claims.count || !profiled->is_one_instant || walker->options->locals)
        profiled_sign(walker, &profiled->listing);
    uint32_t readings =
        profiled->is_one_instant || walker->options->is_sample || walker->program.arena.failed
            ? 1
            : profiled_keep_steady(walker);
    page_cache_release(&program->evaluator.memory);
    VECTOR_EACH (task, &profiled->listing.tasks)
        if (task->root == ASCOPE_NONE)
            task->root =
                walker_add_bare_frame(walker, task->address,
                                      catalog_keyed_type(&walker->catalog, 0), ASCOPE_SITE_DONE, 0);
    if (!walker->program.arena.failed)
        profiled_splice(walker);
    profiled_warn(program, readings);
}

static void profiled_drop_stale_locals(struct builder *builder)
{
    struct walker *walker = builder->walker;
    const struct profiled *profiled = walker->profiled;
    const struct motion_operations *motion = walker->target->motion;
    if (!profiled->details || !motion ||
        (profiled->is_one_instant && motion->has_rested(walker->target)))
        return;
    CLEANUP(task_listing_deinit) struct task_listing later = {0};
    profiled_list_tasks(walker->catalog.profiled, &later);
    profiled_read_frames(walker, &later, NULL, false);
    profiled_sign(walker, &later);
    VECTOR_EACH (task, &builder->tasks) {
        size_t index =
            ((uintptr_t)task->details - (uintptr_t)profiled->details) / sizeof *task->details;
        if (index >= profiled->listing.tasks.count)
            continue;
        const struct profiled_task *own = &profiled->listing.tasks.items[index];
        const struct profiled_task *now = vector_floor(&later.tasks, own->address);
        bool is_same = now && now->address == own->address && now->signature == own->signature;
        if (!is_same)
            builder_drop_locals(builder, task);
    }
}

const struct runtime profiled_runtime = {
    .state_size = sizeof(struct profiled),
    .init = profiled_init,
    .walk = profiled_walk,
    .build = profiled_build,
    .drop_stale_locals = profiled_drop_stale_locals,
    .deinit = profiled_deinit,
};
