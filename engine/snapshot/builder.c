#include "snapshot/builder.h"

#include "base/error.h"
#include "base/pages.h"
#include "snapshot/recorded/history.h"

static inline uint32_t add_frame(struct builder *builder, uint64_t address, uint32_t site,
                                 uint32_t parent, uint16_t marks, struct frame_origin origin)
{
    const struct ascope_capture_options *options = builder->walker->options;
    struct ascope_frame *frame = vector_append(&builder->frames);
    if (!arena_check(builder->arena, frame))
        return parent;
    if (options->locals || options->keep_program || options->causes)
        arena_check(builder->arena, vector_push(&builder->origins, origin));
    frame->address = address;
    frame->site = site;
    frame->parent = parent;
    frame->marks = marks;
    return builder->frames.count - 1;
}

/// Adds the calls before `end` down to `first`, and returns the innermost frame.
static uint32_t add_calls(struct builder *builder, const struct native_stack *stack, uint32_t first,
                          uint32_t end, uint32_t parent)
{
    for (uint32_t call = end; call-- > first;) {
        if (native_call_is_head(stack, call))
            continue;
        const struct native_frame *native = &stack->frames.items[stack->calls.items[call].frame];
        const struct frame_type *type = stack->calls.items[call].coroutine;
        parent = add_frame(
            builder, native->registers.values[RIP], builder_call_site(builder, stack, call, type),
            parent, 0,
            (struct frame_origin){type, NULL, stack - builder->walker->stacks.items, call});
    }
    return parent;
}

static const struct activation *activation_of(const struct walker *walker,
                                              const struct found_frame *frame)
{
    uint64_t known =
        frame->is_running ? word_map_get(&walker->activation_of, walker_index(walker, frame)) : 0;
    return known ? &walker->activations.items[known - 1] : NULL;
}

static uint32_t add_own_calls(struct builder *builder, const struct activation *activation,
                              uint32_t frame)
{
    return add_calls(builder, &builder->walker->stacks.items[activation->stack],
                     activation->first_call, activation->call, frame);
}

/// Adds a coroutine's frame, with the native frames between it and its parent or above it.
static uint32_t add_found(struct builder *builder, struct ascope_task *task,
                          const struct found_frame *found, uint32_t parent)
{
    const struct walker *walker = builder->walker;
    // A frame that a live one awaits is alive, so only a root can be unverified.
    uint16_t marks = parent == ASCOPE_NONE ? found->marks : found->marks & ~ASCOPE_MARK_UNVERIFIED;
    marks |= found->link == LINK_OWNED ? ASCOPE_MARK_NOT_AWAITED : 0;
    const struct activation *activation = activation_of(walker, found);
    if (!activation) {
        uint32_t site = found->state->site;
        return add_frame(
            builder, found->address,
            site != ASCOPE_NONE ? site : builder_state_site(builder, found->state), parent, marks,
            (struct frame_origin){found->state->type, found->state->is_bare ? NULL : found->state,
                                  ASCOPE_NONE, ASCOPE_NONE});
    }

    const struct activation *outer =
        found->link == LINK_NATIVE ? activation_of(walker, walker_parent(walker, found)) : NULL;
    if (outer)
        parent = add_own_calls(builder, outer, parent);
    const struct native_stack *stack = &walker->stacks.items[activation->stack];
    const struct frame_type *resumed = stack->calls.items[activation->call].coroutine;
    // The stack may start further down than the last frame that is known.
    bool is_below = resumed && resumed != found->state->type;
    uint32_t site =
        is_below ? builder_state_site(builder, found->state)
                 : builder_call_site(builder, stack, activation->call,
                                     found->state->type->is_plain ? NULL : found->state->type);
    uint32_t index = add_frame(builder, found->address, site, parent, marks,
                               (struct frame_origin){found->state->type, NULL,
                                                     is_below ? ASCOPE_NONE : activation->stack,
                                                     is_below ? ASCOPE_NONE : activation->call});
    if (is_below)
        index = add_calls(builder, stack, activation->call, activation->call + 1, index);
    task->state = ASCOPE_TASK_RUNNING;
    task->thread = activation->stack;
    builder->frames.items[task->frames.first].marks &= ~ASCOPE_MARK_UNVERIFIED;
    uint32_t top =
        activation->inner == ASCOPE_NONE ? add_own_calls(builder, activation, index) : ASCOPE_NONE;
    if (top != ASCOPE_NONE && !activation->first_call) {
        builder->threads.items[activation->stack].task = task - builder->tasks.items;
        builder->threads.items[activation->stack].top = top;
    }
    return index;
}

