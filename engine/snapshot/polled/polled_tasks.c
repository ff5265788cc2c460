/// Reading Rust's tasks. No counter tells whether one has run, so in a process that does not rest
/// each is read until two walks agree, both of which found it at rest in the bytes that they read.
#include "base/pages.h"
#include "debuginfo/symbols.h"
#include "snapshot/builder.h"
#include "snapshot/descent.h"
#include "snapshot/polled/polled.h"
#include "target/gather.h"

/// Whether a module may have no runtime that we know, and still block on a future.
static bool can_block_on(struct module *module)
{
    return module->has_rust && (module_has_symbol_with(module, "block_on") ||
                                module_has_symbol_with(module, "futures_executor"));
}

static bool polled_init(struct walker *walker)
{
    struct polled *polled = walker->polled;
    AUTO_VECTOR header_list headers = {0};
    size_t warning_count = walker->program.warnings.count;
    polled->schedulers.program = &walker->program;
    polled->is_present = task_headers_find(&walker->catalog, walker->options, &headers);
    VECTOR_EACH (module, &walker->program.modules)
        polled->is_present =
            polled->is_present ||
            (walker->program.warnings.count == warning_count && can_block_on(*module));
    if (!walker_check(walker, vector_reserve(&polled->tasks, headers.count)))
        return false;
    page_warmer_expect(&walker->program.warmer, &polled->tasks, headers.count);
    VECTOR_EACH (header, &headers)
        polled->tasks.items[polled->tasks.count++] =
            (struct polled_task){header->address, header->kind, header->kind->root,
                                 .root = ASCOPE_NONE, .thread = ASCOPE_NONE};
    polled->header_count = headers.count;
    return polled->is_present;
}

static void polled_deinit(struct walker *walker)
{
    struct polled *polled = walker->polled;
    free(polled->tasks.items);
    word_map_deinit(&polled->schedulers.owners);
    word_map_deinit(&polled->schedulers.listed);
}

struct header_reader {
    struct polled *polled;
    const uint32_t *indices;
};

static struct range locate_header(void *context, size_t index)
{
    const struct header_reader *reader = context;
    const struct polled_task *task = &reader->polled->tasks.items[reader->indices[index]];
    return (struct range){task->address, task->address + task->kind->read_size};
}

static void take_header(void *context, size_t index, const uint8_t *bytes)
{
    const struct header_reader *reader = context;
    struct polled_task *task = &reader->polled->tasks.items[reader->indices[index]];
    const struct task_kind *kind = task->kind;
    enum header_state state = bytes && load_word(bytes + kind->vtable_offset) == kind->vtable
                                  ? kind->runtime->read_state(kind, bytes)
                                  : HEADER_DEAD;
    uint64_t id = state && kind->id_offset ? load_word(bytes + kind->id_offset) : task->address;
    // With another id, it is a new task in the place of one that has ended.
    if (state && (task->id ? task->id != id
                           : !kind->runtime->is_genuine(kind, &reader->polled->schedulers,
                                                        task->address, bytes)))
        state = HEADER_DEAD;
    task->has_moved |= task->id && (state != task->state || state == HEADER_RUNNING);
    task->id = id;
    task->state = state;
}

/// `indices` are in order.
static void read_headers(struct walker *walker, const index_vector *indices)
{
    struct header_reader reader = {walker->polled, indices->items};
    size_t count = indices->count;
    while (count && indices->items[count - 1] >= walker->polled->header_count)
        count--;
    walker_check(walker, !target_gather(walker->target, &(struct gather){count, locate_header,
                                                                         take_header, &reader}));
}

static void drop_frames(struct walker *walker, struct polled_task *task)
{
    if (task->root != ASCOPE_NONE)
        walker->table.frames.items[task->root].is_gone = true;
    task->root = ASCOPE_NONE;
    task->waits = (struct ascope_span){0};
}

static bool has_future(const struct polled_task *task)
{
    return task->state != HEADER_DEAD && task->state != HEADER_FINISHED;
}

static bool is_at_rest(const struct polled_task *task)
{
    return has_future(task) && task->state != HEADER_RUNNING;
}

static void take_walk(struct walker *walker, struct polled_task *task, const struct task_walk *walk)
{
    // A walk that finds nothing has found the task running, unless it never leads anywhere.
    uint64_t signature = walk->has_bad_state || walk->has_ended_child ? 0 : walk->signature | 1;
    bool is_same = signature && signature == task->signature;
    task->has_moved |= task->signature && !is_same;
    task->is_steady = is_same && (walk->signature || !task->has_moved) &&
                      (!walk->has_missed || task->is_relisted);
    drop_frames(walker, task);
    task->signature = signature;
    task->root = walk->root;
    task->waits = walk->waits;
    task->has_missed = walk->has_missed;
    task->is_ambiguous = walk->is_ambiguous;
}

struct listed_tasks {
    struct walker *walker;
    uint32_t *indices;
};

static size_t prepare_walks(void *context, struct ascope_span span, struct task_walk *walks)
{
    const struct listed_tasks *listed = context;
    struct walker *walker = listed->walker;
    index_vector indices = {listed->indices + span.first, span.count};
    read_headers(walker, &indices);
    struct task_walk *walk = walks;
    VECTOR_EACH (index, &indices) {
        struct polled_task *task = &walker->polled->tasks.items[*index];
        if (is_at_rest(task)) {
            *walk++ = (struct task_walk){task->address, task->type};
        } else {
            drop_frames(walker, task);
            task->signature = task->has_missed = 0;
        }
    }
    return walk - walks;
}

