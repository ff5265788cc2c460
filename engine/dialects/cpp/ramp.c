/// Clang runs an eager coroutine up to its first suspension in the function that creates the
/// frame, so some states are stored only there, perhaps inlined in a caller.
#include "debuginfo/symbols.h"
#include "dialects/cpp/coroutine.h"

enum { MOST_ATTEMPTS = 8 };

/// The store of the resume pointer into a new frame, whose address `origin` produced.
static uint32_t find_creation(struct flow *flow, uint64_t resume, uint32_t *origin)
{
    VECTOR_EACH (block, &flow->blocks) {
        struct machine machine = block->entry;
        for (uint32_t i = block->first; i < block->end; i++) {
            struct effect effect = flow_step(flow, &machine, i);
            if (effect.stored[0].kind == VALUE_NUMBER && (uint64_t)effect.stored[0].number == resume &&
                effect.store_address.kind == VALUE_OPAQUE && !effect.store_address.number) {
                *origin = effect.store_address.origin;
                return i;
            }
        }
    }
    return NO_INSTRUCTION;
}

static bool try_host(struct coroutine *coroutine, struct range code)
{
    struct module *module = coroutine->type.module;
    struct machine initial;
    machine_init(&initial);
    initial.registers[RDI] = (struct value){0};
    struct flow *flow = flow_create(module, &code, 1, &initial, NO_INSTRUCTION);
    uint32_t origin;
    uint32_t creation = flow ? find_creation(flow, coroutine->type.resume.start, &origin) : NO_INSTRUCTION;
    uint64_t address = creation == NO_INSTRUCTION ? 0 : flow->instructions.items[creation].address;
    flow_destroy(flow);
    const struct function *host = address ? module_function_info(module, address) : NULL;
    if (!host)
        return false;

    uint32_t scope = function_scope_at(host, address);
    while (scope != ASCOPE_NONE && !frame_type_is_scope(&coroutine->type, host, scope))
        scope = host->scopes.items[scope].parent;
    if (scope == ASCOPE_NONE)
        return false;
    coroutine->ramp = (struct body){flow_create(module, &code, 1, &initial, origin), host, scope};
    if (coroutine->ramp.flow)
        body_trace(coroutine, &coroutine->ramp);
    return true;
}

void coroutine_trace_ramp(struct coroutine *coroutine)
{
    if (coroutine->has_sought_ramp || !coroutine->debug)
        return;
    coroutine->has_sought_ramp = true;
    struct symbol own;
    if (module_find_symbol(coroutine->type.module, coroutine->type.symbol, &own) &&
        frame_type_is_created_by(&coroutine->type, own.range) && try_host(coroutine, own.range))
        return;
    struct range code;
    for (size_t i = 0, attempts = 0;
         attempts < MOST_ATTEMPTS && function_unit_code(coroutine->debug, i, &code); i++) {
        if (!frame_type_is_created_by(&coroutine->type, code))
            continue;
        if (try_host(coroutine, code))
            return;
        attempts++;
    }
}
