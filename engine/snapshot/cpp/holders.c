#include "snapshot/cpp/holders.h"

enum {
    /// Frames of one state that are tried before it is taken to have no guard in scope.
    SAMPLE = 128,
    /// Instructions for the frames beyond the samples. A large program gets fewer, and stays quick.
    MOST_STEPS = 4 << 20,
    LARGE_PROGRAM = 200000,
    STEPS_IN_LARGE_PROGRAM = 1 << 17,
};

static uint32_t declaration_site(struct rehearsal *rehearsal, const struct holder *holder,
                                 uint64_t object)
{
    const struct frame_state *state = holder->frame->state;
    struct position position =
        holder->guard ? guard_declaration(&rehearsal->guards, state, holder->frame->address,
                                          holder->guard, object, holder->earlier)
                      : (struct position){0};
    return position.line ? builder_site(rehearsal->builder,
                                        (struct ascope_site){.function = state->type->function,
                                                             .file = position.file,
                                                             .line = position.line,
                                                             .state = ASCOPE_NONE,
                                                             .kind = ASCOPE_SITE_PLACE,
                                                             .library = state->type->is_library})
                         : ASCOPE_NONE;
}

static struct ascope_hold describe_hold(struct rehearsal *rehearsal, const struct holder *holder,
                                        struct ascope_hold hold, uint64_t object)
{
    struct builder *builder = rehearsal->builder;
    hold.frame = builder_frame_of(builder, holder->frame);
    hold.task = builder_task_of(builder, hold.frame)->id;
    hold.amount = 1;
    hold.is_inferred = true;
    uint64_t key = holder->key ^ (uintptr_t)holder->frame->state << 16;
    uint64_t known = word_map_get(&rehearsal->sites, key);
    hold.site = known ? known - 1 : declaration_site(rehearsal, holder, object);
    arena_check(builder->arena, word_map_set(&rehearsal->sites, key, hold.site + 1UL));
    return hold;
}

void holder_add_hold(struct rehearsal *rehearsal, const struct holder *holder,
                     struct ascope_hold hold, uint64_t object)
{
    builder_add_hold(rehearsal->builder, describe_hold(rehearsal, holder, hold, object), object);
}

/// The mutex names the thread that locked it, which has since gone on to other work.
static void claim_thread_lock(struct rehearsal *rehearsal, const struct thread_lock *lock)
{
    struct builder *builder = rehearsal->builder;
    uint64_t known = word_map_get(&builder->resource_at, lock->address);
    struct holder holder = {.frame = rehearsal->frame};
    if (!known || lock->balance >= 0 || !lock->release)
        return;
    holder.guard = lock->release->guard;
    holder.key = lock->release->key;
    holder.earlier = lock->release->earlier;
    struct ascope_hold hold = describe_hold(
        rehearsal, &holder, (struct ascope_hold){.kind = ASCOPE_WAIT_MUTEX, .resource = known - 1},
        lock->address);
    VECTOR_EACH (other, &builder->holds) {
        // A frame that has been elided is destroyed with its host, too.
        if (other->resource == hold.resource && other->task == hold.task)
            return;
        if (other->resource == hold.resource && other->task)
            other->is_doubtful = hold.is_doubtful = true;
    }
    builder_add_hold(builder, hold, lock->address);
}

/// Returns whether the frame has a guard in scope.
static bool try_frame(struct rehearsal *rehearsal, const struct found_frame *frame,
                      holder_list *holders)
{
    rehearsal_run(rehearsal, frame, 0);
    for (size_t i = 0; i < rehearsal->thread_lock_count; i++)
        claim_thread_lock(rehearsal, &rehearsal->thread_locks[i]);
    for (size_t i = 0; i < rehearsal->release_count; i++) {
        const struct release *release = &rehearsal->releases[i];
        const struct counter *counter = release_counter(release);
        struct holder holder = {0,
                                frame,
                                release->woken,
                                release->guard,
                                release->key,
                                release->earlier,
                                counter ? *counter : (struct counter){0}};
        holder.group = holder.woken ? holder.woken->address : holder.counter.address;
        if (holder.group)
            arena_check(rehearsal->builder->arena, vector_push(holders, holder));
    }
    return rehearsal->release_count;
}

bool holders_find(struct rehearsal *rehearsal, holder_list *holders)
{
    enum { HAS_GUARD = 1 << 30 };
    struct builder *builder = rehearsal->builder;
    const frame_list *frames = &builder->walker->table.frames;
    CLEANUP(word_map_deinit) struct word_map tries = {0};
    uint64_t steps_left = frames->count > LARGE_PROGRAM ? STEPS_IN_LARGE_PROGRAM : MOST_STEPS;
    bool is_whole = true;
    VECTOR_EACH (frame, frames) {
        uint64_t tried = word_map_get(&tries, (uintptr_t)frame->state), before = rehearsal->steps;
        bool is_sampled = (tried & ~HAS_GUARD) >= SAMPLE;
        is_whole &= !is_sampled || !(tried & HAS_GUARD) || steps_left;
        if ((is_sampled && (!(tried & HAS_GUARD) || !steps_left)) ||
            !frame_is_at_rest(builder, frame))
            continue;
        tried |= try_frame(rehearsal, frame, holders) ? HAS_GUARD : 0;
        steps_left -= is_sampled ? MIN(steps_left, rehearsal->steps - before) : 0;
        arena_check(builder->arena, word_map_set(&tries, (uintptr_t)frame->state, tried + 1));
    }
    arena_check(builder->arena, vector_sort_by_key(holders));
    return is_whole;
}
