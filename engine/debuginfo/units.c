#include "debuginfo/units.h"

#include "base/text.h"
#include "debuginfo/debug_files.h"
#include "debuginfo/dwarf_sections.h"
#include "debuginfo/names.h"
#include "debuginfo/split_units.h"

/// Far deeper than programs nest namespaces, classes and blocks.
enum { DEEPEST_ENTRY = 200 };

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &(Dwarf_Attribute){0}));
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
    bool flag;
    return !dwarf_formflag(dwarf_attr_integrate(die, attribute, &(Dwarf_Attribute){0}), &flag) &&
           flag;
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &(Dwarf_Attribute){0}), &number)
               ? otherwise
               : number;
}

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *result)
{
    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &(Dwarf_Attribute){0}), result);
}

static const uint8_t *find_end(Dwarf_Die *root)
{
    Dwarf *dwarf = dwarf_cu_getdwarf(root->cu);
    Dwarf_Off start = dwarf_dieoffset(root), end;
    // Asking for the last byte makes libdw check that the section has it.
    Dwarf_Die last;
    return dwarf_tag(root) == DW_TAG_compile_unit &&
                   !dwarf_nextcu(dwarf, start - dwarf_cuoffset(root), &end, NULL, NULL, NULL,
                                 NULL) &&
                   end > start && dwarf_offdie(dwarf, end - 1, &last) && last.cu == root->cu
               ? (const uint8_t *)last.addr + 1
               : NULL;
}

struct unit *module_unit_of(struct module *module, Dwarf_Die *die)
{
    struct program *program = module->program;
    struct unit *unit = word_map_get_pointer(&program->units, (uintptr_t)die->cu);
    if (unit)
        return unit;
    unit = arena_allocate(&program->arena, sizeof *unit);
    if (!unit || !dwarf_diecu(die, &unit->root, NULL, NULL))
        return NULL;
    unit->module = module;
    unit->line_root = unit->root;
    unit->end = find_end(&unit->root);
    unit->is_partial = dwarf_tag(&unit->root) == DW_TAG_partial_unit;
    unit->is_rust =
        dwarf_srclang(&unit->root) == DW_LANG_Rust ||
        (unit->is_partial && module->has_rust && !dwarf_hasattr(&unit->root, DW_AT_language));
    bool stored = word_map_set(&program->units, (uintptr_t)die->cu, (uintptr_t)unit);
    return arena_check(&program->arena, stored) ? unit : NULL;
}

void program_free_units(struct program *program)
{
    for (size_t i = 0; i < program->units.capacity; i++) {
        struct unit *unit = (struct unit *)(uintptr_t)program->units.entries[i].value;
        if (!unit)
            continue;
        free(unit->functions.items);
        free(unit->containers.items);
        free(unit->variables.items);
        word_map_deinit(&unit->paths);
        word_map_deinit(&unit->sources);
    }
    word_map_deinit(&program->units);
}

Dwarf *module_dwarf(struct module *module)
{
    if (module->has_sought_dwarf || !module->file.elf)
        return module->file.elf ? module->dwarf : module->image_dwarf;
    module->has_sought_dwarf = true;
    module->dwarf_bias = module->bias;
    bool is_own = elf_has_dwarf(module->elf);
    struct elf_file *file = is_own ? &module->file : module_debug_file(module);
    module->dwarf_path = is_own ? module->real_path : module->debug_path;
    if (!elf_has_dwarf(file->elf) || !module_find_shared_file(module, file->elf))
        return NULL;
    module->shared_dwarf = module_begin_dwarf(module, module->shared_file.elf);
    module->dwarf = module_begin_own_dwarf(module, file);
    if (module->dwarf && module->shared_dwarf)
        dwarf_setalt(module->dwarf, module->shared_dwarf);
    return module->dwarf;
}

static bool step_to_next_unit(struct module *module, Dwarf_CU **cursor, uint8_t *type,
                              Dwarf_Die *root)
{
    Dwarf *dwarf = *cursor ? dwarf_cu_getdwarf(*cursor) : module_dwarf(module);
    if (!dwarf || !dwarf_get_units(dwarf, *cursor, cursor, NULL, type, root, NULL))
        return dwarf;
    Dwarf *shared = module->shared_dwarf;
    return shared && dwarf != shared &&
           !dwarf_get_units(shared, NULL, cursor, NULL, type, root, NULL);
}

struct unit *module_next_unit(struct module *module, Dwarf_CU **cursor)
{
    Dwarf_Die root;
    uint8_t type;
    while (step_to_next_unit(module, cursor, &type, &root)) {
        struct unit *unit = module_unit_of(module, &root);
        if (!unit)
            continue;
        unit->is_skeleton = type == DW_UT_skeleton;
        return unit;
    }
    return NULL;
}

struct unit *unit_in_full(struct unit *unit)
{
    if (!unit->is_skeleton)
        return unit;
    if (unit->full)
        return unit->full;
    Dwarf_Die root;
    struct unit *split = module_find_split_root(unit->module, &unit->root, &root)
                             ? module_unit_of(unit->module, &root)
                             : NULL;
    unit->full = split ? split : unit;
    unit->full->line_root = unit->root;
    return unit->full;
}

/// Clang writes no .debug_aranges, without which libdw finds no unit by address.
void module_list_units(struct module *module)
{
    if (module->has_listed_units)
        return;
    module->has_listed_units = true;
    Dwarf_CU *cursor = NULL;
    for (struct unit *unit; (unit = module_next_unit(module, &cursor));) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit->root, at, &base, &start, &end)) > 0;) {
            struct range range = {start + module->dwarf_bias, end + module->dwarf_bias};
            // The linker moves the ranges of code that it discards to address 0.
            if (start && start < end)
                arena_check(&module->program->arena, vector_push(&module->units, {range, unit}));
        }
    }
    vector_sort(&module->units, keyed_compare);
}

