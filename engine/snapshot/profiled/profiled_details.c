/// What a profile says of tasks, queues and resources, in the snapshot's terms.
#include "base/pages.h"
#include "snapshot/builder.h"
#include "snapshot/profiled/profiled.h"

/// An id of 0 means none in a snapshot, so that task goes by its address.
static uint64_t id_of(const struct profiled_task *task)
{
    return task->id & ~BY_ID ?: task->address;
}

/// 0 if no task has the address.
static uint64_t resolve(const struct profiled *profiled, uint64_t reference)
{
    if (reference & BY_ID)
        return reference & ~BY_ID ?: profiled->first_task;
    const struct profiled_task *task = vector_floor(&profiled->listing.tasks, reference);
    return task && task->address == reference ? id_of(task) : 0;
}

static void describe_wait(struct builder *builder, struct ascope_wait *wait, uint64_t value)
{
    struct profiled *profiled = builder->walker->profiled;
    struct profiled_program *program = builder->walker->catalog.profiled;
    if (wait->kind == ASCOPE_WAIT_TIMER) {
        wait->time_left_ms = claim_time_left_ms(&program->evaluator, &program->timers, value);
    } else if (wait->kind == ASCOPE_WAIT_TASK) {
        wait->task = resolve(profiled, value);
        wait->is_address = wait->task == (value == BY_ID ? profiled->first_task : value);
    } else if (wait->kind == ASCOPE_WAIT_REASON &&
               !(wait->reason = word_map_get_pointer(&profiled->reasons, value)) &&
               (wait->reason = arena_string(builder->arena, (const char *)(uintptr_t)value))) {
        arena_check(builder->arena,
                    word_map_set(&profiled->reasons, value, (uintptr_t)wait->reason));
    }
}

static void add_hold(struct builder *builder, const struct claim *claim)
{
    struct profiled *profiled = builder->walker->profiled;
    // Each of a lock's waiters names its holder.
    uint64_t holder = resolve(profiled, claim->holder),
             key = mix_hash(mix_hash(0, claim->value), holder);
    if (holder && !word_map_get(&profiled->holds, key) &&
        arena_check(builder->arena, word_map_set(&profiled->holds, key, true)))
        builder_add_hold(builder,
                         (struct ascope_hold){holder, .kind = claim->kind, .amount = 1,
                                              .site = ASCOPE_NONE, .frame = ASCOPE_NONE},
                         claim->value);
}

static void add_wait(struct builder *builder, enum ascope_wait_kind kind, uint64_t value)
{
    struct ascope_wait wait = {kind, .frame = ASCOPE_NONE};
    if (wait_is_on_descriptor(kind))
        wait.descriptor = (int)value;
    else
        describe_wait(builder, &wait, value);
    builder_add_wait(builder, wait, value);
}

/// The wait of a task that is one chain, of which only the innermost frame waits; or NULL. That is
/// the task's own, and most tasks need no more work than this.
static const struct found_wait *only_wait(const struct builder *builder,
                                          const struct profiled_task *own,
                                          const struct ascope_task *task)
{
    if (own->waits.count != 1 || task->state != ASCOPE_TASK_WAITING)
        return NULL;
    const struct walker *walker = builder->walker;
    const struct found_wait *wait = &walker->waits.items[own->waits.first];
    uint32_t depth = 1;
    for (const struct found_frame *frame = &walker->table.frames.items[wait->frame];
         frame->link == LINK_CERTAIN; frame = walker_parent(walker, frame))
        depth++;
    return depth == task->frames.count ? wait : NULL;
}

static void add_claims(struct builder *builder, const struct profiled_task *own,
                       struct ascope_task *task, struct ascope_task_details *details)
{
    bool may_wait = task->state == ASCOPE_TASK_SUSPENDED || task->state == ASCOPE_TASK_WAITING;
    details->waits.first = builder->waits.count;
    for (uint32_t i = 0; i < own->claims.count; i++) {
        const struct claim *claim =
            &builder->walker->profiled->listing.claims.items[own->claims.first + i];
        if (claim->holder) {
            add_hold(builder, claim);
        } else if (may_wait) {
            add_wait(builder, claim->kind, claim->value);
            details->waits_for_all =
                claim->needs_all && (details->waits_for_all || !details->waits.count);
            details->waits.count++;
        }
    }
    if (may_wait && (details->waits.count || own->waits.count))
        task->state = ASCOPE_TASK_WAITING;
    // What the scheduler has noted is all that it will wake the task for.
    if (details->waits.count)
        return;
    const struct found_wait *only = only_wait(builder, own, task);
    if (only) {
        add_wait(builder, only->kind, only->value);
        details->waits.count = 1;
    } else {
        builder_add_branch_waits(builder, task, details, own->waits, describe_wait);
    }
}

