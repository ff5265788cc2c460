/// Clang runs an eager coroutine up to its first suspension in the function that creates the
/// frame, so some states are stored only there, perhaps inlined in a caller.
#include "debuginfo/symbols.h"
#include "dialects/cpp/coroutine.h"

enum {
    MOST_ATTEMPTS = 8,
    FARTHEST_CALLER = 4 << 20, // bytes of code; one that inlines the ramp is in the same file
};

/// The store of the resume pointer into a new frame, whose address `origin` produced.
static uint32_t find_creation(struct flow *flow, uint64_t resume, uint32_t *origin)
{
    struct value place;
    uint32_t index = flow_find_store(flow, 0, resume, &place);
    while (index != NO_INSTRUCTION && (place.kind != VALUE_OPAQUE || place.number))
        index = flow_find_store(flow, index + 1, resume, &place);
    *origin = index == NO_INSTRUCTION ? NO_INSTRUCTION : place.origin;
    return index;
}

static bool try_host(struct coroutine *coroutine, struct range code)
{
    struct module *module = coroutine->type.module;
    struct machine initial;
    machine_init(&initial);
    initial.registers[FIRST_ARGUMENT] = (struct value){0};
    struct flow *flow = flow_create(module, &code, 1, &initial, NO_INSTRUCTION);
    uint32_t origin;
    uint32_t creation =
        flow ? find_creation(flow, coroutine->type.resume.start, &origin) : NO_INSTRUCTION;
    uint64_t address = creation == NO_INSTRUCTION ? 0 : flow->instructions.items[creation].address;
    flow_destroy(flow);
    const struct function *host = address ? module_function_info(module, address) : NULL;
    if (!host && address && !coroutine->debug) {
        coroutine->ramp.flow = flow_create(module, &code, 1, &initial, origin);
        return true;
    }
    if (!host)
        return false;

    uint32_t scope = function_scope_at(host, address);
    while (scope != ASCOPE_NONE && !frame_type_is_scope(&coroutine->type, host, scope))
        scope = host->scopes.items[scope].parent;
    if (scope == ASCOPE_NONE)
        return false;
    const struct function *own = function_of_scope(host, scope);
    coroutine->ramp =
        (struct body){own ? flow_create(module, &code, 1, &initial, origin) : NULL, own};
    return true;
}

void coroutine_find_ramp(struct coroutine *coroutine)
{
    struct frame_type *type = &coroutine->type;
    struct symbol own;
    if (module_find_symbol(type->module, type->symbol, &own) &&
        frame_type_is_created_by(type, own.range) && try_host(coroutine, own.range))
        return;

    const struct symbol *resume = module_function_at(type->module, type->resume.start);
    size_t count = resume ? type->module->functions.count : 0;
    size_t centre = resume ? resume - type->module->functions.items : 0;
    for (size_t step = 1, attempts = 0, searched = 0;
         step < 2 * count && attempts < MOST_ATTEMPTS && searched < FARTHEST_CALLER; step++) {
        size_t index = step % 2 ? centre - (step + 1) / 2 : centre + step / 2;
        if (index >= count)
            continue;
        struct range code = type->module->functions.items[index].range;
        searched += code.end - code.start;
        if (frame_type_is_created_by(type, code) && (attempts++, try_host(coroutine, code)))
            return;
    }
}
