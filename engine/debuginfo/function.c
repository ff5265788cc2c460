#include "base/text.h"
#include "debuginfo/elf_files.h"
#include "debuginfo/entry_walk.h"
#include "debuginfo/line_table.h"
#include "debuginfo/names.h"
#include "debuginfo/types.h"

enum { DEEPEST_SCOPE = 500 };

/// libdw has unpacked the section by now, if it was compressed.
static struct byte_reader section_bytes(Elf *elf, const char *name, const char *packed_name)
{
    Elf_Scn *section = elf_section(elf, name);
    const Elf_Data *data = elf_getdata(section ? section : elf_section(elf, packed_name), NULL);
    return data && data->d_buf ? (struct byte_reader){data->d_buf, data->d_size}
                               : (struct byte_reader){0};
}

static struct line_table *line_table_of(struct unit *unit)
{
    if (unit->has_sought_lines)
        return unit->lines;
    unit->has_sought_lines = true;
    Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(unit->line_root.cu));
    struct line_sections sections = {section_bytes(elf, ".debug_line", ".zdebug_line"),
                                     section_bytes(elf, ".debug_line_str", ".zdebug_line_str"),
                                     section_bytes(elf, ".debug_str", ".zdebug_str")};
    unit->lines = line_table_open(&unit->module->program->arena, &sections,
                                  die_number(&unit->line_root, DW_AT_stmt_list, UINT64_MAX),
                                  die_string(&unit->line_root, DW_AT_comp_dir));
    return unit->lines;
}

static const char *file_path(struct unit *unit, uint64_t index)
{
    struct line_table *table = line_table_of(unit);
    return table ? unit_path(unit, line_table_file(table, index)) : NULL;
}

static struct position read_position(struct module *module, Dwarf_Die *die, unsigned file,
                                     unsigned line, unsigned column)
{
    struct position position = {.line = die_number(die, line, 0),
                                .column = die_number(die, column, 0)};
    // The number counts in the unit where the attribute stands.
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die root;
    struct unit *unit;
    if (dwarf_attr_integrate(die, file, &attribute) && !dwarf_formudata(&attribute, &index) &&
        dwarf_cu_die(attribute.cu, &root, NULL, NULL, NULL, NULL, NULL, NULL) &&
        (unit = module_unit_of(module, &root)))
        position.file = file_path(unit, index);
    return position;
}

static struct position read_declaration(struct module *module, Dwarf_Die *die)
{
    return read_position(module, die, DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column);
}

struct position entry_position(struct module *module, struct entry entry)
{
    Dwarf_Die die = entry_to_die(entry);
    return die.addr ? read_declaration(module, &die) : (struct position){0};
}

const char *entry_description(struct entry entry)
{
    Dwarf_Die die = entry_to_die(entry);
    return die.addr ? die_string(&die, DW_AT_description) : NULL;
}

static bool is_constant(Dwarf_Die *variable, const char *name)
{
    Dwarf_Die type;
    int tag = die_reference(variable, DW_AT_type, &type) ? dwarf_tag(&type) : 0;
    return tag == DW_TAG_const_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type || !strcmp(name, "this");
}

static bool add_name(struct function *function, Dwarf_Die *die, uint32_t scope)
{
    const char *name = dwarf_diename(die);
    if (!name)
        return true;
    struct position declared = read_declaration(function->module, die);
    if (dwarf_tag(die) == DW_TAG_label)
        return vector_push(&function->labels, {name, declared});
    return vector_push(&function->variables,
                       {.name = name,
                        .scope = scope,
                        .declared = declared,
                        .is_parameter = dwarf_tag(die) == DW_TAG_formal_parameter,
                        .is_artificial = die_flag(die, DW_AT_artificial),
                        .is_constant = is_constant(die, name),
                        .entry = entry_from_die(die)});
}

