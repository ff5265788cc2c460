/// Who holds what in a Rust program, from the guards in its frames, and which tasks have no waker.
#include "analysis/frame_trees.h"
#include "base/text.h"
#include "dialects/rustc/guards.h"
#include "snapshot/causes.h"
#include "snapshot/polled/polled.h"

/// A hold on something that is waited for, until all of that resource's are known.
struct claim {
    uint64_t resource; ///< an index
    struct ascope_hold hold;
    enum guard_role role;
    uint64_t ends; ///< how many such there are in all, for a channel's
    const struct ascope_task *task;
};

struct claimer {
    struct builder *builder;
    struct program *program;
    struct value_reader *values;
    struct word_map guards; ///< from a state to its guard_list
    VECTOR(struct claim) claims;
    struct claim at; ///< what the guards at hand have in common
    bool wants_replies;
};

static const guard_list *guards_of(struct claimer *claimer, const struct frame_state *state)
{
    struct arena *arena = &claimer->program->arena;
    guard_list *guards = word_map_get_pointer(&claimer->guards, (uintptr_t)state);
    if (guards || !(guards = arena_allocate(arena, sizeof *guards)))
        return guards;
    rustc_list_guards(state, guards);
    arena_adopt(arena, guards);
    arena_check(arena, word_map_set(&claimer->guards, (uintptr_t)state, (uintptr_t)guards));
    return guards;
}

static void add_claim(struct claimer *claimer, const struct guard *guard, uint64_t holder)
{
    struct builder *builder = claimer->builder;
    uint64_t known =
        word_map_get(&builder->resource_at, guard_resource(guard, claimer->program, holder));
    if (!known)
        return;
    struct claim claim = claimer->at;
    claim.resource = known - 1;
    claim.role = guard->role;
    claim.ends =
        guard->role == GUARD_COUNTED ? route_read(&guard->count, claimer->program, holder) - 1 : 1;
    claim.hold.is_unclaimed = guard->role == GUARD_GRANTED;
    claim.hold.kind =
        claim.hold.is_unclaimed ? builder->resources.items[known - 1].kind : guard->kind;
    // Permits in a channel are room, which its receiver gives back.
    if (!claim.hold.is_unclaimed || claim.hold.kind < ASCOPE_WAIT_SEND)
        arena_check(builder->arena, vector_push(&claimer->claims, claim));
}

static void claim_message(void *claimer, const guard_list *guards, uint64_t message)
{
    VECTOR_EACH (guard, guards)
        if (guard->role == GUARD_REPLY)
            add_claim(claimer, guard, message);
}

/// Where the future that a frame is part of was put aside. The stack cannot show that: it has the
/// keeper at its present await. No line if the frame is awaited.
static struct ascope_site keeper_site(const struct builder *builder, uint32_t index)
{
    const struct ascope_frame *frame = &builder->frames.items[index];
    while (frame->parent != ASCOPE_NONE && !(frame->marks & ASCOPE_MARK_NOT_AWAITED))
        frame = &builder->frames.items[frame->parent];
    const struct frame_state *state =
        frame->parent == ASCOPE_NONE ? NULL : builder->origins.items[frame->parent].state;
    if (!state || state->type->is_plain)
        return (struct ascope_site){0};
    struct position declared = rustc_keeper_declaration(
        state, builder->frames.items[frame->parent].address, frame->address);
    return (struct ascope_site){state->type->function, declared.file, .line = declared.line,
                                .state = ASCOPE_NONE, .kind = ASCOPE_SITE_PLACE};
}

static void claim_frame(struct claimer *claimer, const struct ascope_task *task, uint32_t index)
{
    struct builder *builder = claimer->builder;
    const struct frame_state *state = builder->origins.items[index].state;
    const guard_list *guards = state ? guards_of(claimer, state) : NULL;
    uint64_t address = builder->frames.items[index].address;
    for (size_t i = 0; guards && i < guards->count; i++) {
        const struct guard *guard = &guards->items[i];
        const char *doubt = value_doubt(claimer->values, address, &guard->place);
        if (text_equals(doubt, "<moved>"))
            continue;
        struct ascope_site site = {state->type->function, guard->declared.file,
                                   .line = guard->declared.line, .state = ASCOPE_NONE,
                                   .kind = ASCOPE_SITE_PLACE};
        if (guard->role == GUARD_GRANTED)
            site = keeper_site(builder, index);
        claimer->at =
            (struct claim){.hold = {task->id, .amount = 1,
                                    .site = site.line ? builder_site(builder, site) : ASCOPE_NONE,
                                    .frame = index, .is_inferred = true, .is_doubtful = doubt},
                           .task = task};
        add_claim(claimer, guard, address);
        if (guard->role == GUARD_RECEIVER && claimer->wants_replies)
            rustc_visit_messages(guard, address, claim_message, claimer);
    }
}

