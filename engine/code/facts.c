#include "code/facts.h"

bool facts_keep(fact_list *list, struct facts *facts, const struct machine *machine)
{
    if (!vector_reserve(list, list->count + MACHINE_REGISTERS + MAX_CELLS))
        return false;
    *facts = (struct facts){list->count, .cell_count = machine->cell_count};
    struct cell *kept = &list->items[list->count];
    for (int32_t i = 0; i < MACHINE_REGISTERS; i++)
        if (machine->registers[i].kind != VALUE_UNKNOWN)
            kept[facts->register_count++] =
                (struct cell){.offset = i, .value = machine->registers[i]};
    memcpy(kept + facts->register_count, machine->cells, facts->cell_count * sizeof *kept);
    list->count += facts->register_count + facts->cell_count;
    return true;
}

static bool merge_value(struct value *value, struct value other)
{
    struct value before = *value;
    if (value->kind != other.kind || value->number != other.number ||
        (value->kind == VALUE_OPAQUE && value->origin != other.origin)) {
        *value = (struct value){0};
    } else {
        value->width = MIN(value->width, other.width);
        value->is_stale |= other.is_stale;
        if (value->origin != other.origin)
            value->origin = NO_INSTRUCTION;
    }
    return value->kind != before.kind || value->width != before.width ||
           value->origin != before.origin;
}

static struct value counterpart(const struct machine *machine, const struct cell *fact)
{
    if (fact->base == VALUE_UNKNOWN)
        return machine->registers[fact->offset];
    for (const struct cell *cell = machine->cells; cell < machine->cells + machine->cell_count;
         cell++)
        if (cell->base == fact->base && cell->offset == fact->offset && cell->size == fact->size)
            return cell->value;
    return (struct value){0};
}

bool facts_merge(fact_list *list, struct facts *facts, const struct machine *machine)
{
    bool changed = false;
    struct cell *kept = &list->items[facts->first];
    for (struct cell *fact = kept, *end = fact + facts->register_count + facts->cell_count;
         fact < end; fact++) {
        changed |= merge_value(&fact->value, counterpart(machine, fact));
        if (fact->value.kind != VALUE_UNKNOWN)
            *kept++ = *fact;
        else if (fact->base == VALUE_UNKNOWN)
            facts->register_count--;
        else
            facts->cell_count--;
    }
    return changed;
}

void facts_restore(const fact_list *list, struct facts facts, struct machine *machine)
{
    memset(machine->registers, 0, sizeof machine->registers);
    machine->flags = (struct flags){0};
    machine->cell_count = facts.cell_count;
    const struct cell *fact = &list->items[facts.first];
    for (size_t i = 0; i < facts.register_count; i++, fact++)
        machine->registers[fact->offset] = fact->value;
    memcpy(machine->cells, fact, facts.cell_count * sizeof *fact);
}
