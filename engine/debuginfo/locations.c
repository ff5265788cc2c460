#include "debuginfo/locations.h"

#include "debuginfo/types.h"
#include "debuginfo/units.h"

static bool is_in(const Dwarf_Op *op, unsigned first, unsigned last)
{
    return op->atom >= first && op->atom <= last;
}

/// `first` is the operation of its kind for register 0.
static bool read_register(const struct function *function, const Dwarf_Op *op, unsigned first,
                          unsigned *number)
{
    unsigned found = is_in(op, first, first + 31)
                         ? architecture_register(function->module->program->target->architecture,
                                                 op->atom - first)
                         : NO_REGISTER;
    if (found < PROGRAM_COUNTER)
        *number = found;
    return found < PROGRAM_COUNTER;
}

static bool read_frame_base(const struct function *function, unsigned *base)
{
    Dwarf_Die die = entry_to_die(function->scopes.items[0].entry);
    Dwarf_Op *op;
    size_t count;
    Dwarf_Attribute attribute;
    if (!dwarf_attr(&die, DW_AT_frame_base, &attribute) ||
        dwarf_getlocation(&attribute, &op, &count) || count != 1)
        return false;
    *base = BASE_CALL_FRAME;
    return op->atom == DW_OP_call_frame_cfa || read_register(function, op, DW_OP_reg0, base);
}

static bool read_base(const struct function *function, const Dwarf_Op *op,
                      struct location_piece *piece)
{
    piece->base = BASE_CONSTANT;
    piece->offset = (int64_t)op->number;
    if (op->atom == DW_OP_fbreg)
        return read_frame_base(function, &piece->base);
    if (read_register(function, op, DW_OP_breg0, &piece->base))
        return true;
    if (read_register(function, op, DW_OP_reg0, &piece->base)) {
        piece->is_value = true;
    } else if (is_in(op, DW_OP_lit0, DW_OP_lit31)) {
        piece->offset = op->atom - DW_OP_lit0;
    } else {
        return is_in(op, DW_OP_const1u, DW_OP_consts);
    }
    return true;
}

static bool read_piece(const struct function *function, const Dwarf_Op *op, const Dwarf_Op *end,
                       struct location_piece *piece)
{
    if (op == end || !read_base(function, op++, piece))
        return false;
    for (; op < end && op->atom == DW_OP_plus_uconst; op++)
        piece->offset += (int64_t)op->number;
    if (op < end && (op->atom == DW_OP_deref || op->atom == DW_OP_deref_size)) {
        piece->is_indirect = true;
        for (op++; op < end && op->atom == DW_OP_plus_uconst; op++)
            piece->further += (int64_t)op->number;
    }
    if (op < end && op->atom == DW_OP_stack_value) {
        op++;
        // The value at an address is the same as a piece that is there.
        piece->is_value = !piece->is_indirect || piece->further;
        piece->is_indirect &= piece->is_value;
    }
    return op == end;
}

static void read_pieces(const struct function *function, const Dwarf_Op *ops, size_t count,
                        uint64_t whole_size, struct location *location)
{
    const Dwarf_Op *end = ops + count;
    uint32_t start = 0;
    while (ops < end && location->count < MAX_LOCATION_PIECES) {
        const Dwarf_Op *last = ops;
        while (last < end && last->atom != DW_OP_piece)
            last++;
        struct location_piece piece = {.start = start,
                                       .size = last < end ? last->number : whole_size};
        if (read_piece(function, ops, last, &piece))
            location->pieces[location->count++] = piece;
        start += piece.size;
        ops = last < end ? last + 1 : end;
    }
}

bool variable_next_location(const struct function *function, const struct variable *variable,
                            struct location_cursor *cursor, struct location *location)
{
    Dwarf_Die die = entry_to_die(variable->entry);
    uint64_t size = variable_type(function, variable)->size;
    *location = (struct location){.code = {0, UINT64_MAX}, .is_permanent = true};
    Dwarf_Attribute attribute;
    if (!dwarf_attr(&die, DW_AT_location, &attribute)) {
        Dwarf_Word constant;
        if (cursor->offset++ || !dwarf_attr_integrate(&die, DW_AT_const_value, &attribute) ||
            size > WORD_SIZE || dwarf_formudata(&attribute, &constant))
            return false;
        location->pieces[location->count++] = (struct location_piece){
            .size = size, .base = BASE_CONSTANT, .offset = (int64_t)constant, .is_value = true};
        return true;
    }

    Dwarf_Addr start, end;
    Dwarf_Op *ops;
    size_t count;
    cursor->offset =
        dwarf_getlocations(&attribute, cursor->offset, &cursor->base, &start, &end, &ops, &count);
    if (cursor->offset <= 0)
        return false;
    location->is_permanent = end == UINT64_MAX;
    if (!location->is_permanent)
        location->code = (struct range){start + function->module->dwarf_bias,
                                        end + function->module->dwarf_bias};
    read_pieces(function, ops, count, size, location);
    return true;
}
