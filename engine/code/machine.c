#include "code/machine.h"

const uint8_t argument_registers[ARGUMENT_COUNT] = {
    FIRST_ARGUMENT, SECOND_ARGUMENT, THIRD_ARGUMENT, RCX, R8, R9};

static const struct value unknown = {0};

/// In `steady_slots`, which otherwise hold an offset in the frame plus one.
#define UNSTEADY UINT64_MAX

void machine_init(struct machine *machine)
{
    *machine = (struct machine){0};
    machine->registers[FIRST_ARGUMENT] = value_in_frame(0);
    machine->registers[STACK_POINTER] = (struct value){.kind = VALUE_STACK, .width = 8};
}

static void remove_cell(struct machine *machine, uint32_t index)
{
    machine->cell_count--;
    memmove(&machine->cells[index], &machine->cells[index + 1],
            (machine->cell_count - index) * sizeof *machine->cells);
}

void machine_remember(struct machine *machine, struct value address, uint8_t size,
                      struct value value)
{
    for (uint32_t i = machine->cell_count; i--;) {
        const struct cell *cell = &machine->cells[i];
        if (cell->base == address.kind && cell->offset < address.number + size &&
            address.number < cell->offset + cell->size)
            remove_cell(machine, i);
    }
    if (value.kind == VALUE_UNKNOWN)
        return;
    if (machine->cell_count == MAX_CELLS) {
        // All else hangs on the frame's address, so a copy of that goes last.
        uint32_t oldest = 0;
        while (oldest < MAX_CELLS / 2 && (value_is_frame(machine->cells[oldest].value) ||
                                          machine->cells[oldest].value.is_seeded))
            oldest++;
        remove_cell(machine, oldest);
    }
    machine->cells[machine->cell_count++] =
        (struct cell){address.kind, size, (int32_t)address.number, value};
}

void machine_seed(struct machine *machine, int32_t offset, uint8_t size, struct value value)
{
    machine_remember(machine, value_in_frame(offset), size, value);
}

struct value machine_peek(const struct machine *machine, const struct machine_context *context,
                          struct value address, uint8_t size)
{
    if (!machine_can_track(address))
        return unknown;
    for (const struct cell *cell = machine->cells; cell < machine->cells + machine->cell_count;
         cell++) {
        int64_t skipped = address.number - cell->offset;
        if (cell->base != address.kind || skipped < 0 || skipped + size > cell->size)
            continue;
        struct value value = cell->value;
        if (skipped && (value.kind != VALUE_NUMBER || skipped + size > value.width))
            return unknown;
        if (skipped)
            value.number = (int64_t)((uint64_t)value.number >> 8 * skipped);
        return value_narrow(value, size);
    }
    uint64_t steady = address.kind == VALUE_STACK && size == 8
                          ? word_map_get(&context->steady_slots, address.number)
                          : 0;
    return steady && steady != UNSTEADY ? value_in_frame((int64_t)steady - 1) : unknown;
}

void machine_forget(struct machine *machine, uint32_t origin)
{
    for (size_t i = 0; i < MACHINE_REGISTERS; i++)
        if (machine->registers[i].kind == VALUE_OPAQUE && machine->registers[i].origin == origin)
            machine->registers[i] = unknown;
    for (uint32_t i = machine->cell_count; i--;)
        if (machine->cells[i].value.kind == VALUE_OPAQUE &&
            machine->cells[i].value.origin == origin)
            remove_cell(machine, i);
}

void machine_note_stack_store(struct machine_context *context, int64_t offset, struct value value)
{
    uint64_t before = word_map_get(&context->steady_slots, offset);
    uint64_t now = value.kind == VALUE_FRAME && value.number >= 0 ? value.number + 1UL : UNSTEADY;
    if (now != before && !word_map_set(&context->steady_slots, offset, before ? UNSTEADY : now))
        context->is_out_of_memory = true;
}
