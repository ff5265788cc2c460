/// Telling when one frame among many of its type runs and ends.
#include "base/text.h"
#include "debuginfo/symbols.h"
#include "inspection/kept.h"

#include <awaitscope/stepping.h>

typedef VECTOR(struct ascope_tripwire) tripwire_list;

static bool add_hook_wires(const struct program *program, uint64_t record, tripwire_list *wires)
{
    static const struct {
        const char *name;
        enum ascope_tripwire_kind kind;
    } hooks[] = {{"ascope_hook_run", ASCOPE_TRIP_RESUMED},
                 {"ascope_hook_finish", ASCOPE_TRIP_ENDED},
                 {"ascope_hook_release", ASCOPE_TRIP_ENDED}};
    struct symbol hook;
    VECTOR_EACH (module, &program->modules)
        for (size_t i = 0; i < COUNT_OF(hooks); i++)
            if (module_find_symbol(*module, hooks[i].name, &hook) &&
                !vector_push(wires, {hook.range.start, record, RDI, hooks[i].kind}))
                return false;
    return true;
}

static bool add_destroy_wires(const struct catalog *catalog, const struct frame_type *type,
                              uint64_t address, tripwire_list *wires)
{
    for (size_t i = 0; i < catalog->signatures.capacity; i++)
        for (const struct signature *signature = (void *)catalog->signatures.entries[i].value;
             signature; signature = signature->next)
            if (signature->type == type &&
                !vector_push(wires, {signature->destroy, address, RDI, ASCOPE_TRIP_DESTROYED}))
                return false;
    return true;
}

/// A frame ends when its resume pointer is overwritten, or else when it is freed.
static bool may_end_frame(const struct flow *flow, uint32_t index)
{
    const char *callee = flow_is_call(flow, index) ? flow_callee(flow, index, NULL) : NULL;
    return flow_stores_to(flow, index, 0) || text_starts_with(callee, "_Zdl") ||
           text_contains(callee, "dlEPv") || text_equals(callee, "free");
}

static bool add_end_wires(const struct frame_type *type, uint64_t address, tripwire_list *wires)
{
    AUTO_FLOW struct flow *flow = resume_flow(type);
    for (uint32_t i = 0; flow && i < flow->instructions.count; i++) {
        const struct instruction *instruction = &flow->instructions.items[i];
        if (!may_end_frame(flow, i))
            continue;
        struct machine machine;
        flow_state_before(flow, i, &machine);
        unsigned holder = flow_is_call(flow, i) ? RDI : instruction->operands[0].base;
        if (holder < RIP && value_is_frame(machine.registers[holder]) &&
            !vector_push(wires, {instruction->address, address, holder, ASCOPE_TRIP_FINISHED}))
            return false;
    }
    return true;
}

struct ascope_error *ascope_list_tripwires(struct ascope_snapshot *snapshot, uint32_t frame,
                                           const struct ascope_tripwire **wires, size_t *count)
{
    const struct walker *walker = kept_walker(snapshot);
    const struct frame_type *type = kept_type(snapshot, frame);
    const struct ascope_task_details *details =
        snapshot->tasks[task_of_frame(snapshot, frame)].details;
    uint64_t address = kept_address(snapshot, frame);
    tripwire_list list = {0};
    bool fits =
        !details || !details->record || add_hook_wires(&walker->program, details->record, &list);
    if (type && !type->is_keyed && address)
        fits = fits &&
               vector_push(&list, {type->resume.start, address, RDI, ASCOPE_TRIP_RESUMED}) &&
               add_destroy_wires(&walker->catalog, type, address, &list) &&
               add_end_wires(type, address, &list);
    arena_check(kept_arena(snapshot), fits);
    arena_adopt(kept_arena(snapshot), &list);
    *wires = list.items;
    *count = list.count;
    return kept_outcome(snapshot);
}

void ascope_find_frame_pointer(struct ascope_snapshot *snapshot, uint32_t frame, uint64_t code,
                               struct ascope_frame_pointer *pointer)
{
    struct frame_type *type = kept_type(snapshot, frame);
    const struct call *call = kept_call(snapshot, frame);
    struct frame_whereabouts where = {0};
    // A keyed type's code may have been inlined anywhere.
    bool is_own = type && (type->is_keyed || type->dialect->locate_frame(type, code, &where));
    // The frame may be running in the function that created it.
    is_own |= call && call->debug && scope_contains(call->debug, call->scope, code);
    *pointer = (struct ascope_frame_pointer){is_own, where.is_on_stack, where.registers,
                                             where.stack_offset};
}

enum ascope_site_kind ascope_judge_frame(struct ascope_snapshot *snapshot, uint32_t frame,
                                         const uint8_t *bytes, size_t size)
{
    struct catalog *catalog = &kept_walker(snapshot)->catalog;
    struct frame_type *type = kept_type(snapshot, frame);
    if (size < MAX(type->state_offset + type->state_size, type->is_keyed ? 0 : WORD_SIZE) ||
        (!type->is_keyed && load_word(bytes) != type->resume.start))
        return ASCOPE_SITE_DONE;
    const struct frame_state *state = catalog_state(
        catalog, type, load_unsigned(bytes + type->state_offset, type->state_size), false);
    return !state || state->is_destroyed ? ASCOPE_SITE_DONE : state->kind;
}

int ascope_judge_record(const void *bytes)
{
    struct ascope_task_record record;
    memcpy(&record, bytes, sizeof record);
    bool is_running = (record.status & ASCOPE_STATUS_STATE_MASK) == ASCOPE_RECORD_RUNNING;
    return is_running ? (int)record.thread : 0;
}

size_t ascope_record_size(void)
{
    return sizeof(struct ascope_task_record);
}
