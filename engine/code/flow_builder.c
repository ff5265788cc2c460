/// Dividing a function into blocks, and running them until what is known at each no longer changes.
#include "code/flow.h"
#include "code/jump_tables.h"

/// Some twenty times the largest coroutine that we have met.
enum { LARGEST_FUNCTION = 4 << 20 };

/// Everything that can be learnt about the function only by running it, such as where its jump
/// tables lead, can add block boundaries, and the blocks are then made anew.
struct builder {
    struct flow *flow;
    bool *starts_block;
    bool has_new_boundary;
    struct jump_tables tables;
    bool failed;
};

static void mark_boundaries(struct builder *builder)
{
    const struct flow *flow = builder->flow;
    builder->starts_block[0] = builder->starts_block[flow->entry] = true;
    VECTOR_EACH (pad, &flow->landing_pads) {
        uint32_t index = flow_find_start(flow, pad->address);
        builder->starts_block[index == NO_INSTRUCTION ? 0 : index] = true;
    }
    for (uint32_t i = 0; i < flow->instructions.count; i++) {
        const struct instruction *instruction = &flow->instructions.items[i];
        const struct operand *operands = instruction->operands;
        bool jumps = instruction->operation == OP_JUMP || instruction->operation == OP_BRANCH;
        if (jumps || flow_following(flow, i) == NO_INSTRUCTION)
            builder->starts_block[i + 1] = true;
        uint32_t target = jumps && operands[0].kind == OPERAND_NUMBER
                              ? flow_find_start(flow, operands[0].number)
                              : NO_INSTRUCTION;
        if (target != NO_INSTRUCTION)
            builder->starts_block[target] = true;
        for (size_t j = 0; j < 2; j++)
            if (operands[j].kind == OPERAND_MEMORY && operands[j].base == NO_REGISTER)
                builder->failed |=
                    !word_map_set(&builder->tables.referenced, operands[j].number, true);
    }
}

static void free_blocks(struct flow *flow)
{
    VECTOR_EACH (block, &flow->blocks) {
        free(block->successors.items);
        free(block->predecessors.items);
    }
    flow->blocks.count = flow->facts.count = 0;
}

static void make_blocks(struct builder *builder)
{
    struct flow *flow = builder->flow;
    free_blocks(flow);
    word_map_deinit(&flow->context.steady_slots);
    builder->has_new_boundary = false;
    for (uint32_t i = 0; i < flow->instructions.count; i++) {
        if (builder->starts_block[i] && !vector_push(&flow->blocks, {.first = i})) {
            builder->failed = true;
            return;
        }
        vector_last(&flow->blocks)->end = i + 1;
        flow->uses[i].block = flow->blocks.count - 1;
    }
}

static void enter(struct builder *builder, struct block *block, const struct machine *machine)
{
    fact_list *facts = &builder->flow->facts;
    if (block->is_reached)
        block->is_pending |= facts_merge(facts, &block->entry, machine);
    else if (facts_keep(facts, &block->entry, machine))
        block->is_reached = block->is_pending = true;
    else
        builder->failed = true;
}

static void add_edge(struct builder *builder, struct block *from, uint32_t target,
                     const struct machine *machine)
{
    struct flow *flow = builder->flow;
    if (target == NO_INSTRUCTION)
        return;
    if (!builder->starts_block[target]) {
        builder->starts_block[target] = builder->has_new_boundary = true;
        return;
    }
    uint32_t index = flow->uses[target].block;
    struct block *to = &flow->blocks.items[index];
    to->is_handler = from->is_handler && (!to->is_reached || to->is_handler);
    enter(builder, to, machine);
    VECTOR_EACH (successor, &from->successors)
        if (*successor == index)
            return;
    builder->failed |= !vector_push(&from->successors, index) ||
                       !vector_push(&to->predecessors, from - flow->blocks.items);
}

static void add_table_edges(struct builder *builder, struct block *block, struct value target,
                            const struct machine *machine)
{
    AUTO_VECTOR index_list targets = {0};
    builder->failed |= !jump_tables_list(&builder->tables, builder->flow, block, target, &targets);
    VECTOR_EACH (index, &targets)
        add_edge(builder, block, *index, machine);
}

static void enter_handler(struct builder *builder, uint32_t call, const struct machine *machine)
{
    struct flow *flow = builder->flow;
    uint64_t address = flow->instructions.items[call].address;
    const struct landing_pad *pad = vector_floor(&flow->landing_pads, address);
    uint32_t index =
        pad && address < pad->calls.end ? flow_find_start(flow, pad->address) : NO_INSTRUCTION;
    if (index == NO_INSTRUCTION)
        return;
    struct block *handler = flow_block_of(flow, index);
    handler->is_handler |= !handler->is_reached;
    enter(builder, handler, machine);
}

/// Whether a jump goes back to the function's start to work on another frame.
static bool recurses(const struct flow *flow, uint32_t target, const struct machine *machine)
{
    return target == flow->entry && value_is_frame(flow->initial.registers[FIRST_ARGUMENT]) &&
           !value_is_frame(machine->registers[FIRST_ARGUMENT]);
}

