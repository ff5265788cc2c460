#include "code/flow.h"

#include "base/text.h"
#include "debuginfo/symbols.h"

uint32_t flow_find(const struct flow *flow, uint64_t address)
{
    const struct instruction *found = vector_floor(&flow->instructions, address);
    if (!found || address - found->address >= found->length)
        return NO_INSTRUCTION;
    while (found > flow->instructions.items && !found[-1].length)
        found--;
    return found - flow->instructions.items;
}

uint32_t flow_find_start(const struct flow *flow, uint64_t address)
{
    uint32_t index = flow_find(flow, address);
    return index != NO_INSTRUCTION && flow->instructions.items[index].address == address
               ? index
               : NO_INSTRUCTION;
}

static bool is_absolute(const struct operand *operand)
{
    return operand->kind == OPERAND_MEMORY && operand->base == NO_REGISTER &&
           operand->index == NO_REGISTER;
}

bool flow_is_call(const struct flow *flow, uint32_t index)
{
    const struct instruction *instruction = &flow->instructions.items[index];
    const struct operand *target = &instruction->operands[0];
    if (instruction->operation != OP_JUMP && instruction->operation != OP_BRANCH)
        return instruction->operation == OP_CALL;
    return is_absolute(target) ||
           (target->kind == OPERAND_NUMBER && flow_find(flow, target->number) == NO_INSTRUCTION);
}

const char *module_stub_target(struct module *module, uint64_t address)
{
    uint64_t slot = module_instruction_set(module)->stub_slot(module, address);
    return slot ? module_import_at(module, slot) : NULL;
}

const char *flow_callee(const struct flow *flow, uint32_t index, uint64_t *address)
{
    const struct operand *target = &flow->instructions.items[index].operands[0];
    const struct symbol *function =
        target->kind == OPERAND_NUMBER ? module_function_at(flow->module, target->number) : NULL;
    if (address)
        *address = function ? function->range.start : 0;
    if (function)
        return function->name;
    if (target->kind == OPERAND_NUMBER)
        return module_stub_target(flow->module, target->number);
    return is_absolute(target) ? module_import_at(flow->module, target->number) : NULL;
}

/// What follows such a call is unrelated code, whose state it must not blur.
static bool never_returns(const struct flow *flow, uint32_t index)
{
    static const char *const names[] = {
        "_Unwind_Resume",
        "__cxa_throw",
        "__cxa_rethrow",
        "__cxa_throw_bad_array_new_length",
        "abort",
        "__stack_chk_fail",
        "__assert_fail",
        "__clang_call_terminate",
        "exit",
        "_ZSt9terminatev",
        "_exit",
        "__cxa_call_terminate",
        NULL,
    };
    static const char *const parts[] = {"__throw_", "St17rethrow_exception", "15throw_exception",
                                        "glibcxx_assert_fail", NULL};
    const char *callee = flow_callee(flow, index, NULL);
    return text_matches_any(text_equals, callee, names) ||
           text_matches_any(text_contains, callee, parts) ||
           (text_starts_with(callee, "__asan_report_") && !text_ends_with(callee, "_noabort"));
}

uint32_t flow_following(const struct flow *flow, uint32_t index)
{
    const struct instruction *instruction = &flow->instructions.items[index];
    enum operation operation = instruction->operation;
    bool goes_on = index + 1 < flow->instructions.count &&
                   instruction[1].address == instruction->address + instruction->length &&
                   operation != OP_JUMP && operation != OP_RETURN && operation != OP_TRAP &&
                   !(operation == OP_CALL && never_returns(flow, index));
    return goes_on ? index + 1 : NO_INSTRUCTION;
}

uint32_t flow_next(const struct flow *flow, uint32_t index, const struct effect *effect)
{
    enum operation operation = flow->instructions.items[index].operation;
    if (operation == OP_BRANCH && !effect->is_decided)
        return NO_INSTRUCTION;
    if (operation != OP_JUMP && !(operation == OP_BRANCH && effect->is_taken))
        return flow_following(flow, index);
    return effect->target.kind == VALUE_NUMBER ? flow_find_start(flow, effect->target.number)
                                               : NO_INSTRUCTION;
}

void flow_state_before(struct flow *flow, uint32_t index, struct machine *machine)
{
    const struct block *block = flow_block_of(flow, index);
    facts_restore(&flow->facts, block->entry, machine);
    for (uint32_t i = block->first; i < index; i++)
        flow_step(flow, machine, i);
}