static uint32_t queue_of(struct builder *builder, const struct profiled_task *task)
{
    struct word_map *queues = &builder->walker->profiled->queues;
    const struct profiled_root *root = &builder->walker->catalog.profiled->roots[task->queue];
    uint64_t key = (uint64_t)task->queue << 32 | (root->is_thread_local ? task->thread : 0);
    uint64_t known = word_map_get(queues, key);
    if (!known &&
        arena_check(builder->arena,
                    vector_push(&builder->queues, {arena_string(builder->arena, root->queue)}) &&
                        word_map_set(queues, key, builder->queues.count)))
        known = builder->queues.count;
    if (known)
        builder->queues.items[known - 1].length++;
    return known - 1;
}

static void add_task(struct builder *builder, size_t index)
{
    struct profiled *profiled = builder->walker->profiled;
    const struct profiled_task *own = &profiled->listing.tasks.items[index];
    struct ascope_task *task = builder_add_task(builder, own->root);
    if (!task || builder->arena->failed)
        return;
    struct ascope_task_details *details = &profiled->details[index];
    task->id = id_of(own);
    task->details = details;
    task->state = task->state == ASCOPE_TASK_SUSPENDED ? own->state : task->state;
    details->record = own->address;
    details->name = own->name ? arena_string(builder->arena, own->name) : NULL;
    details->age_ms = -1;
    details->spawner = own->spawner ? resolve(profiled, own->spawner) : 0;
    details->spawn_site = details->queue = ASCOPE_NONE;
    if (own->queue != ASCOPE_NONE && task->state == ASCOPE_TASK_READY) {
        details->queue = queue_of(builder, own);
        details->queue_position = own->queue_position;
    }
    builder->walker->catalog.profiled->evaluator.thread = own->thread;
    add_claims(builder, own, task, details);
}

struct ranked_task {
    uint64_t id;
    uint64_t index;
};

/// The executors of several threads may each number their tasks from 1. Then an id tells no task,
/// unless it is taken with its thread.
static void set_ids_apart(struct walker *walker)
{
    struct task_listing *listing = &walker->profiled->listing;
    VECTOR_EACH (task, &listing->tasks) {
        uint64_t shift = task->thread == ASCOPE_NONE ? 0 : task->thread * UINT64_C(1000000000000);
        task->id += task->id ? shift : 0;
        task->spawner += task->spawner & BY_ID ? shift : 0;
        for (uint32_t i = 0; i < task->claims.count; i++) {
            struct claim *claim = &listing->claims.items[task->claims.first + i];
            claim->holder += claim->holder & BY_ID ? shift : 0;
            claim->value += claim->kind == ASCOPE_WAIT_TASK && claim->value & BY_ID ? shift : 0;
        }
        for (uint32_t i = 0; i < task->waits.count; i++) {
            struct found_wait *wait = &walker->waits.items[task->waits.first + i];
            wait->value += wait->kind == ASCOPE_WAIT_TASK && wait->value & BY_ID ? shift : 0;
        }
    }
}

/// Returns whether tasks of different threads have one id.
static bool rank_tasks(struct builder *builder, struct ranked_task *ranked)
{
    struct profiled *profiled = builder->walker->profiled;
    const struct profiled_task *tasks = profiled->listing.tasks.items;
    size_t count = profiled->listing.tasks.count;
    for (size_t i = 0; i < count; i++) {
        ranked[i] = (struct ranked_task){id_of(&tasks[i]), i};
        profiled->first_task = tasks[i].id == BY_ID ? tasks[i].address : profiled->first_task;
    }
    arena_check(builder->arena, keyed_sort(ranked, count, sizeof *ranked));
    for (size_t i = 1; i < count; i++)
        if (ranked[i].id == ranked[i - 1].id &&
            tasks[ranked[i].index].thread != tasks[ranked[i - 1].index].thread)
            return true;
    return false;
}

static bool is_in_order(const struct task_listing *listing)
{
    uint64_t last = 0;
    VECTOR_EACH (task, &listing->tasks) {
        if (task->id == BY_ID || id_of(task) <= last)
            return false;
        last = id_of(task);
    }
    return true;
}

void profiled_build(struct builder *builder)
{
    struct profiled *profiled = builder->walker->profiled;
    size_t count = profiled->listing.tasks.count;
    if (!count)
        return;
    AUTO_FREE struct ranked_task *ranked = allocate_array(count, sizeof *ranked);
    profiled->details = allocate_array(count, sizeof *profiled->details);
    size_t wait_count =
        builder->waits.count + builder->walker->waits.count + profiled->listing.claims.count;
    if (!arena_keep(builder->arena, profiled->details) ||
        !arena_check(builder->arena,
                     profiled->details && ranked && vector_reserve(&builder->waits, wait_count)))
        return;
    struct page_warmer *warmer = &builder->walker->program.warmer;
    page_warmer_add(warmer, profiled->details, count, sizeof *profiled->details);
    page_warmer_expect(warmer, &builder->waits, wait_count - builder->waits.count);
    bool is_ranked = !is_in_order(&profiled->listing);
    if (is_ranked && rank_tasks(builder, ranked)) {
        set_ids_apart(builder->walker);
        rank_tasks(builder, ranked);
    }
    for (size_t i = 0; i < count; i++)
        add_task(builder, is_ranked ? ranked[i].index : i);
}
