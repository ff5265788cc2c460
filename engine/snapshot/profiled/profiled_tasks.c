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

static void read_batch(struct walker *walker, struct profiled_task **tasks, size_t count,
                       struct task_walk *walks, uint64_t *steps_left)
{
    for (size_t i = 0; i < count; i++) {
        const struct link_rule *start = walker->catalog.profiled->roots[tasks[i]->origin].start;
        bool is_stale = tasks[i]->state == ASCOPE_TASK_RUNNING && !start_is_stack(start);
        walks[i] = (struct task_walk){tasks[i]->address, .resumed = is_stale ? FIRST_FRAME : 0,
                                      .start = start, .thread = tasks[i]->thread};
    }
    walker_descend_batch(walker, walks, count, steps_left);
    for (size_t i = 0; i < count; i++) {
        struct profiled_task *task = tasks[i];
        task->root = walks[i].root;
        task->waits = walks[i].waits;
        task->shape = walks[i].shape;
        // A running task's state is stale, and its stack may be in mid-change.
        task->signature =
            task->state == ASCOPE_TASK_RUNNING && walks[i].resumed_frame != ASCOPE_NONE
                ? (uintptr_t)walker->table.frames.items[task->root].state->type
                : walks[i].signature;
    }
}

void profiled_read_frames(struct walker *walker, struct task_listing *listing,
                          const task_selection *tasks, bool is_kept)
{
    frame_list *frames = &walker->table.frames;
    size_t frame_count = frames->count, wait_count = walker->waits.count;
    size_t count = tasks ? tasks->count : listing->tasks.count, waiting = 0;
    struct profiled_task *batch[WALK_BATCH];
    AUTO_FREE struct task_walk *walks = malloc(WALK_BATCH * sizeof *walks);
    uint64_t steps_left = walker_prepare_descent(walker, is_kept ? count : 0);
    if (!walker_check(walker,
                      walks && vector_reserve(&walker->waits, wait_count + (is_kept ? count : 0))))
        return;
    for (size_t i = 0; i < count && !walker->program.arena.failed; i++) {
        struct profiled_task *task = tasks ? tasks->items[i] : &listing->tasks.items[i];
        // A finished task's frames may have been freed.
        if (task->state != ASCOPE_TASK_FINISHED)
            batch[waiting++] = task;
        if (waiting < WALK_BATCH && i + 1 < count)
            continue;
        read_batch(walker, batch, waiting, walks, &steps_left);
        if (!is_kept) {
            for (size_t j = 0; j < waiting; j++)
                batch[j]->root = ASCOPE_NONE;
            frames->count = frame_count;
            walker->waits.count = wait_count;
        }
        waiting = 0;
    }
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
