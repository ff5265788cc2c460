#include "dialects/rustc/drop_glue.h"

#include "base/text.h"
#include "code/flow.h"
#include "debuginfo/rust_entries.h"

enum { DEEPEST_MEMBER = 24, MOST_MEMBERS = 20000 };

bool member_is_drop_flag(const struct member *member)
{
    return member->type->kind == TYPE_BOOL && text_starts_with(member->name, "__");
}

struct placement {
    const struct type *wanted;
    uint64_t offset;
    int count; ///< of different offsets, as far as that is 0, 1 or more
    int members_left;
};

static void find_placement(struct placement *placement, const struct type *type, uint64_t offset,
                           int depth)
{
    if (type->size < placement->wanted->size || type->kind != TYPE_STRUCT)
        return;
    if (depth > DEEPEST_MEMBER || placement->members_left-- <= 0) {
        placement->count = 2;
    } else if (rust_is_same_type(type, placement->wanted)) {
        placement->count += !placement->count || placement->offset != offset;
        placement->offset = offset;
    } else {
        struct member_list members = type_members(type);
        VECTOR_EACH (member, &members)
            find_placement(placement, member->type, offset + member->offset, depth + 1);
        VECTOR_EACH (variant, type_variants(type))
            find_placement(placement, variant->member.type, offset, depth + 1);
    }
}

/// A destructor will do if what it drops has the coroutine in just one place.
static bool take_glue(void *context, const struct function *function, const char *name)
{
    struct rust_type *type = context;
    const struct type *whole =
        rust_generic_argument(function->module, function->scopes.items->entry, "T");
    struct placement placement = {type->type.layout, .members_left = MOST_MEMBERS};
    if (whole)
        find_placement(&placement, whole, 0, 0);
    if (placement.count == 1 && function->scopes.items->range_count)
        type->glue = (struct drop_glue){function, name, placement.offset};
    return type->glue.function;
}

struct glue_run {
    const struct drop_glue *glue;
    const struct frame_state *state;
    struct member_list members;
    const struct member *cleared;
    uint32_t *touches;
    bool has_read_state;
};

static bool is_in_own_glue(const struct drop_glue *glue, uint64_t code)
{
    const struct function *function = glue->function;
    for (uint32_t scope = function_scope_at(function, code); scope != ASCOPE_NONE;
         scope = function->scopes.items[scope].parent)
        if (text_equals(scope_name(function, scope), glue->name))
            return true;
    return false;
}

static void note_touch(struct glue_run *run, struct value address, uint64_t code)
{
    uint64_t offset = address.number - run->glue->offset;
    if (address.kind != VALUE_FRAME)
        return;
    run->has_read_state |= offset == run->state->type->state_offset;
    bool is_of_member = false;
    for (size_t i = 0; i < run->members.count; i++) {
        if (offset - run->members.items[i].offset < run->members.items[i].type->size) {
            run->touches[i] += is_in_own_glue(run->glue, code);
            is_of_member = true;
        }
    }
    if (!is_of_member && offset < run->state->type->layout->size)
        run->touches[run->members.count] += is_in_own_glue(run->glue, code);
}

/// The machine forgets the frame at a call, but no destructor changes these before it tests them.
static void seed(const struct glue_run *run, struct machine *machine)
{
    const struct frame_type *type = run->state->type;
    machine_seed(machine, (int32_t)(run->glue->offset + type->state_offset), type->state_size,
                 value_number(run->state->number));
    VECTOR_EACH (member, &run->members)
        if (member_is_drop_flag(member))
            machine_seed(machine, (int32_t)(run->glue->offset + member->offset), 1,
                         value_number(member != run->cleared));
}

struct way {
    uint32_t index;
    struct machine machine;
};

static void follow_ways(struct glue_run *run, struct flow *flow)
{
    struct arena *arena = &flow->module->program->arena;
    AUTO_FREE bool *is_seen = calloc(flow->instructions.count + 1, sizeof *is_seen);
    AUTO_VECTOR VECTOR(struct way) ways = {0};
    if (!arena_check(arena, is_seen && vector_push(&ways, {flow->entry, flow->initial})))
        return;
    while (ways.count) {
        struct way way = ways.items[--ways.count];
        seed(run, &way.machine);
        for (uint32_t at = way.index; at != NO_INSTRUCTION && !is_seen[at];) {
            is_seen[at] = true;
            uint64_t code = flow->instructions.items[at].address;
            bool is_call = flow_is_call(flow, at);
            if (is_call)
                note_touch(run, machine_argument(&way.machine, 0), code);
            struct effect effect = flow_step(flow, &way.machine, at);
            if (effect.load_size)
                note_touch(run, effect.load_address, code);
            if (is_call)
                seed(run, &way.machine);
            const struct block *block = flow_block_of(flow, at);
            at = at + 1 == block->end && !block->successors.count ? NO_INSTRUCTION
                                                                  : flow_next(flow, at, &effect);
            for (size_t i = 0; at == NO_INSTRUCTION && !is_call && i < block->successors.count; i++)
                arena_check(
                    arena, vector_push(&ways, {flow->blocks.items[block->successors.items[i]].first,
                                               way.machine}));
        }
    }
}

bool drop_glue_touches(const struct frame_state *state, struct member_list members,
                       const struct member *cleared, uint32_t *touches)
{
    struct rust_type *type = (struct rust_type *)state->type;
    if (!type->has_sought_glue)
        rust_find_drop_glue(type->type.layout, take_glue, type);
    type->has_sought_glue = true;
    const struct function *function = type->glue.function;
    struct machine initial;
    machine_init(&initial);
    struct flow *flow = function ? flow_create(function->module, function->ranges.items, 1,
                                               &initial, NO_INSTRUCTION)
                                 : NULL;
    struct glue_run run = {&type->glue, state, members, cleared, touches};
    memset(touches, 0, (members.count + 1) * sizeof *touches);
    if (flow)
        follow_ways(&run, flow);
    flow_destroy(flow);
    return run.has_read_state;
}