struct unit *module_unit_at(struct module *module, uint64_t address)
{
    module_list_units(module);
    const struct unit_range *found = vector_floor(&module->units, address);
    if (!found || address >= found->range.end)
        return NULL;
    // Each unit that uses an inline function describes the copy that the linker kept, which came
    // from the first of them; the others may have been compiled differently.
    while (found > module->units.items && found[-1].range.start == found->range.start &&
           address < found[-1].range.end)
        found--;
    return unit_in_full(found->unit);
}

static void index_code(struct unit *unit, Dwarf_Die *function)
{
    uint64_t bias = unit->module->dwarf_bias;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;)
        if (start && start < end)
            arena_check(&unit->module->program->arena,
                        vector_push(&unit->functions, {{start + bias, end + bias}, *function}));
}

static void *index_children(struct unit *unit, Dwarf_Die *parent, uint32_t container, int depth);

/// Returns the place after the entry's children, if it has been through them.
static void *index_entry(struct unit *unit, Dwarf_Die *die, uint32_t container, int depth)
{
    struct arena *arena = &unit->module->program->arena;
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_subprogram && !dwarf_hasattr(die, DW_AT_declaration))
        index_code(unit, die);
    if (tag == DW_TAG_variable && unit->is_rust && !depth)
        arena_check(arena, vector_push(&unit->variables, *die));
    bool is_named_scope = tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
                          tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
                          tag == DW_TAG_subprogram;
    if (!is_named_scope && tag != DW_TAG_lexical_block && tag != DW_TAG_enumeration_type)
        return NULL;
    uint32_t index = unit->containers.count;
    // What is declared in a Rust function is in a namespace of the function's name.
    return arena_check(arena,
                       vector_push(&unit->containers, {(uintptr_t)die->addr, container, *die})) &&
                   depth < DEEPEST_ENTRY && !(unit->is_rust && tag == DW_TAG_subprogram)
               ? index_children(unit, die, index, depth + 1)
               : NULL;
}

/// LLVM writes no DW_AT_sibling, so libdw would go through the children again at every level to
/// find an entry's sibling. It does say where a list of children ends, which is where that sibling
/// starts.
static void *index_children(struct unit *unit, Dwarf_Die *parent, uint32_t container, int depth)
{
    Dwarf_Die child, next;
    if (dwarf_child(parent, &child))
        return NULL;
    for (;; child = next) {
        uint8_t *after = index_entry(unit, &child, container, depth);
        if (after && unit->end && after < unit->end) {
            if (!*after)
                return after + 1;
            next = (Dwarf_Die){.addr = after, .cu = child.cu};
            continue;
        }
        int status = dwarf_siblingof(&child, &next);
        if (status)
            return status > 0 && next.addr ? (uint8_t *)next.addr + 1 : NULL;
    }
}

void unit_index(struct unit *unit)
{
    if (unit->is_indexed)
        return;
    unit->is_indexed = true;
    index_children(unit, &unit->root, ASCOPE_NONE, 0);
    vector_sort(&unit->functions, keyed_compare);
}

Dwarf_Die *unit_function_at(struct unit *unit, uint64_t address)
{
    unit_index(unit);
    struct function_range *found = vector_floor(&unit->functions, address);
    return found && address < found->range.end ? &found->die : NULL;
}

/// Takes "." and "name/.." out of a path: Clang reaches the standard headers through "../..".
static void simplify_path(char *path)
{
    for (char *at; (at = strstr(path, "/./"));)
        memmove(at, at + 2, strlen(at + 2) + 1);
    for (char *at; (at = strstr(path, "/../"));) {
        char *parent = memrchr(path, '/', at - path);
        if (!parent)
            return;
        memmove(parent, at + 3, strlen(at + 3) + 1);
    }
}

const char *unit_path(struct unit *unit, const char *name)
{
    char *path = name ? word_map_get_pointer(&unit->paths, (uintptr_t)name) : NULL;
    if (path || !name)
        return path;
    struct arena *arena = &unit->module->program->arena;
    const char *directory = die_string(&unit->line_root, DW_AT_comp_dir);
    path = name[0] != '/' && text_starts_with(directory, "/")
               ? arena_format(arena, "%s/%s", directory, name)
               : arena_string(arena, name);
    if (path) {
        simplify_path(path);
        arena_check(arena, word_map_set(&unit->paths, (uintptr_t)name, (uintptr_t)path));
    }
    return path;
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

Dwarf_Die *die_container(struct module *module, Dwarf_Die *die)
{
    struct unit *unit = module_unit_of(module, die);
    if (!unit)
        return NULL;
    unit_index(unit);
    const struct container *self = vector_floor(&unit->containers, (uintptr_t)die->addr);
    return self && self->die.addr == die->addr && self->parent != ASCOPE_NONE
               ? &unit->containers.items[self->parent].die
               : NULL;
}

static const char *qualify(struct module *module, Dwarf_Die *entry, int depth)
{
    Dwarf_Die die = declaration_of(*entry);
    const char *name = dwarf_diename(&die);
    Dwarf_Die *container = depth < DEEPEST_ENTRY ? die_container(module, &die) : NULL;
    const char *outer = container ? qualify(module, container, depth + 1) : NULL;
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
