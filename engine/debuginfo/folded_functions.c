#include "debuginfo/folded_functions.h"

#include "base/text.h"
#include "debuginfo/units.h"

/// Entries of types and of inlined functions may stand between a function and its sequels.
enum { FARTHEST_SEQUEL = 256 };

bool module_may_hide_folded_functions(const struct module *module)
{
    return elf_section(module->file.elf, ".note.gnu.gold-version");
}

static void find_sequels(const struct module *module, Dwarf_Die die,
                         struct folded_function *function)
{
    size_t stem = strcspn(function->symbol, "."), count = 0;
    for (int i = 0; i < FARTHEST_SEQUEL && count < MOST_SEQUELS && !dwarf_siblingof(&die, &die);
         i++) {
        Dwarf_Addr base, start, end;
        if (dwarf_tag(&die) != DW_TAG_subprogram || dwarf_ranges(&die, 0, &base, &start, &end) <= 0)
            continue;
        const char *symbol = die_string(&die, DW_AT_linkage_name);
        if (!symbol || strcspn(symbol, ".") != stem || memcmp(symbol, function->symbol, stem) != 0)
            return;
        if (start)
            function->sequels[count++] =
                (struct range){start + module->dwarf_bias, end + module->dwarf_bias};
    }
}

static size_t count_sequels(const struct folded_function *function)
{
    return !!function->sequels[0].start + !!function->sequels[1].start;
}

static bool add_function(struct module *module, Dwarf_Die *die, folded_functions *list)
{
    const char *symbol = die_string(die, DW_AT_linkage_name);
    struct folded_function function = {symbol ? symbol : die_qualified_name(module, die),
                                       die_number(die, DW_AT_decl_line, 0)};
    Dwarf_Addr base, start, end;
    ptrdiff_t second = dwarf_ranges(die, 0, &base, &start, &end);
    if (second > 0 && dwarf_ranges(die, second, &base, &start, &end) > 0 && start)
        function.cold_part = (struct range){start + module->dwarf_bias, end + module->dwarf_bias};
    if (symbol)
        find_sequels(module, *die, &function);
    // Each unit that uses an inline function describes it, and a sequel may be folded into its
    // first.
    VECTOR_EACH (other, list) {
        if (other->line != function.line || !text_equals(other->symbol, function.symbol))
            continue;
        if (count_sequels(&function) > count_sequels(other))
            *other = function;
        return true;
    }
    return !function.symbol || list->count == MOST_FOLDED || vector_push(list, function);
}

static bool add_functions_of(struct unit *unit, uint64_t start, folded_functions *list)
{
    unit_index(unit);
    struct function_range *last = vector_floor(&unit->functions, start);
    for (size_t i = last ? last - unit->functions.items + 1 : 0;
         i-- && unit->functions.items[i].range.start == start;)
        if (!add_function(unit->module, &unit->functions.items[i].die, list))
            return false;
    return true;
}

bool module_list_folded_functions(struct module *module, uint64_t start, folded_functions *list)
{
    list->count = 0;
    module_list_units(module);
    const struct unit_range *last = vector_floor(&module->units, start),
                            *ranges = module->units.items;
    const struct unit *searched = NULL;
    for (size_t i = last ? last - ranges + 1 : 0;
         i-- && ranges[i].range.start == last->range.start;) {
        if (ranges[i].unit != searched &&
            !add_functions_of(unit_in_full(ranges[i].unit), start, list))
            return false;
        searched = ranges[i].unit;
    }
    return true;
}
