/// Where DWARF says that a variable of static storage is.
#include "debuginfo/name_index.h"
#include "debuginfo/units.h"

static bool read_constant(const Dwarf_Op *operation, uint64_t *number)
{
    bool is_literal = operation->atom >= DW_OP_lit0 && operation->atom <= DW_OP_lit31;
    *number = is_literal ? (uint64_t)(operation->atom - DW_OP_lit0) : operation->number;
    return is_literal || operation->atom == DW_OP_constu;
}

static bool read_shrinking(const Dwarf_Op *operations, size_t count, struct shrinking *shrunk)
{
    if (count != 7 || operations[1].atom != DW_OP_deref_size || operations[1].number != 1 ||
        operations[3].atom != DW_OP_mul || operations[5].atom != DW_OP_plus ||
        operations[6].atom != DW_OP_stack_value)
        return false;
    return read_constant(&operations[2], &shrunk->factor) &&
           read_constant(&operations[4], &shrunk->addend);
}

bool entry_locate_variable(struct module *module, struct entry entry, struct named_value *value)
{
    Dwarf_Die die = entry_to_die(entry);
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(&die, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &operations, &count) || !count)
        return false;
    uint8_t first = operations[0].atom, last = operations[count - 1].atom;
    bool is_indexed = first == DW_OP_addrx || first == DW_OP_GNU_addr_index ||
                      first == DW_OP_constx || first == DW_OP_GNU_const_index;
    value->value = operations->number;
    if (is_indexed &&
        (dwarf_getlocation_attr(&location, operations, &indexed) ||
         (dwarf_formaddr(&indexed, &value->value) && dwarf_formudata(&indexed, &value->value))))
        return false;
    if (count == 2 && (last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address)) {
        value->kind = NAMED_THREAD_LOCAL;
        return true;
    }
    // On some machines, neighbouring variables are reached from one address.
    bool is_offset = count == 2 && last == DW_OP_plus_uconst;
    value->value += module->dwarf_bias + (is_offset ? operations[1].number : 0);
    return (count == 1 || is_offset || read_shrinking(operations, count, &value->shrunk)) &&
           (first == DW_OP_addr || is_indexed) && operations->number + is_indexed &&
           range_contains(module->range, value->value);
}