/// `walk` stands before the scope's children, or is NULL if there are none.
static bool add_scope(struct function *function, Dwarf_Die *die, struct entry_walk *walk,
                      enum scope_kind kind, uint32_t parent, bool is_own, int depth)
{
    struct scope scope = {.kind = kind,
                          .parent = parent,
                          .first_range = function->ranges.count,
                          .entry = entry_from_die(die)};
    uint64_t bias = function->module->dwarf_bias;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (!vector_push(&function->ranges, {start + bias, end + bias}))
            return false;
    scope.range_count = function->ranges.count - scope.first_range;
    uint32_t index = function->scopes.count;
    if (!vector_push(&function->scopes, scope))
        return false;

    for (const struct abbreviation *entry; walk && (entry = entry_walk_next(walk));) {
        Dwarf_Die child = entry_walk_die(walk);
        int tag = entry->tag;
        bool is_block = tag == DW_TAG_lexical_block, added = true;
        if ((is_block || tag == DW_TAG_inlined_subroutine) && depth < DEEPEST_SCOPE) {
            added = add_scope(function, &child, entry->has_children ? walk : NULL,
                              is_block ? SCOPE_BLOCK : SCOPE_INLINED, index, is_own && is_block,
                              depth + 1);
        } else {
            if (is_own &&
                (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter || tag == DW_TAG_label))
                added = add_name(function, &child, index);
            entry_walk_skip(walk, entry);
        }
        if (!added)
            return false;
    }
    function->scopes.items[index].end = function->scopes.count;
    return true;
}

const struct function *unit_load_function(struct unit *unit, Dwarf_Die *die)
{
    struct program *program = unit->module->program;
    struct arena *arena = &program->arena;
    struct function *function = word_map_get_pointer(&program->functions, (uintptr_t)die->addr);
    if (function || !(function = arena_allocate(arena, sizeof *function)))
        return function;

    function->module = unit->module;
    function->unit = unit;
    function->declared = read_declaration(unit->module, die);
    struct entry_walk walk;
    bool has_children = entry_walk_enter(&walk, unit->module, die);
    arena_check(arena, add_scope(function, die, has_children ? &walk : NULL, SCOPE_FUNCTION,
                                 ASCOPE_NONE, true, 0));
    arena_adopt(arena, &function->scopes);
    arena_adopt(arena, &function->ranges);
    arena_adopt(arena, &function->variables);
    arena_adopt(arena, &function->labels);
    if (arena->failed)
        return NULL;
    arena_check(arena,
                word_map_set(&program->functions, (uintptr_t)die->addr, (uintptr_t)function));
    return function;
}

const struct function *module_function_info(struct module *module, uint64_t address)
{
    struct unit *unit = module_unit_at(module, address);
    Dwarf_Die *die = unit ? unit_function_at(unit, address) : NULL;
    return die ? unit_load_function(unit, die) : NULL;
}

const struct function *function_of_scope(const struct function *function, uint32_t scope)
{
    Dwarf_Die die = entry_to_die(function->scopes.items[scope].entry);
    return unit_load_function(function->unit, &die);
}

const struct function *scope_callee(const struct function *function, uint32_t scope)
{
    Dwarf_Die die = entry_to_die(function->scopes.items[scope].entry), origin;
    return die_reference(&die, DW_AT_abstract_origin, &origin)
               ? unit_load_function(function->unit, &origin)
               : NULL;
}

bool scope_contains(const struct function *function, uint32_t scope, uint64_t address)
{
    const struct scope *self = &function->scopes.items[scope];
    for (uint32_t i = 0; i < self->range_count; i++)
        if (range_contains(function->ranges.items[self->first_range + i], address))
            return true;
    return false;
}

/// The scope directly inside `outer` that has the address, or ASCOPE_NONE.
static uint32_t child_at(const struct function *function, uint32_t outer, uint64_t address)
{
    const struct scope *scopes = function->scopes.items;
    for (uint32_t scope = outer + 1; scope < scopes[outer].end;) {
        if (scope_contains(function, scope, address))
            return scope;
        // A block without ranges of its own only groups those inside it.
        bool is_transparent = scopes[scope].kind == SCOPE_BLOCK && !scopes[scope].range_count;
        scope = is_transparent ? scope + 1 : scopes[scope].end;
    }
    return ASCOPE_NONE;
}

