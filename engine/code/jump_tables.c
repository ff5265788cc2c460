#include "code/jump_tables.h"

#include "debuginfo/symbols.h"

enum { LARGEST_TABLE = 4096 };

void jump_tables_deinit(struct jump_tables *tables)
{
    word_map_deinit(&tables->referenced);
    word_map_deinit(&tables->ends);
}

/// How many entries the check before a jump through a table allows.
static size_t checked_count(const struct flow *flow, const struct block *block)
{
    if (block->predecessors.count != 1)
        return LARGEST_TABLE;
    const struct block *before = &flow->blocks.items[block->predecessors.items[0]];
    const struct instruction *first = &flow->instructions.items[before->first];
    const struct instruction *branch = &flow->instructions.items[before->end - 1], *check = branch;
    bool falls_through = before->end == block->first;
    if (branch->operation != OP_BRANCH || branch->condition != (IF_BELOW_OR_EQUAL | falls_through))
        return LARGEST_TABLE;
    while (check > first && (check == branch || check->keeps_flags))
        check--;
    return check->operation == OP_COMPARE && check->operands[1].kind == OPERAND_NUMBER &&
                   !check->operands[2].kind
               ? MIN((uint64_t)check->operands[1].number + 1, LARGEST_TABLE)
               : LARGEST_TABLE;
}

/// False if the address shows that the table has ended.
static bool find_target(const struct flow *flow, uint64_t address, uint32_t *target)
{
    *target = flow_find_start(flow, address);
    // Clang sends cases that cannot occur to the end of the function.
    return *target != NO_INSTRUCTION || flow_find(flow, address - 1) != NO_INSTRUCTION;
}

static bool list_plain(const struct jump_tables *tables, const struct flow *flow, size_t count,
                       struct value table, index_list *targets)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t place = table.number + i * table.width;
        const uint8_t *bytes = module_bytes(flow->module, place, table.width);
        if (!bytes || (i && word_map_get(&tables->referenced, place)))
            break;
        uint64_t address = table.width == 8
                               ? load_word(bytes)
                               : (uint64_t)table.number + sign_extend(load_unsigned(bytes, 4), 32);
        uint32_t target;
        if (!find_target(flow, address, &target))
            break;
        if (!vector_push(targets, target))
            return false;
    }
    return true;
}

/// Where the block jumps if its instruction `load` reads an entry of its table, or 0.
static uint64_t run_with_entry(struct flow *flow, const struct block *block, uint32_t load,
                               const struct machine *before, uint64_t entry)
{
    struct machine machine = *before;
    struct instruction direct = flow->instructions.items[load];
    direct.operands[1].base = direct.operands[1].index = NO_REGISTER;
    direct.operands[1].number = (int64_t)entry;
    struct effect effect = machine_step(&machine, &flow->context, &direct, load);
    for (uint32_t i = load + 1; i < block->end; i++)
        effect = flow_step(flow, &machine, i);
    return effect.target.kind == VALUE_NUMBER ? effect.target.number : 0;
}

/// Entries of any size are scaled and added to some label, so the code is run with each of them.
static bool list_by_running(struct jump_tables *tables, struct flow *flow,
                            const struct block *block, uint32_t load, size_t count,
                            index_list *targets)
{
    const struct operand *place = &flow->instructions.items[load].operands[1];
    struct machine before;
    flow_state_before(flow, load, &before);
    struct value table = before.registers[place->base];
    if (table.kind != VALUE_NUMBER || !run_with_entry(flow, block, load, &before, table.number))
        return true;
    uint64_t start = table.number, end = word_map_get(&tables->ends, start);
    if (!end) {
        end = module_instruction_set(flow->module)
                  ->table_end(flow->module, flow->instructions.items[flow->entry].address,
                              (struct range){start, start + (uint64_t)LARGEST_TABLE * place->size});
        if (!word_map_set(&tables->ends, start, end))
            return false;
    }
    for (uint64_t entry = start; entry + place->size <= end && count--; entry += place->size) {
        uint32_t target;
        if ((entry > start && (word_map_get(&tables->referenced, entry) ||
                               module_variable_at(flow->module, entry))) ||
            !find_target(flow, run_with_entry(flow, block, load, &before, entry), &target))
            break;
        if (!vector_push(targets, target))
            return false;
    }
    return true;
}

bool jump_tables_list(struct jump_tables *tables, struct flow *flow, const struct block *block,
                      struct value target, index_list *targets)
{
    enum { FARTHEST_LOAD = 32 }; // instructions
    size_t count = checked_count(flow, block);
    if (!module_instruction_set(flow->module)->table_end)
        return target.kind != VALUE_TABLE || list_plain(tables, flow, count, target, targets);
    bool fits = true;
    for (uint32_t i = block->end;
         fits && !targets->count && i-- > block->first && block->end - i < FARTHEST_LOAD;) {
        const struct operand *place = &flow->instructions.items[i].operands[1];
        if (place->kind == OPERAND_MEMORY && place->base != NO_REGISTER &&
            place->index != NO_REGISTER)
            fits = list_by_running(tables, flow, block, i, count, targets);
    }
    return fits;
}