struct family {
    uint32_t first_child;  ///< plus one; once the frame has been added, its index in the snapshot
    uint32_t next_sibling; ///< plus one
};

struct ascope_task *builder_add_task(struct builder *builder, uint32_t root)
{
    struct family *families = builder->families;
    struct found_frame *frames = builder->walker->table.frames.items;
    bool is_finished = frames[root].state->kind == ASCOPE_SITE_DONE;
    struct ascope_task *task = vector_append(&builder->tasks);
    if (!arena_check(builder->arena, task))
        return NULL;
    task->id = frames[root].address;
    task->frames.first = builder->frames.count;
    task->state = is_finished ? ASCOPE_TASK_FINISHED : ASCOPE_TASK_SUSPENDED;
    task->thread = ASCOPE_NONE;
    for (uint32_t at = root; !builder->arena->failed;) {
        // What a running frame of a keyed type seems to await is stale.
        bool is_stale = frames[at].is_running && frames[at].state->type->is_keyed;
        uint32_t next = is_stale ? 0 : families[at].first_child;
        uint32_t parent = at == root ? ASCOPE_NONE : families[frames[at].parent].first_child;
        families[at].first_child = add_found(builder, task, &frames[at], parent);
        for (; !next && at != root; at = frames[at].parent)
            next = families[at].next_sibling;
        if (!next)
            break;
        at = next - 1;
    }
    task->frames.count = builder->frames.count - task->frames.first;
    frames[root].is_gone = true; // so that no other runtime lists it
    return task;
}

uint32_t builder_frame_of(const struct builder *builder, const struct found_frame *found)
{
    uint32_t index = builder->families[walker_index(builder->walker, found)].first_child;
    return index < builder->frames.count && builder->frames.items[index].address == found->address
               ? index
               : ASCOPE_NONE;
}

static void join_family(struct family *families, uint32_t child, uint32_t parent)
{
    families[child].next_sibling = families[parent].first_child;
    families[parent].first_child = child + 1;
}

/// Returns the number of roots.
static size_t join_families(const frame_list *found, struct family *families, bool is_second_try)
{
    size_t root_count = 0;
    bool has_owned = false;
    for (uint32_t i = found->count; i--;) {
        const struct found_frame *frame = &found->items[i];
        root_count += !frame->link && !frame->is_gone;
        has_owned |= frame->link == LINK_OWNED;
        if (frame->link && !frame->is_gone && frame->link != LINK_OWNED)
            join_family(families, i, frame->parent);
    }
    if (!has_owned || is_second_try)
        return root_count;
    // The children that are not awaited come last, so they are joined first.
    memset(families, 0, found->count * sizeof *families);
    for (uint32_t i = found->count; i--;)
        if (found->items[i].link == LINK_OWNED)
            join_family(families, i, found->items[i].parent);
    return join_families(found, families, true);
}

static void add_tasks(struct builder *builder)
{
    const frame_list *found = &builder->walker->table.frames;
    struct family *families = builder->families = allocate_array(found->count, sizeof *families);
    enum { ROOM_FOR_CALLS = 1024 };
    if (!arena_check(builder->arena,
                     families && vector_reserve(&builder->frames, found->count + ROOM_FOR_CALLS)))
        return;
    struct page_warmer *warmer = &builder->walker->program.warmer;
    page_warmer_expect(warmer, &builder->frames, found->count);
    size_t root_count = join_families(found, families, false);
    if (!arena_check(builder->arena, vector_reserve(&builder->tasks, root_count)))
        return;
    page_warmer_expect(warmer, &builder->tasks, root_count);
    for (size_t i = 0; runtimes[i]; i++)
        runtimes[i]->build(builder);
    for (uint32_t i = 0; i < found->count && builder->tasks.count < root_count; i++)
        if (!found->items[i].link && !found->items[i].is_gone)
            builder_add_task(builder, i);
}

static void add_native_stack(struct builder *builder, struct native_stack *stack,
                             struct ascope_thread *thread)
{
    native_stack_list_calls(stack, &builder->walker->program);
    thread->frames.first = builder->frames.count;
    uint32_t top = add_calls(builder, stack, 0, stack->calls.count, ASCOPE_NONE);
    thread->frames.count = builder->frames.count - thread->frames.first;
    if (thread->top == ASCOPE_NONE)
        thread->top = top;
    if (thread->frames.count && stack->is_incomplete)
        builder->frames.items[thread->frames.first].marks = ASCOPE_MARK_INCOMPLETE;
}

