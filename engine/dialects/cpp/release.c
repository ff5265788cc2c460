/// What destroying a frame does with its memory, which decides what the allocator's word is worth.
#include "base/text.h"
#include "debuginfo/symbols.h"
#include "dialects/cpp/coroutine.h"
#include "profiles/profiles.h"

enum {
    DEEPEST_CALL = 5,
    MOST_FORKS = 32,               // on one way through a function
    MOST_STEPS = 8192,             // on all ways
    LARGEST_PASSED_SIZE = 2 << 20, // a larger number is an address that was left in the register
};

static bool is_heap_release(const char *symbol)
{
    static const char *const names[] = {"free",
                                        "cfree",
                                        "_ZdlPv",
                                        "_ZdlPvm",
                                        "_ZdaPv",
                                        "_ZdaPvm",
                                        "_ZdlPvSt11align_val_t",
                                        "_ZdlPvmSt11align_val_t",
                                        NULL};
    return text_matches_any(text_equals, symbol, names);
}

struct search {
    struct coroutine *coroutine;
    bool has_own_delete_that_frees;
    bool has_seen_free; ///< on any way
    size_t steps;
    uint64_t size; ///< one that was passed along with the frame
};

static bool always_frees(struct search *search, struct flow *flow, int depth);

static bool call_frees(struct search *search, struct flow *flow, uint32_t index, int depth)
{
    struct machine before, initial;
    flow_state_before(flow, index, &before);
    machine_init(&initial);
    uint64_t address;
    const char *symbol = flow_callee(flow, index, &address);
    // What the standard operator is told is exact, and a measure of the code's accesses is not.
    int64_t least_size = text_starts_with(symbol, "_ZdlPvm") ? 1 : search->coroutine->type.extent;
    bool takes_frame = false;
    for (size_t i = 0; i < ARGUMENT_COUNT; i++) {
        struct value argument = machine_argument(&before, i);
        if (takes_frame && argument.kind == VALUE_NUMBER && !search->size &&
            argument.number >= least_size && argument.number <= LARGEST_PASSED_SIZE && i < 3)
            search->size = argument.number;
        takes_frame |= value_is_frame(argument);
        initial.registers[argument_registers[i]] =
            value_is_frame(argument) ? argument : (struct value){0};
    }
    if (!takes_frame)
        return false;

    // A program can bring its own operator delete, so one that is at hand is looked into.
    if (!address || text_equals(symbol, "free") || text_equals(symbol, "cfree")) {
        bool frees = is_heap_release(symbol) && value_is_frame(before.registers[RDI]);
        search->has_seen_free |= frees;
        return frees;
    }
    if (depth == DEEPEST_CALL)
        return false;
    struct flow *callee =
        flow_create(flow->module, &module_function_at(flow->module, address)->range, 1, &initial,
                    NO_INSTRUCTION);
    bool frees = callee && always_frees(search, callee, depth + 1);
    flow_destroy(callee);
    // Unoptimized code has ways around the call that it never takes.
    search->has_own_delete_that_frees |= frees && !depth && text_contains(symbol, "dlEPv");
    return frees;
}

static bool leaves_function(const struct flow *flow, const struct block *block)
{
    uint32_t last = block->end - 1;
    enum operation operation = flow->instructions.items[last].operation;
    return operation == OP_RETURN || (operation != OP_CALL && flow_is_call(flow, last)) ||
           (operation == OP_JUMP && !block->successors.count);
}