static void take_walks(void *context, struct ascope_span span, const struct task_walk *walks)
{
    const struct listed_tasks *listed = context;
    for (uint32_t i = span.first; i < span.first + span.count; i++) {
        struct polled_task *task = &listed->walker->polled->tasks.items[listed->indices[i]];
        if (is_at_rest(task))
            take_walk(listed->walker, task, walks++);
    }
}

static void read_tasks(struct walker *walker, const index_vector *indices)
{
    walker_descend_all(walker,
                       &(struct walk_source){indices->count, prepare_walks, take_walks,
                                             &(struct listed_tasks){walker, indices->items}});
}

static void keep_unsteady(struct walker *walker, index_vector *indices)
{
    size_t kept = 0;
    VECTOR_EACH (index, indices) {
        const struct polled_task *task = &walker->polled->tasks.items[*index];
        if (has_future(task) && !task->is_steady)
            indices->items[kept++] = *index;
    }
    indices->count = kept;
}

static bool has_missed(const struct walker *walker, uint32_t task)
{
    return walker->polled->tasks.items[task].has_missed;
}

static void note_relisting(struct walker *walker, uint32_t task)
{
    walker->polled->tasks.items[task].is_relisted = true;
}

/// Whatever else a task does, its outermost frame stays in place, and has each state that it shows.
static void keep_root_only(struct walker *walker, struct polled_task *task)
{
    if (task->root == ASCOPE_NONE)
        return;
    struct found_frame root = walker->table.frames.items[task->root];
    drop_frames(walker, task);
    root.marks = ASCOPE_MARK_INCOMPLETE;
    if (!root.state->type->is_plain && !root.state->is_past_last &&
        root.state->kind != ASCOPE_SITE_DONE &&
        walker_check(walker, vector_push(&walker->table.frames, root)))
        task->root = walker->table.frames.count - 1;
}

static void add_bare_root(struct walker *walker, struct polled_task *task)
{
    bool is_finished = task->state == HEADER_FINISHED;
    task->root = walker_add_bare_frame(walker, task->address,
                                       rustc_outermost_type(&walker->catalog, task->type),
                                       is_finished                     ? ASCOPE_SITE_DONE
                                       : task->state == HEADER_RUNNING ? ASCOPE_SITE_RUNNING
                                                                       : ASCOPE_SITE_AWAIT,
                                       is_finished ? 0 : ASCOPE_MARK_INCOMPLETE);
}

/// A function that aligns its stack, as one with a timer in it does, cannot be unwound without rbp.
/// /proc does not give that, and the calls that it has made need not have saved it.
static void complete_stacks(struct walker *walker)
{
    const struct motion_operations *motion = walker->target->motion;
    VECTOR_EACH (stack, &walker->stacks)
        if (motion && stack->is_incomplete && stack->frames.count && !walker->activations.count &&
            !registers_have(&vector_last(&stack->frames)->registers, RBP) &&
            motion->complete_registers(walker->target, stack->thread))
            native_stack_unwind(stack, &walker->program);
}

static void polled_walk(struct walker *walker)
{
    static const struct task_reader reader = {read_tasks, keep_unsteady, has_missed,
                                              note_relisting};
    struct polled *polled = walker->polled;
    AUTO_VECTOR index_vector pending = {0};
    if (!polled->is_present)
        return;
    complete_stacks(walker);
    polled_find_blocked_futures(walker);
    if (!polled->tasks.count ||
        !walker_check(walker, vector_reserve(&pending, polled->tasks.count)))
        return;
    for (uint32_t i = 0; i < polled->tasks.count; i++)
        if (i < polled->header_count || polled->tasks.items[i].root == ASCOPE_NONE)
            pending.items[pending.count++] = i;
    read_tasks(walker, &pending);

    const struct motion_operations *motion = walker->target->motion;
    if (motion && (walker->has_relisted || !motion->has_rested(walker->target))) {
        keep_unsteady(walker, &pending);
        read_tasks(walker, &pending);
        walker_retry(walker, &reader, &pending);
        VECTOR_EACH (index, &pending)
            keep_root_only(walker, &polled->tasks.items[*index]);
    }
    polled_splice(walker);
    VECTOR_EACH (task, &polled->tasks)
        if (task->state != HEADER_DEAD && task->root == ASCOPE_NONE)
            add_bare_root(walker, task);
}

static void polled_drop_stale_locals(struct builder *builder)
{
    struct walker *walker = builder->walker;
    struct polled *polled = walker->polled;
    const struct motion_operations *motion = walker->target->motion;
    AUTO_VECTOR index_vector live = {0};
    if (!polled->details || !motion ||
        (!walker->has_relisted && motion->has_rested(walker->target)))
        return;
    for (uint32_t i = 0; i < polled->tasks.count; i++)
        if (polled->tasks.items[i].state != HEADER_DEAD)
            walker_check(walker, vector_push(&live, i));
    read_headers(walker, &live);
    VECTOR_EACH (task, &builder->tasks) {
        const struct polled_task *own = polled_task_of(polled, task);
        if (own && own->has_moved)
            builder_drop_locals(builder, task);
    }
}

const struct runtime polled_runtime = {
    .state_size = sizeof(struct polled),
    .init = polled_init,
    .walk = polled_walk,
    .build = polled_build,
    .drop_stale_locals = polled_drop_stale_locals,
    .deinit = polled_deinit,
};