/// `is_deliberate` says whether to take a branch that awaits pending(). ASCOPE_NONE if there is
/// none.
static uint32_t find_leaf(const struct builder *builder, const struct ascope_task *task,
                          bool is_deliberate)
{
    for (uint32_t i = task->frames.first; i < task->frames.first + task->frames.count; i++) {
        const struct ascope_frame *frame = &builder->frames.items[i];
        const struct ascope_site *site = &builder->sites.items[frame->site];
        if (frame->marks)
            break;
        if (frame_ends_branch(builder->frames.items, task->frames, i) &&
            (is_deliberate ||
             !text_ends_with(site->awaits ? site->awaits : site->function, "::Pending")))
            return i;
    }
    return ASCOPE_NONE;
}

static bool has_no_waker(const struct builder *builder, const struct ascope_task *task)
{
    const struct polled_task *own = polled_task_of(builder->walker->polled, task);
    return own && own->state == HEADER_FORSAKEN && !own->has_moved;
}

static void add_symptom(struct builder *builder, uint32_t leaf, const char *summary)
{
    if (leaf != ASCOPE_NONE)
        arena_check(builder->arena,
                    vector_push(&builder->symptoms,
                                {ASCOPE_FINDING_LOST_WAKEUP, true, leaf, ASCOPE_NONE, summary,
                                 "its last poll was pending, and its count of references shows "
                                 "that no waker for it exists"}));
}

/// Adds the holds of one kind on one resource, as far as they add up.
static void settle_claims(struct builder *builder, struct claim *first, size_t count)
{
    struct ascope_resource *resource = &builder->resources.items[first->resource];
    size_t sure = 0;
    for (size_t i = 0; i < count; i++)
        sure += !first[i].hold.is_doubtful;
    bool is_end = first->role > GUARD_GRANTED;
    bool is_exclusive =
        first->hold.kind == ASCOPE_WAIT_MUTEX || first->hold.kind == ASCOPE_WAIT_WRITE_LOCK;
    // A sender that is in no frame may be anyone's.
    if (is_end && sure != first->ends)
        return;
    resource->has_all_holders |= is_end && first->hold.kind != resource->kind;
    for (struct claim *claim = first; claim < first + count; claim++) {
        if (claim->hold.is_doubtful && sure && (is_end || is_exclusive))
            continue;
        claim->hold.is_doubtful |= is_exclusive && sure > 1;
        builder_add_hold(builder, claim->hold, resource->address);
        // A task may rest for ever on purpose, but not while it owes a reply.
        if (claim->role == GUARD_REPLY && has_no_waker(builder, claim->task) &&
            find_leaf(builder, claim->task, false) == ASCOPE_NONE)
            add_symptom(builder, find_leaf(builder, claim->task, true),
                        "a task that has the sending end for a reply has stopped for ever");
    }
}

static int compare_claims(const void *left, const void *right)
{
    const struct claim *a = left, *b = right;
    return a->resource != b->resource ? keyed_compare(a, b) : (int)a->hold.kind - (int)b->hold.kind;
}

static void add_holds(struct builder *builder)
{
    struct program *program = &builder->walker->program;
    AUTO_FREE struct value_reader *values = value_reader_create(program);
    struct claimer claimer = {builder, program, values};
    if (!arena_check(builder->arena, values))
        return;
    VECTOR_EACH (resource, &builder->resources)
        claimer.wants_replies |= resource->kind == ASCOPE_WAIT_RECEIVE;
    VECTOR_EACH (task, &builder->tasks)
        for (uint32_t i = 0;
             polled_task_of(builder->walker->polled, task) && i < task->frames.count; i++)
            claim_frame(&claimer, task, task->frames.first + i);
    vector_sort(&claimer.claims, compare_claims);
    for (size_t first = 0, end = 0; first < claimer.claims.count; first = end) {
        while (end < claimer.claims.count &&
               !compare_claims(&claimer.claims.items[first], &claimer.claims.items[end]))
            end++;
        settle_claims(builder, &claimer.claims.items[first], end - first);
    }
    free(claimer.claims.items);
    word_map_deinit(&claimer.guards);
}

void causes_of_polled_tasks(struct builder *builder)
{
    const struct polled *polled = builder->walker->polled;
    if (!polled->details)
        return;
    if (builder->resources.count)
        add_holds(builder);
    VECTOR_EACH (task, &builder->tasks) {
        const struct polled_task *own = polled_task_of(polled, task);
        if (has_no_waker(builder, task))
            add_symptom(builder, find_leaf(builder, task, false), "a task waits with no waker");
        struct ascope_thread *thread =
            own && own->thread != ASCOPE_NONE ? &builder->threads.items[own->thread] : NULL;
        if (thread && thread->is_blocked && thread->task == ASCOPE_NONE &&
            thread->joined == ASCOPE_NONE)
            thread->joined = task - builder->tasks.items;
    }
}
