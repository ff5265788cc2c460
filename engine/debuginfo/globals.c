#include "debuginfo/globals.h"

#include "base/text.h"
#include "debuginfo/units.h"

static void add_global(struct module *module, Dwarf_Die *die, const char *producer,
                       global_list *globals)
{
    Dwarf_Op *location;
    size_t count;
    if (dwarf_tag(die) != DW_TAG_variable ||
        dwarf_getlocation(dwarf_attr(die, DW_AT_location, &(Dwarf_Attribute){0}), &location,
                          &count) ||
        count != 1 || location->atom != DW_OP_addr)
        return;
    // A linker's placeholder is 0, 1 or all ones, plus the offset into the symbol.
    uint64_t address = location->number + module->dwarf_bias;
    bool is_kept =
        location->number + 1 > 2 && (module->image_dwarf || range_contains(module->range, address));
    arena_check(&module->program->arena,
                vector_push(globals, {producer, dwarf_diename(die), is_kept ? address : 0,
                                      die_number(die, DW_AT_byte_size, 0), entry_from_die(die)}));
}

void module_list_globals(struct module *module, const char *producer_prefix, global_list *globals)
{
    Dwarf *dwarf = module_dwarf(module);
    Dwarf_Die root;
    for (Dwarf_CU *cu = NULL; dwarf && !dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &root, NULL);) {
        const char *producer = die_string(&root, DW_AT_producer);
        if (!text_starts_with(producer, producer_prefix))
            continue;
        EACH_CHILD (child, &root)
            add_global(module, &child, producer + strlen(producer_prefix), globals);
    }
}
