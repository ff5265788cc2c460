#include "inspection/kept.h"

enum { MOST_PARTS = 4 };

const struct function *type_resume_info(const struct frame_type *type)
{
    return type->module && type->resume.start
               ? module_function_info(type->module, type->resume.start)
               : NULL;
}

static struct flow *flow_from(struct module *module, struct range entry,
                              const struct function *function)
{
    // A table of jumps can be followed only with the cold parts that it leads to.
    struct range parts[MOST_PARTS] = {entry};
    size_t count = 1;
    for (uint32_t i = 0; function && i < function->scopes.items->range_count; i++) {
        struct range part = function->ranges.items[function->scopes.items->first_range + i];
        if (count < MOST_PARTS && !range_overlaps(part, entry))
            parts[count++] = part;
    }
    struct machine initial;
    machine_init(&initial);
    return flow_create(module, parts, count, &initial, NO_INSTRUCTION);
}

struct flow *resume_flow(const struct frame_type *type)
{
    return type->module && type->resume.start < type->resume.end
               ? flow_from(type->module, type->resume, type_resume_info(type))
               : NULL;
}

struct flow *function_flow(const struct function *function)
{
    const struct scope *own = function->scopes.items;
    return own->range_count
               ? flow_from(function->module, function->ranges.items[own->first_range], function)
               : NULL;
}

const struct native_frame *kept_native_frame(const struct ascope_snapshot *snapshot, uint32_t frame)
{
    const struct call *call = kept_call(snapshot, frame);
    const struct native_stack *stacks = kept_walker(snapshot)->stacks.items;
    return call ? &stacks[kept_origin(snapshot, frame)->stack].frames.items[call->frame] : NULL;
}

uint64_t kept_address(const struct ascope_snapshot *snapshot, uint32_t frame)
{
    const struct native_frame *native = kept_native_frame(snapshot, frame);
    uint64_t address = snapshot->frames[frame].address;
    return native && address == native->registers.values[RIP] ? 0 : address;
}