struct effect flow_effect(struct flow *flow, uint32_t index)
{
    struct machine machine;
    flow_state_before(flow, index, &machine);
    return flow_step(flow, &machine, index);
}

uint32_t flow_dispatch(struct flow *flow, struct range field, uint32_t number,
                       struct machine *machine)
{
    enum { LONGEST_DISPATCH = 2000 };
    struct machine running = flow->initial;
    struct value seed = value_number(number);
    seed.is_seeded = true;
    if (field.end > field.start)
        machine_seed(&running, (int32_t)field.start, field.end - field.start, seed);
    *machine = running;
    uint32_t start = flow->entry;
    for (uint32_t index = start, steps = 0; index != NO_INSTRUCTION && steps < LONGEST_DISPATCH &&
                                            !flow_stores_to(flow, index, field.start) &&
                                            flow->instructions.items[index].operation != OP_CALL;
         steps++) {
        struct effect effect = flow_step(flow, &running, index);
        index = flow_next(flow, index, &effect);
        if (effect.is_seeded) {
            start = index;
            *machine = running;
        }
    }
    return start;
}

bool flow_search(const struct flow *flow, uint32_t start,
                 enum search_step (*look)(const struct flow *, uint32_t index, const void *goal),
                 const void *goal)
{
    AUTO_FREE bool *seen = calloc(flow->blocks.count, sizeof *seen);
    AUTO_FREE uint32_t *pending = calloc(flow->blocks.count + 1, sizeof *pending);
    if (start == NO_INSTRUCTION || !arena_check(&flow->module->program->arena, seen && pending))
        return false;
    size_t count = 0;
    pending[count++] = start;
    while (count) {
        uint32_t i = pending[--count];
        const struct block *block = flow_block_of(flow, i);
        enum search_step step = SEARCH_GO_ON;
        for (; i < block->end && step == SEARCH_GO_ON; i++)
            step = look(flow, i, goal);
        if (step == SEARCH_FOUND)
            return true;
        for (size_t j = 0; step == SEARCH_GO_ON && j < block->successors.count; j++) {
            uint32_t next = block->successors.items[j];
            if (!seen[next])
                pending[count++] = flow->blocks.items[next].first;
            seen[next] = true;
        }
    }
    return false;
}

uint32_t flow_find_store(struct flow *flow, uint32_t start, uint64_t number, struct value *address)
{
    struct machine machine;
    for (uint32_t i = start; i < flow->instructions.count; i++) {
        if (i == start || flow->uses[i].block != flow->uses[i - 1].block)
            flow_state_before(flow, i, &machine);
        struct effect effect = flow_step(flow, &machine, i);
        if (effect.stored[0].kind == VALUE_NUMBER && (uint64_t)effect.stored[0].number == number) {
            *address = effect.store_address;
            return i;
        }
    }
    return NO_INSTRUCTION;
}

bool flow_passes_on(const struct flow *flow, uint32_t index, struct range part)
{
    for (size_t i = 0; i < COUNT_OF(flow->uses->escapes); i++)
        if (range_contains(part, flow->uses[index].escapes[i]))
            return true;
    return false;
}

bool flow_may_write(const struct flow *flow, uint32_t index, struct range place)
{
    const struct frame_use *use = &flow->uses[index];
    return flow_passes_on(flow, index, place) ||
           (use->store >= 0 &&
            range_overlaps(place, (struct range){use->store, use->store + use->store_size}));
}

bool flow_ever_writes(const struct flow *flow, struct range place)
{
    for (uint32_t i = 0; i < flow->instructions.count; i++)
        if (flow_may_write(flow, i, place))
            return true;
    return false;
}

static enum search_step look_for_use(const struct flow *flow, uint32_t index, const void *goal)
{
    const struct range *part = goal;
    const struct frame_use *use = &flow->uses[index];
    if (flow_passes_on(flow, index, *part) ||
        (use->load >= 0 &&
         range_overlaps(*part, (struct range){use->load, use->load + use->load_size})))
        return SEARCH_FOUND;
    return flow_stores_to(flow, index, part->start) ? SEARCH_TURN_BACK : SEARCH_GO_ON;
}

bool flow_is_live(const struct flow *flow, uint32_t start, struct range part)
{
    return flow_search(flow, start, look_for_use, &part);
}
