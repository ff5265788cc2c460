/// The C++ locks of which a profile names the member that has their owner.
#include "base/error.h"
#include "debuginfo/symbols.h"
#include "dialects/cpp/guards.h"
#include "profiles/profiles.h"
#include "snapshot/causes.h"
#include "snapshot/cpp/listed_frames.h"

struct owned_type {
    const struct type *type; ///< NULL if the await is of no such lock
    uint64_t owner_offset;
};

static struct owned_type find_owned_type(struct walker *walker, const struct await_shape *await)
{
    for (size_t i = 0;
         await && await->awaiter && !await->may_give_up && i <= await->awaiter->pointee_count;
         i++) {
        const struct type *type = i ? await->awaiter->pointees[i - 1] : await->awaiter->type;
        const char *name = type_qualified_name(type);
        const struct lock_rule *rule = profiles_find_lock(walker->options->profiles, name);
        struct member owner;
        if (!rule || !rule->owner)
            continue;
        if (type_find_member(type, rule->owner, &owner))
            return (struct owned_type){type, owner.offset};
        program_warn(&walker->program,
                     error_format(ASCOPE_BAD_INPUT, "correct the profile's `owner`",
                                  "%s has no member %s", name, rule->owner));
    }
    return (struct owned_type){0};
}

/// The one object of a size that the await uses, or 0.
static uint64_t awaited_object(struct walker *walker, const struct found_frame *frame,
                               const struct await_shape *await, uint64_t size)
{
    const struct frame_state *state = frame->state;
    uint64_t object = 0;
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].roles & SLOT_AWAITED && state->slots[i].reach == size)
            return frame->words[i];
    for (uint32_t i = 0; i < state->slot_count; i++) {
        if (!(state->slots[i].roles & SLOT_AWAITED) || (uint64_t)state->slots[i].addend >= size)
            continue;
        if (object && object != frame->words[i])
            return 0;
        object = frame->words[i];
    }
    for (size_t i = 0; !object && i < await->global_count; i++) {
        struct range global =
            module_variable_at(program_module_at(&walker->program, await->globals[i]),
                               await->globals[i])
                ->range;
        object = global.end - global.start == size ? global.start : 0;
    }
    return object;
}

/// `owners` remembers each lock's owner, plus one.
static void add_waiter(struct builder *builder, const struct found_frame *frame, uint64_t lock,
                       uint64_t owner_offset, struct word_map *owners)
{
    uint64_t known = word_map_get(owners, lock), pointer = known - 1;
    // Its guards have told more.
    if (!known &&
        (word_map_get(&builder->resource_at, lock) ||
         !target_read(builder->walker->target, lock + owner_offset, &pointer, sizeof pointer)))
        return;
    const struct found_frame *owner = builder_frame_around(builder, pointer);
    arena_check(builder->arena, word_map_set(owners, lock, owner ? pointer + 1 : 1));
    if (!owner)
        return;
    uint32_t holder = builder_frame_of(builder, owner);
    if (!known)
        builder_add_hold(builder,
                         (struct ascope_hold){.task = builder_task_of(builder, holder)->id,
                                              .kind = ASCOPE_WAIT_MUTEX,
                                              .amount = 1,
                                              .site = ASCOPE_NONE,
                                              .frame = holder,
                                              .is_inferred = true},
                         lock);
    // The owner itself has been handed the lock, and is about to run.
    if (owner != frame)
        builder_add_wait(
            builder,
            (struct ascope_wait){ASCOPE_WAIT_MUTEX, .frame = builder_frame_of(builder, frame)},
            lock);
}

void causes_of_stated_locks(struct builder *builder)
{
    struct walker *walker = builder->walker;
    if (!profiles_name_owners(walker->options->profiles))
        return;
    struct guard_catalog guards = {&walker->program, builder->arena};
    CLEANUP(word_map_deinit) struct word_map owners = {0};
    const struct await_shape *last = NULL;
    struct owned_type owned = {0};
    VECTOR_EACH (frame, &walker->table.frames) {
        const struct await_shape *await =
            frame_is_waiting_leaf(builder, frame) ? await_shape_of(&guards, frame->state) : NULL;
        if (!await)
            continue;
        owned = await == last ? owned : find_owned_type(walker, last = await);
        uint64_t lock = owned.type ? awaited_object(walker, frame, await, owned.type->size) : 0;
        if (lock && !frame_has_timeout_above(builder, &guards, frame))
            add_waiter(builder, frame, lock, owned.owner_offset, &owners);
    }
    word_map_deinit(&guards.answers);
}