static void run_block(struct builder *builder, struct block *block)
{
    struct flow *flow = builder->flow;
    struct machine machine;
    flow_state_before(flow, block->first, &machine);
    struct effect effect = {0};
    block->is_pending = false;
    for (uint32_t i = block->first; i < block->end; i++) {
        effect = flow_step(flow, &machine, i);
        if (flow->instructions.items[i].operation == OP_CALL)
            enter_handler(builder, i, &machine);
    }
    // Both ways of a branch count: a call may have changed memory that the machine still trusts.
    enum operation last = flow->instructions.items[block->end - 1].operation;
    add_edge(builder, block, flow_following(flow, block->end - 1), &machine);
    bool jumps = (last == OP_JUMP || last == OP_BRANCH) && effect.target.kind == VALUE_NUMBER;
    uint32_t target = jumps ? flow_find_start(flow, effect.target.number) : NO_INSTRUCTION;
    if (jumps && !recurses(flow, target, &machine))
        add_edge(builder, block, target, &machine);
    else if (last == OP_JUMP && !jumps)
        add_table_edges(builder, block, effect.target, &machine);
}

static void settle(struct builder *builder)
{
    for (bool has_run = true; has_run && !builder->failed;) {
        has_run = false;
        VECTOR_EACH (block, &builder->flow->blocks) {
            has_run |= block->is_pending;
            if (block->is_pending)
                run_block(builder, block);
        }
    }
}

static void add_escape(struct frame_use *use, struct value value)
{
    for (size_t i = 0; i < COUNT_OF(use->escapes); i++) {
        if (use->escapes[i] < 0 && value.kind == VALUE_FRAME && value.number > 0) {
            use->escapes[i] = (int32_t)value.number;
            return;
        }
    }
}

static void record_uses(struct flow *flow, const struct block *block)
{
    struct machine machine;
    flow_state_before(flow, block->first, &machine);
    unsigned result_address = flow->context.architecture->result_address;
    bool has_literals = module_instruction_set(flow->module)->stores_literals;
    for (uint32_t i = block->first; i < block->end; i++) {
        struct frame_use *use = &flow->uses[i];
        *use = (struct frame_use){use->block, -1, -1, .escapes = {-1, -1, -1}};
        for (size_t j = 0; j < ARGUMENT_COUNT && flow_is_call(flow, i); j++)
            add_escape(use, machine_argument(&machine, j));
        if (result_address != NO_REGISTER && flow_is_call(flow, i) &&
            !machine.registers[result_address].is_stale)
            add_escape(use, machine.registers[result_address]);
        struct effect effect = flow_step(flow, &machine, i);
        if (effect.load_address.kind == VALUE_FRAME) {
            use->load = (int32_t)effect.load_address.number;
            use->load_size = effect.load_size;
        }
        if (effect.store_address.kind == VALUE_FRAME) {
            use->store = (int32_t)effect.store_address.number;
            use->store_size = effect.store_size;
            use->stores_literal =
                has_literals ? flow->instructions.items[i].operands[1].kind == OPERAND_NUMBER
                             : effect.stored[0].kind == VALUE_NUMBER;
        }
        for (size_t lane = 0; lane < 2 && effect.store_address.kind != VALUE_STACK; lane++)
            add_escape(use, effect.stored[lane]);
    }
}

static bool build(struct flow *flow)
{
    flow->uses = calloc(flow->instructions.count + 1, sizeof *flow->uses);
    AUTO_FREE bool *starts_block = calloc(flow->instructions.count + 1, sizeof *starts_block);
    if (!flow->uses || !starts_block)
        return false;

    struct builder builder = {.flow = flow, .starts_block = starts_block};
    mark_boundaries(&builder);
    do {
        make_blocks(&builder);
        if (builder.failed)
            break;
        enter(&builder, flow_block_of(flow, flow->entry), &flow->initial);
        settle(&builder);
    } while (builder.has_new_boundary);
    jump_tables_deinit(&builder.tables);
    if (builder.failed)
        return false;
    VECTOR_EACH (block, &flow->blocks)
        record_uses(flow, block);
    return !flow->context.is_out_of_memory;
}

struct flow *flow_create(struct module *module, const struct range *parts, size_t part_count,
                         const struct machine *initial, uint32_t frame_origin)
{
    struct arena *arena = &module->program->arena;
    struct flow *flow = calloc(1, sizeof *flow);
    if (!arena_check(arena, flow))
        return NULL;
    flow->module = module;
    flow->context =
        (struct machine_context){module, module->program->target->architecture, frame_origin};
    flow->initial = *initial;
    for (const struct range *part = parts; part < parts + part_count; part++) {
        size_t size = part->end - part->start;
        if (size <= LARGEST_FUNCTION && module_bytes(module, part->start, size))
            arena_check(arena, module_decode(module, *part, &flow->instructions) &&
                                   module_landing_pads(module, part->start, &flow->landing_pads));
    }
    vector_sort(&flow->landing_pads, keyed_compare);
    if (part_count > 1)
        arena_check(arena, vector_sort_by_key(&flow->instructions));
    flow->entry = flow_find_start(flow, parts[0].start);
    if (flow->entry == NO_INSTRUCTION || !arena_check(arena, build(flow))) {
        flow_destroy(flow);
        return NULL;
    }
    vector_trim(&flow->instructions);
    vector_trim(&flow->blocks);
    vector_trim(&flow->facts);
    return flow;
}

void flow_destroy(struct flow *flow)
{
    if (!flow)
        return;
    free_blocks(flow);
    free(flow->blocks.items);
    free(flow->facts.items);
    free(flow->instructions.items);
    free(flow->uses);
    free(flow->landing_pads.items);
    word_map_deinit(&flow->context.steady_slots);
    free(flow);
}