static void fill(struct builder *builder, struct ascope_snapshot *snapshot)
{
    struct walker *walker = builder->walker;
    const struct ascope_target *target = walker->target;
    struct arena *arena = builder->arena;
    VECTOR_EACH (stack, &walker->stacks)
        if (!arena_check(arena, vector_push(&builder->threads, {.id = stack->thread->id,
                                                                .task = ASCOPE_NONE,
                                                                .top = ASCOPE_NONE,
                                                                .wanted = ASCOPE_NONE,
                                                                .joined = ASCOPE_NONE})))
            return;
    add_tasks(builder);
    for (size_t i = 0; i < walker->stacks.count; i++)
        if (walker->options->threads || walker->options->causes ||
            (target->crash.signal && i == target->crash.thread))
            add_native_stack(builder, &walker->stacks.items[i], &builder->threads.items[i]);
    builder_show_exceptions(builder);
    if (walker->options->causes && !arena->failed)
        builder_add_causes(builder);
    if ((walker->options->history || walker->options->causes) && !arena->failed)
        builder_add_histories(builder);
    builder_finish_resources(builder);
    if (walker->options->locals && !arena->failed) {
        builder_add_locals(builder);
        for (size_t i = 0; runtimes[i]; i++)
            runtimes[i]->drop_stale_locals(builder);
    }

    size_t warning_count = walker->program.warnings.count;
    struct ascope_error *warnings =
        arena_copy(arena, walker->program.warnings.items, warning_count * sizeof *warnings);
    for (size_t i = 0; warnings && i < warning_count; i++) {
        warnings[i].cause = arena_string(arena, warnings[i].cause);
        warnings[i].remedy = arena_string(arena, warnings[i].remedy);
    }
    const typeof(walker->context_values) *context = &walker->context_values;
    *snapshot = (struct ascope_snapshot){
        .program = arena_string(arena, basename(walker->program.main->path)),
        .pid = target->pid,
        .is_live = target->is_live,
        .pause_ns = target->pause_ns,
        .is_time_estimated = builder->is_time_estimated,
        .clock_ms = builder->clock_ms,
        .is_one_instant = !target->motion || (walker->options->causes && !walker->has_relisted &&
                                              target->motion->has_rested(walker->target)),
        .crash = target->crash,
        .context_values =
            arena_copy(arena, context->items, context->count * sizeof *context->items),
        .context_value_count = context->count,
        .warnings = warnings,
        .warning_count = warning_count,
    };
}

void builder_hand_over(struct builder *builder, struct stored_snapshot *stored)
{
    struct ascope_snapshot *snapshot = &stored->snapshot;
    snapshot->sites = builder->sites.items;
    snapshot->site_count = builder->sites.count;
    snapshot->frames = builder->frames.items;
    snapshot->frame_count = builder->frames.count;
    snapshot->locals = builder->locals.items;
    snapshot->local_count = builder->locals.count;
    snapshot->tasks = builder->tasks.items;
    snapshot->task_count = builder->tasks.count;
    snapshot->threads = builder->threads.items;
    snapshot->thread_count = builder->threads.count;
    snapshot->waits = builder->waits.items;
    snapshot->wait_count = builder->waits.count;
    snapshot->resources = builder->resources.items;
    snapshot->resource_count = builder->resources.count;
    snapshot->holds = builder->holds.items;
    snapshot->hold_count = builder->holds.count;
    snapshot->queues = builder->queues.items;
    snapshot->queue_count = builder->queues.count;
    snapshot->symptoms = builder->symptoms.items;
    snapshot->symptom_count = builder->symptoms.count;
    free(builder->families);
    word_map_deinit(&builder->site_by_hash);
    word_map_deinit(&builder->site_by_call);
    word_map_deinit(&builder->resource_at);
    free(builder->waiting_frames.items);
    stored->origins = builder->origins.items;
    void *arrays[] = {builder->sites.items,  builder->frames.items,    builder->locals.items,
                      builder->tasks.items,  builder->threads.items,   builder->origins.items,
                      builder->waits.items,  builder->resources.items, builder->holds.items,
                      builder->queues.items, builder->symptoms.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        arena_keep(&stored->arena, arrays[i]);
}

struct ascope_error *snapshot_build(struct walker *walker, struct stored_snapshot *stored)
{
    struct builder builder = {.walker = walker, .arena = &stored->arena};
    fill(&builder, &stored->snapshot);
    page_warmer_stop(&walker->program.warmer);
    builder_hand_over(&builder, stored);
    return stored->arena.failed || walker->program.arena.failed ? error_no_memory() : NULL;
}