/// Whether every way out of a function gives the frame to free().
static bool always_frees(struct search *search, struct flow *flow, int depth)
{
    AUTO_FREE bool *seen = calloc(flow->blocks.count, sizeof *seen);
    AUTO_FREE uint32_t *pending = calloc(flow->blocks.count + 1, sizeof *pending);
    if (!arena_check(coroutine_arena(search->coroutine), seen && pending))
        return false;
    bool ever = false, always = true;
    size_t count = 0;
    pending[count++] = flow->uses[flow->entry].block;
    while (count) {
        const struct block *block = &flow->blocks.items[pending[--count]];
        struct machine machine;
        flow_state_before(flow, block->first, &machine);
        struct effect effect = {0};
        bool frees = false;
        uint32_t next = block->first;
        for (; next < block->end && !frees; next++) {
            frees = flow_is_call(flow, next) && call_frees(search, flow, next, depth);
            effect = flow_step(flow, &machine, next);
        }
        ever |= frees;
        uint32_t last = block->end - 1;
        enum operation operation = flow->instructions.items[last].operation;
        always &= frees || !leaves_function(flow, block);
        // A tail call on one way of a branch says nothing of the other.
        if (operation == OP_BRANCH && flow_is_call(flow, last) && next == block->end)
            frees = false;

        uint32_t decided = effect.is_decided ? flow_next(flow, last, &effect) : NO_INSTRUCTION;
        for (size_t i = 0; !frees && i < block->successors.count; i++) {
            uint32_t later = block->successors.items[i];
            if (seen[later] || (decided != NO_INSTRUCTION && flow->uses[decided].block != later))
                continue;
            seen[later] = true;
            pending[count++] = later;
        }
    }
    return ever && always;
}

/// Unoptimized code joins its ways, and then tests a variable that says which it took. So here each
/// way is followed by itself, from the start of a block.
static bool each_way_frees(struct search *search, struct flow *flow, uint32_t index,
                           struct machine machine, int forks)
{
    while (forks < MOST_FORKS && search->steps++ < MOST_STEPS) {
        const struct block *block = flow_block_of(flow, index);
        if (flow->instructions.items[index].operation == OP_CALL &&
            call_frees(search, flow, index, 0))
            return true;
        struct effect effect = flow_step(flow, &machine, index);
        if (++index < block->end)
            continue;
        if (leaves_function(flow, block))
            return false;
        index = effect.is_decided ? flow_next(flow, block->end - 1, &effect) : NO_INSTRUCTION;
        if (index != NO_INSTRUCTION)
            continue;
        if (!block->successors.count)
            return true;
        for (size_t i = 1; i < block->successors.count; i++)
            if (!each_way_frees(search, flow, flow->blocks.items[block->successors.items[i]].first,
                                machine, forks + 1))
                return false;
        index = flow->blocks.items[block->successors.items[0]].first;
    }
    return false;
}

/// Whether the operator delete that a program uses by default is the standard library's.
static bool has_standard_delete(struct coroutine *coroutine)
{
    struct program *program = coroutine->type.module->program;
    struct module *module = program->main;
    struct symbol symbol;
    if (module_imports(module, "_Zdl") && module_imports(module, "_Znw"))
        return true;
    if (!module_find_symbol(module, "_ZdlPv", &symbol))
        return true;
    struct machine initial;
    machine_init(&initial);
    struct flow *flow = flow_create(module, &symbol.range, 1, &initial, NO_INSTRUCTION);
    bool frees = flow && always_frees(&(struct search){coroutine}, flow, 0);
    flow_destroy(flow);
    return frees;
}

void coroutine_find_release(struct coroutine *coroutine)
{
    struct frame_type *type = &coroutine->type;
    struct flow *destroy = coroutine_destroy_flow(coroutine);
    struct search search = {coroutine};
    bool is_plain = coroutine->promise && !coroutine->promise->is_incomplete &&
                    !type_find_method(coroutine->promise, "operator delete", NULL) &&
                    !type_find_method(coroutine->promise, "operator new", NULL);
    bool is_seen_freed = destroy && (!is_plain || !type->size) && always_frees(&search, destroy, 0);
    if (!is_seen_freed && !coroutine->promise && search.has_seen_free)
        is_seen_freed = each_way_frees(&search, destroy, destroy->entry, destroy->initial, 0);
    if (!type->size)
        type->size = search.size;

    if (is_seen_freed || search.has_own_delete_that_frees ||
        (is_plain && has_standard_delete(coroutine)))
        type->release = RELEASE_TO_HEAP;
    else if (coroutine->promise_rule && coroutine->promise_rule->pool == POOL_SIZE_TAG)
        type->release = RELEASE_TO_TAGGED_POOL;
    type->may_be_padded = type->release == RELEASE_TO_HEAP && !is_plain &&
                          module_has_symbol_with(type->module, "align");
    type->may_be_freed = search.has_seen_free;
}
