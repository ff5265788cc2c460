#include "debuginfo/entry_walk.h"
#include "debuginfo/names.h"

/// Far deeper than programs nest namespaces, classes and blocks.
enum { DEEPEST_ENTRY = 200 };

static void index_code(struct unit *unit, Dwarf_Die function)
{
    uint64_t bias = unit->module->dwarf_bias;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&function, at, &base, &start, &end)) > 0;)
        if (start && start < end)
            arena_check(&unit->module->program->arena,
                        vector_push(&unit->functions, {{start + bias, end + bias}, function}));
}

static bool is_container(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block;
}

static void index_children(struct entry_walk *walk, uint32_t parent, int depth)
{
    struct unit *unit = walk->unit;
    struct arena *arena = &unit->module->program->arena;
    for (const struct abbreviation *entry; (entry = entry_walk_next(walk));) {
        if (entry->has_addresses && entry->tag == DW_TAG_subprogram && !entry->is_declaration)
            index_code(unit, entry_walk_die(walk));
        if (!depth && unit->is_rust && entry->tag == DW_TAG_variable)
            arena_check(arena, vector_push(&unit->variables, entry_walk_die(walk)));
        uint32_t index = unit->containers.count;
        bool is_listed =
            is_container(entry->tag) &&
            arena_check(arena, vector_push(&unit->containers, {(uintptr_t)walk->place, parent}));
        // What is declared in a Rust function is in a namespace of the function's name.
        if (is_listed && entry->has_children && depth < DEEPEST_ENTRY &&
            !(unit->is_rust && entry->tag == DW_TAG_subprogram))
            index_children(walk, index, depth + 1);
        else if (entry->has_children)
            entry_walk_skip(walk, entry);
        if (is_listed)
            unit->containers.items[index].end = unit->containers.count;
    }
}

void unit_index(struct unit *unit)
{
    struct entry_walk walk;
    if (unit->is_indexed || !entry_walk_enter(&walk, unit->module, &unit->root))
        return;
    unit->is_indexed = true;
    index_children(&walk, ASCOPE_NONE, 0);
    vector_sort(&unit->functions, keyed_compare);
}

Dwarf_Die *unit_function_at(struct unit *unit, uint64_t address)
{
    unit_index(unit);
    struct function_range *found = vector_floor(&unit->functions, address);
    return found && address < found->range.end ? &found->die : NULL;
}

bool die_container(struct module *module, const Dwarf_Die *die, Dwarf_Die *container)
{
    struct unit *unit = module_unit_of(module, die);
    if (!unit)
        return false;
    unit_index(unit);
    const struct container *self = vector_floor(&unit->containers, (uintptr_t)die->addr);
    if (!self || self->place != (uintptr_t)die->addr || self->parent == ASCOPE_NONE)
        return false;
    *container = container_die(unit, &unit->containers.items[self->parent]);
    return true;
}

/// Goes to the entry that stands inside the namespaces and classes.
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute link;
    for (int hops = 0; hops < 4 && (dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
                                    dwarf_attr(&die, DW_AT_specification, &link));
         hops++)
        dwarf_formref_die(&link, &die);
    return die;
}

static const char *qualify(struct module *module, Dwarf_Die *entry, int depth)
{
    Dwarf_Die die = declaration_of(*entry);
    const char *name = dwarf_diename(&die);
    Dwarf_Die container;
    const char *outer = depth < DEEPEST_ENTRY && die_container(module, &die, &container)
                            ? qualify(module, &container, depth + 1)
                            : NULL;
    int tag = dwarf_tag(&die);
    if (!name && tag != DW_TAG_namespace && tag != DW_TAG_lexical_block)
        name = "{lambda}";
    return outer && name ? arena_format(&module->program->arena, "%s::%s", outer, name)
           : name        ? name
                         : outer;
}

const char *die_qualified_name(struct module *module, Dwarf_Die *die)
{
    return name_tidy(&module->program->arena, qualify(module, die, 0));
}
