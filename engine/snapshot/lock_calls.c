/// A thread mutex that is locked and unlocked by plain calls leaves no guard in a frame. But the
/// code shows which awaits lie between such calls.
#include "base/text.h"
#include "code/flow.h"
#include "debuginfo/symbols.h"
#include "snapshot/causes.h"

/// The nearest of those calls on either side of an await, in the coroutine's own source.
struct neighbours {
    struct position lock_before;
    uint32_t unlock_before;
    uint32_t after;
    bool is_unlock_after;
};

/// Where the coroutine's own source is at an address, even if its code is inlined there.
static struct position own_position(struct module *module, const struct frame_type *type,
                                    uint64_t address)
{
    const struct function *function = module_function_info(module, address);
    if (!function)
        return (struct position){0};
    uint32_t owner = scope_owner(function, function_scope_at(function, address));
    while (owner && !text_equals(scope_name(function, owner), type->function))
        owner = scope_owner(function, function->scopes.items[owner].parent);
    bool is_own = owner || range_contains(type->resume, address) ||
                  text_equals(scope_name(function, 0), type->function);
    return is_own ? function_position(function, owner, address, NULL) : (struct position){0};
}

static void note_calls(struct neighbours *found, const struct frame_state *state, struct range code,
                       uint64_t mutex)
{
    struct module *module = state->type->module;
    struct machine machine;
    machine_init(&machine);
    struct flow *flow = code.start ? flow_create(module, &code, 1, &machine, NO_INSTRUCTION) : NULL;
    for (uint32_t i = 0; flow && i < flow->instructions.count; i++) {
        const char *callee = flow_is_call(flow, i) ? flow_callee(flow, i, NULL) : NULL;
        bool is_lock = text_ends_with(callee, "pthread_mutex_lock");
        if (!is_lock && !text_ends_with(callee, "pthread_mutex_unlock"))
            continue;
        flow_state_before(flow, i, &machine);
        struct position at = own_position(module, state->type, flow->instructions.items[i].address);
        if (!at.line || (machine.registers[FIRST_ARGUMENT].kind == VALUE_NUMBER &&
                         (uint64_t)machine.registers[FIRST_ARGUMENT].number != mutex))
            continue;
        if (at.line > state->position.line && at.line <= found->after) {
            found->after = at.line;
            found->is_unlock_after = !is_lock;
        } else if (at.line < state->position.line && !is_lock) {
            found->unlock_before = MAX(found->unlock_before, at.line);
        } else if (at.line < state->position.line && at.line > found->lock_before.line) {
            found->lock_before = at;
        }
    }
    flow_destroy(flow);
}

/// The site at which the frame's coroutine has locked the mutex, if it awaits before it unlocks it.
static uint32_t find_locking_site(struct builder *builder, uint32_t frame, uint64_t mutex)
{
    const struct frame_state *state = builder->origins.items[frame].state;
    const struct frame_type *type = state->type;
    struct neighbours found = {.after = UINT32_MAX};
    struct symbol body;
    note_calls(&found, state, type->resume, mutex);
    // A lowered coroutine's code may be a function of its own name, or be inlined in its caller's.
    if (type->is_keyed && module_find_symbol(type->module, type->function, &body))
        note_calls(&found, state, body.range, mutex);
    for (uint32_t at = frame; !type->resume.start && at != ASCOPE_NONE;
         at = builder->frames.items[at].parent) {
        const struct frame_type *outer = builder->origins.items[at].type;
        if (outer && outer->resume.start && outer->module == type->module) {
            note_calls(&found, state, outer->resume, mutex);
            break;
        }
    }
    if (!found.lock_before.line ||
        (found.unlock_before >= found.lock_before.line && !found.is_unlock_after))
        return ASCOPE_NONE;
    return builder_site(
        builder, (struct ascope_site){type->function, found.lock_before.file,
                                      .line = found.lock_before.line, .state = ASCOPE_NONE,
                                      .kind = ASCOPE_SITE_PLACE, .library = type->is_library});
}

/// Names the holder only if there is one candidate.
static void find_holder(struct builder *builder, uint64_t mutex)
{
    CLEANUP(word_map_deinit) struct word_map sites = {0}; // by state, plus one
    struct ascope_hold hold = {.kind = ASCOPE_WAIT_MUTEX, .amount = 1, .is_inferred = true};
    VECTOR_EACH (task, &builder->tasks) {
        for (uint32_t i = task->frames.first; i < task->frames.first + task->frames.count; i++) {
            const struct frame_state *state = builder->origins.items[i].state;
            if (!state || state->kind > ASCOPE_SITE_YIELD || !state->position.line ||
                task->state == ASCOPE_TASK_RUNNING ||
                builder->frames.items[task->frames.first].marks & ASCOPE_MARK_UNVERIFIED)
                continue;
            if (!word_map_get(&sites, (uintptr_t)state) &&
                !arena_check(builder->arena,
                             word_map_set(&sites, (uintptr_t)state,
                                          find_locking_site(builder, i, mutex) + 1UL)))
                return;
            uint32_t site = word_map_get(&sites, (uintptr_t)state) - 1;
            if (site == ASCOPE_NONE)
                continue;
            if (hold.task)
                return;
            hold.task = task->id;
            hold.frame = i;
            hold.site = site;
        }
    }
    if (hold.task)
        builder_add_hold(builder, hold, mutex);
}

void causes_of_lock_calls(struct builder *builder)
{
    VECTOR_EACH (thread, &builder->threads) {
        // A thread that wants what it has locked itself is stuck, whoever the holder turns out to
        // be.
        bool is_own = false, has_guard = false;
        for (size_t i = 0; thread->wanted != ASCOPE_NONE && i < builder->holds.count; i++) {
            const struct ascope_hold *hold = &builder->holds.items[i];
            is_own |= hold->resource == thread->wanted && hold->thread == thread->id;
            has_guard |= hold->resource == thread->wanted && hold->task;
        }
        if (is_own && !has_guard)
            find_holder(builder, builder->resources.items[thread->wanted].address);
    }
}
