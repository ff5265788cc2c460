#include "debuginfo/units.h"

#include "base/text.h"
#include "debuginfo/debug_files.h"
#include "debuginfo/dwarf_sections.h"
#include "debuginfo/split_units.h"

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

/// A unit starts with its length.
static uint8_t *find_end(const struct unit *unit)
{
    uint64_t length = load_unsigned(unit->start, sizeof(uint32_t));
    uintptr_t end =
        (uintptr_t)unit->start + sizeof(uint32_t) +
        (length == DWARF3_LENGTH_64_BIT ? WORD_SIZE + load_word(unit->start + sizeof(uint32_t))
                                        : length);
    // Asking for the last byte makes libdw check that the section has it.
    Dwarf_Die last;
    return end > (uintptr_t)unit->root.addr &&
                   dwarf_die_addr_die(dwarf_cu_getdwarf(unit->root.cu), (void *)(end - 1), &last) &&
                   last.cu == unit->root.cu
               ? (uint8_t *)end
               : unit->root.addr;
}

struct unit *module_unit_of(struct module *module, const Dwarf_Die *die)
{
    struct program *program = module->program;
    struct unit *unit = word_map_get_pointer(&program->units, (uintptr_t)die->cu);
    if (unit)
        return unit;
    unit = arena_allocate(&program->arena, sizeof *unit);
    if (!unit || !dwarf_cu_die(die->cu, &unit->root, NULL, NULL, NULL, NULL, NULL, NULL))
        return NULL;
    unit->module = module;
    unit->line_root = unit->root;
    unit->start = (uint8_t *)unit->root.addr - dwarf_cuoffset(&unit->root);
    unit->end = find_end(unit);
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
        word_map_deinit(&unit->other_abbreviations);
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
    arena_check(&module->program->arena, vector_sort_by_key(&module->units));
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

size_t module_count_split_units(struct module *module)
{
    size_t count = 0;
    Dwarf_CU *cursor = NULL;
    for (struct unit *unit; (unit = module_next_unit(module, &cursor));)
        count += unit_in_full(unit) != unit;
    return count;
}