uint32_t function_scope_at(const struct function *function, uint64_t address)
{
    uint32_t scope = 0;
    for (uint32_t inner; (inner = child_at(function, scope, address)) != ASCOPE_NONE;)
        scope = inner;
    return scope;
}

uint32_t scope_owner(const struct function *function, uint32_t scope)
{
    while (function->scopes.items[scope].kind == SCOPE_BLOCK)
        scope = function->scopes.items[scope].parent;
    return scope;
}

static struct position row_position(const struct function *function, const struct table_row *row)
{
    return (struct position){file_path(function->unit, row->file), row->line, row->column};
}

static size_t find_rows(const struct function *function, uint64_t address,
                        const struct table_row **rows)
{
    struct line_table *table = line_table_of(function->unit);
    return table ? line_table_rows(table, address - function->module->dwarf_bias, rows) : 0;
}

static struct position line_table_position(const struct function *function, uint64_t address)
{
    const struct table_row *rows;
    size_t count = find_rows(function, address, &rows);
    return count ? row_position(function, &rows[count - 1]) : (struct position){0};
}

size_t function_rows_at(const struct function *function, uint64_t address, struct line_row *found,
                        size_t capacity)
{
    const struct table_row *rows;
    size_t left = find_rows(function, address, &rows), count = 0;
    if (left && rows->address + function->module->dwarf_bias != address)
        return 0;
    while (left-- && count < capacity)
        found[count++] =
            (struct line_row){row_position(function, &rows[left]), rows[left].starts_statement};
    return count;
}

struct position function_position(const struct function *function, uint32_t owner, uint64_t address,
                                  uint32_t *call)
{
    uint32_t scope = owner;
    do
        scope = child_at(function, scope, address);
    while (scope != ASCOPE_NONE && function->scopes.items[scope].kind != SCOPE_INLINED);
    if (call)
        *call = scope;
    // Code without a line is put in whatever inlined call came before it.
    struct position own = line_table_position(function, address);
    return scope == ASCOPE_NONE || !own.line ? own : scope_call(function, scope);
}

static Dwarf_Die scope_die(const struct function *function, uint32_t scope)
{
    return entry_to_die(function->scopes.items[scope].entry);
}

const char *scope_name(const struct function *function, uint32_t scope)
{
    Dwarf_Die die = scope_die(function, scope);
    return dwarf_diename(&die);
}

const char *scope_symbol(const struct function *function, uint32_t scope)
{
    Dwarf_Die die = scope_die(function, scope);
    return die_string(&die, DW_AT_linkage_name);
}

const char *scope_qualified_name(const struct function *function, uint32_t scope)
{
    const char *symbol = scope_symbol(function, scope);
    const char *name = symbol ? name_from_symbol(&function->module->program->arena, symbol) : NULL;
    Dwarf_Die die = scope_die(function, scope);
    return name ? name : die_qualified_name(function->module, &die);
}

struct position scope_declaration(const struct function *function, uint32_t scope)
{
    Dwarf_Die die = scope_die(function, scope);
    return read_declaration(function->module, &die);
}

struct position scope_call(const struct function *function, uint32_t scope)
{
    Dwarf_Die die = scope_die(function, scope);
    return read_position(function->module, &die, DW_AT_call_file, DW_AT_call_line,
                         DW_AT_call_column);
}

const struct type *scope_class(const struct function *function, uint32_t scope)
{
    Dwarf_Die die = scope_die(function, scope);
    Dwarf_Die self;
    if (!die_reference(&die, DW_AT_object_pointer, &self))
        return NULL;
    const struct type *class = type_target(type_of_entry(function->module, entry_from_die(&self)));
    return class->kind == TYPE_STRUCT ? class : NULL;
}

const struct type *scope_result(const struct function *function, uint32_t scope)
{
    return type_of_entry(function->module, function->scopes.items[scope].entry);
}

const struct variable *function_find_variable(const struct function *function, const char *name)
{
    VECTOR_EACH (variable, &function->variables)
        if (!strcmp(variable->name, name))
            return variable;
    return NULL;
}

const struct type *variable_type(const struct function *function, const struct variable *variable)
{
    return type_of_entry(function->module, variable->entry);
}
