/// Making a walker, and freeing what it holds.
#include "base/error.h"
#include "snapshot/builder.h"

#define LIST_RUNTIME(name) &name##_runtime,
const struct runtime *const runtimes[] = {RUNTIMES(LIST_RUNTIME) NULL};

static void drop_stacks(struct walker *walker)
{
    VECTOR_EACH (stack, &walker->stacks)
        native_stack_deinit(stack);
    walker->stacks.count = 0;
}

struct ascope_error *walker_unwind_threads(struct walker *walker)
{
    struct ascope_target *target = walker->target;
    drop_stacks(walker);
    struct ascope_error *err = target->motion ? target->motion->sample_threads(target) : NULL;
    if (err)
        return err;
    VECTOR_EACH (thread, &target->threads) {
        if (!vector_push(&walker->stacks, {.thread = thread}))
            return error_no_memory();
        native_stack_unwind(vector_last(&walker->stacks), &walker->program);
    }
    return NULL;
}

static void release(struct walker *walker)
{
#define FREE_STATE(name) free(walker->name);
    RUNTIMES(FREE_STATE)
    free(walker);
}

struct walker *walker_create(void)
{
    struct walker *walker = aligned_alloc(_Alignof(struct walker), sizeof *walker);
    if (!walker)
        return NULL;
    *walker = (struct walker){0};
    bool is_whole = true;
#define ALLOCATE_STATE(name) is_whole &= !!(walker->name = calloc(1, name##_runtime.state_size));
    RUNTIMES(ALLOCATE_STATE)
    if (is_whole)
        return walker;
    release(walker);
    return NULL;
}

void walker_forget(struct walker *walker)
{
    drop_stacks(walker);
    free(walker->stacks.items);
    for (size_t i = 0; runtimes[i]; i++)
        runtimes[i]->deinit(walker);
    free(walker->waits.items);
    free(walker->context_values.items);
    free(walker->activations.items);
    word_map_deinit(&walker->activation_of);
    word_map_deinit(&walker->link_members);
    word_map_deinit(&walker->kept_guests);
    word_map_deinit(&walker->thrown_beside);
    frame_table_deinit(&walker->table);
#define ZEROED_STATE(name) .name = memset(walker->name, 0, name##_runtime.state_size),
    *walker = (struct walker){
        .program = walker->program, .catalog = walker->catalog, RUNTIMES(ZEROED_STATE)};
}

void walker_destroy(struct walker *walker)
{
    if (!walker)
        return;
    walker_forget(walker);
    catalog_deinit(&walker->catalog);
    program_deinit(&walker->program);
    release(walker);
}

void ascope_snapshot_destroy(struct ascope_snapshot *snapshot)
{
    struct stored_snapshot *stored = (struct stored_snapshot *)snapshot;
    if (!stored)
        return;
    walker_destroy(stored->walker);
    arena_deinit(&stored->arena);
    free(stored);
}
