#include "debuginfo/name_index.h"

#include "base/text.h"
#include "debuginfo/entry_walk.h"
#include "debuginfo/names.h"
#include "debuginfo/symbols.h"

#include <elf.h>
#include <libiberty/hashtab.h>

enum { DEEPEST_SCOPE = 32 };

/// In place of a scope.
static const char STRAY[] = "?";

struct indexed_name {
    uint64_t hash;
    struct entry entry;
    const char *scope; ///< the namespaces and classes around it, each followed by "::"
};

typedef VECTOR(struct indexed_name) name_list;

static bool is_type_tag(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

static void index_scope(name_list *names, struct entry_walk *walk, const char *scope, int depth)
{
    struct arena *arena = &walk->unit->module->program->arena;
    for (const struct abbreviation *entry; (entry = entry_walk_next(walk));) {
        int tag = entry->tag;
        bool is_scope = is_type_tag(tag) || tag == DW_TAG_namespace;
        bool is_sought = !entry->is_declaration &&
                         (is_type_tag(tag) || tag == DW_TAG_typedef || tag == DW_TAG_variable ||
                          tag == DW_TAG_subprogram || tag == DW_TAG_enumerator);
        Dwarf_Die die = entry_walk_die(walk);
        const char *name = is_sought || is_scope ? dwarf_diename(&die) : NULL;
        if (name && is_sought)
            arena_check(arena,
                        vector_push(names, {htab_hash_string(name), entry_from_die(&die), scope}));
        bool may_enter = entry->has_children && depth < DEEPEST_SCOPE;
        if (may_enter && is_sought && !name && tag == DW_TAG_subprogram) {
            // Clang puts the statics of a function that is only inlined in a function with no name.
            index_scope(names, walk, STRAY, DEEPEST_SCOPE);
        } else if (may_enter && is_scope && scope) {
            bool is_open =
                !name || (tag == DW_TAG_enumeration_type && !die_flag(&die, DW_AT_enum_class));
            index_scope(names, walk, is_open ? scope : arena_format(arena, "%s%s::", scope, name),
                        depth + 1);
        } else {
            entry_walk_skip(walk, entry);
        }
    }
}

static const name_list *names_of(struct name_index *index, struct module *module)
{
    static const name_list none;
    struct arena *arena = &index->program->arena;
    name_list *names = word_map_get_pointer(&index->modules, (uintptr_t)module);
    if (names || !(names = arena_allocate(arena, sizeof *names)))
        return names ?: &none;
    Dwarf_CU *cursor = NULL;
    struct entry_walk walk;
    // A shared file has other programs' names too.
    for (struct unit *unit; (unit = module_next_unit(module, &cursor)) &&
                            dwarf_cu_getdwarf(cursor) != module->shared_dwarf;)
        if (entry_walk_enter(&walk, module, &unit_in_full(unit)->root))
            index_scope(names, &walk, "", 0);
    arena_check(arena, vector_sort_by_key(names) &&
                           word_map_set(&index->modules, (uintptr_t)module, (uintptr_t)names));
    arena_adopt(arena, names);
    return names;
}

void name_index_deinit(struct name_index *index)
{
    word_map_deinit(&index->modules);
}

/// Whether a variable's symbol is that of "function::variable", which in C is "function.variable".
static bool has_symbol_for(struct module *module, struct entry variable, const char *name)
{
    struct named_value value = {NAMED_VARIABLE};
    size_t length = name_scope_length(name);
    const struct symbol *symbol = length && entry_locate_variable(module, variable, &value)
                                      ? module_variable_at(module, value.value)
                                      : NULL;
    return symbol && ((!strncmp(symbol->name, name, length) && symbol->name[length] == '.') ||
                      text_equals(name_from_symbol(&module->program->arena, symbol->name), name));
}

/// The entry with a qualified name that comes before `after`, or with NULL the last. Else NULL.
static const struct indexed_name *next_named(struct name_index *index, struct module *module,
                                             const char *name, const struct indexed_name *after)
{
    const name_list *names = names_of(index, module);
    const char *own = name_unqualified(name);
    uint64_t hash = htab_hash_string(own);
    const struct indexed_name *last = after ? NULL : vector_floor(names, hash);
    for (size_t i = after  ? after - names->items
                    : last ? last - names->items + 1
                           : 0;
         i-- && names->items[i].hash == hash;) {
        const struct indexed_name *item = &names->items[i];
        Dwarf_Die die = entry_to_die(item->entry);
        if (!item->scope || !text_equals(dwarf_diename(&die), own))
            continue;
        if (item->scope == STRAY && has_symbol_for(module, item->entry, name))
            return item;
        // A definition may stand outside the scope that declares it.
        bool is_apart =
            dwarf_hasattr(&die, DW_AT_abstract_origin) || dwarf_hasattr(&die, DW_AT_specification);
        if (is_apart && dwarf_tag(&die) == DW_TAG_subprogram
                ? text_equals(die_qualified_name(module, &die), name)
                : strlen(item->scope) == (size_t)(own - name) &&
                      text_starts_with(name, item->scope))
            return item;
        const char *symbol = is_apart ? die_string(&die, DW_AT_linkage_name) : NULL;
        if (symbol && text_equals(name_from_symbol(&index->program->arena, symbol), name))
            return item;
    }
    return NULL;
}

#define EACH_NAMED(item, index, module, name)                                                      \
    for (const struct indexed_name *item = NULL; ((item) = next_named(index, module, name, item));)

struct search {
    struct name_index *index;
    const char *file;
    enum name_result result;
    struct named_value *found;
};

static bool path_ends_with(const char *path, const char *end)
{
    size_t start = path && text_ends_with(path, end) ? strlen(path) - strlen(end) : SIZE_MAX;
    return start != SIZE_MAX && (!start || path[start - 1] == '/' || *end == '/');
}

static bool is_wanted_file(const struct search *search, const struct module *module,
                           const char *source)
{
    return !search->file || path_ends_with(module->path, search->file) ||
           path_ends_with(source, search->file);
}

static void offer(struct search *search, struct named_value value)
{
    struct named_value *found = search->found;
    if (search->result == NAME_AMBIGUOUS)
        return;
    if (search->result != NAME_FOUND) {
        *found = value;
        search->result = NAME_FOUND;
    } else if (found->kind != value.kind || found->value != value.value) {
        search->result = NAME_AMBIGUOUS;
    } else if (value.type && (!found->type || !found->type->size)) {
        found->type = value.type;
        found->shrunk = value.shrunk;
    }
}

static void search_symbols(struct search *search, struct module *module, const char *name)
{
    const char *source = NULL;
    bool is_there = module_has_symbol_with(module, name);
    for (size_t i = 0; is_there && i < module->symbol_count; i++) {
        const Elf64_Sym *raw = (const Elf64_Sym *)module->symbol_table + i;
        const char *own =
            raw->st_name < module->symbol_names_size ? module->symbol_names + raw->st_name : "";
        unsigned type = ELF64_ST_TYPE(raw->st_info);
        source = type == STT_FILE ? own : ELF64_ST_BIND(raw->st_info) == STB_LOCAL ? source : NULL;
        if (raw->st_shndx == SHN_UNDEF || type == STT_FILE || strcmp(own, name) != 0 ||
            !is_wanted_file(search, module, source))
            continue;
        bool has_no_bias = type == STT_TLS || raw->st_shndx == SHN_ABS;
        offer(search,
              (struct named_value){type == STT_TLS    ? NAMED_THREAD_LOCAL
                                   : type == STT_FUNC ? NAMED_FUNCTION
                                                      : NAMED_VARIABLE,
                                   module, raw->st_value + (has_no_bias ? 0 : module->bias)});
    }
}

static void search_entry(struct search *search, struct module *module, Dwarf_Die *die)
{
    Dwarf_Die root;
    if (!is_wanted_file(search, module, dwarf_diename(dwarf_diecu(die, &root, NULL, NULL))))
        return;
    struct named_value value = {NAMED_VARIABLE, module};
    Dwarf_Addr base, end;
    switch (dwarf_tag(die)) {
    case DW_TAG_enumerator:
        offer(search, (struct named_value){NAMED_ENUMERATOR, module,
                                           die_number(die, DW_AT_const_value, 0)});
        break;
    case DW_TAG_subprogram:
        if (dwarf_ranges(die, 0, &base, &value.value, &end) > 0 && value.value)
            offer(search,
                  (struct named_value){NAMED_FUNCTION, module, value.value + module->dwarf_bias});
        break;
    case DW_TAG_variable:
        value.type = type_of_entry(module, entry_from_die(die));
        if (entry_locate_variable(module, entry_from_die(die), &value))
            offer(search, value);
        else if (search->result == NAME_UNKNOWN)
            search->result = NAME_OPTIMIZED_OUT;
        break;
    default:
        break;
    }
}

/// Looks through a function's blocks.
static bool find_variable(Dwarf_Die *scope, const char *name, Dwarf_Die *found, int depth)
{
    EACH_CHILD (die, scope) {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) &&
            text_equals(dwarf_diename(&die), name)) {
            *found = die;
            return true;
        }
        if (tag == DW_TAG_lexical_block && depth < DEEPEST_SCOPE &&
            find_variable(&die, name, found, depth + 1))
            return true;
    }
    return false;
}

const struct type *function_variable_type(struct module *module, struct entry function,
                                          const char *name)
{
    Dwarf_Die die = entry_to_die(function), origin, found;
    return find_variable(&die, name, &found, 0) ||
                   (die_reference(&die, DW_AT_abstract_origin, &origin) &&
                    find_variable(&origin, name, &found, 0))
               ? type_of_entry(module, entry_from_die(&found))
               : NULL;
}

struct entry name_index_find_function(struct name_index *index, const char *name,
                                      struct module **module)
{
    struct entry found = {0};
    struct position first = {0};
    VECTOR_EACH (own, &index->program->modules) {
        if ((*own)->is_system)
            continue;
        EACH_NAMED (item, index, *own, name) {
            Dwarf_Die die = entry_to_die(item->entry);
            if (dwarf_tag(&die) != DW_TAG_subprogram)
                continue;
            struct position position = entry_position(*own, item->entry);
            if (found.place &&
                (position.line != first.line || !text_equals(position.file, first.file)))
                return (struct entry){0};
            found = item->entry;
            first = position;
            *module = *own;
        }
    }
    return found;
}

const char *entry_symbol(struct entry function)
{
    Dwarf_Die die = entry_to_die(function);
    return die_string(&die, DW_AT_linkage_name) ?: die_string(&die, DW_AT_name);
}

static void search_dwarf(struct search *search, struct module *module, const char *name)
{
    bool has_symbol = search->result == NAME_FOUND;
    EACH_NAMED (item, search->index, module, name) {
        Dwarf_Die die = entry_to_die(item->entry);
        // A compiler's specialized copies of a function have its name too.
        if (!has_symbol || dwarf_tag(&die) == DW_TAG_variable)
            search_entry(search, module, &die);
    }
    size_t length = name_scope_length(name);
    const char *function =
        length ? arena_format(&module->program->arena, "%.*s", (int)length, name) : NULL;
    if (!function)
        return;
    EACH_NAMED (item, search->index, module, function) {
        Dwarf_Die die = entry_to_die(item->entry), variable;
        if (dwarf_tag(&die) == DW_TAG_subprogram &&
            find_variable(&die, name + length + strlen("::"), &variable, 0))
            search_entry(search, module, &variable);
    }
}

/// A program has its own copy of a library's variable, which only the library describes.
static void borrow_type(struct search *search, const char *name)
{
    struct program *program = search->index->program;
    uint64_t original = program_original_of(program, search->found->value);
    struct module *library = original ? program_module_at(program, original) : NULL;
    struct named_value value = {0};
    if (library)
        search_dwarf(&(struct search){search->index, NULL, NAME_UNKNOWN, &value}, library, name);
    search->found->type = value.type;
}

/// The main program is asked first, then its own libraries, and then the system's.
static int rank_of(const struct module *module)
{
    return module == module->program->main ? 0 : 1 + module->is_system;
}

static enum name_result find_value(struct name_index *index, const char *name, const char *file,
                                   int last_rank, struct named_value *found)
{
    struct search search = {index, file, NAME_UNKNOWN, found};
    for (int rank = 0; rank <= last_rank && search.result == NAME_UNKNOWN; rank++) {
        VECTOR_EACH (module, &index->program->modules) {
            if (rank_of(*module) != rank || search.result == NAME_FOUND)
                continue;
            search_symbols(&search, *module, name);
            if (!(*module)->is_system || search.result == NAME_FOUND)
                search_dwarf(&search, *module, name);
        }
    }
    if (search.result == NAME_FOUND && found->kind == NAMED_VARIABLE && !found->type)
        borrow_type(&search, name);
    return search.result;
}

enum name_result name_index_find_value(struct name_index *index, const char *name, const char *file,
                                       struct named_value *found)
{
    return find_value(index, name, file, 2, found);
}

bool name_index_find_code(struct name_index *index, const char *name, struct named_value *found)
{
    return find_value(index, name, NULL, 1, found) == NAME_FOUND && found->kind == NAMED_FUNCTION;
}

static bool is_same_layout(const struct type *a, const struct type *b)
{
    struct member_list left = type_members(a), right = type_members(b);
    bool is_same = a->kind == b->kind && a->size == b->size && left.count == right.count;
    for (size_t i = 0; is_same && i < left.count; i++)
        is_same = left.items[i].offset == right.items[i].offset &&
                  !strcmp(left.items[i].name ?: "", right.items[i].name ?: "");
    return is_same;
}

static enum name_result find_type_in(struct name_index *index, struct module *module,
                                     const char *name, bool is_tag, const struct type **found)
{
    enum name_result result = NAME_UNKNOWN;
    EACH_NAMED (item, index, module, name) {
        Dwarf_Die die = entry_to_die(item->entry);
        if (is_tag ? !is_type_tag(dwarf_tag(&die)) : dwarf_tag(&die) != DW_TAG_typedef)
            continue;
        const struct type *type = type_at_entry(module, item->entry);
        if (result == NAME_FOUND && !type->is_incomplete && !(*found)->is_incomplete &&
            !is_same_layout(type, *found))
            return NAME_AMBIGUOUS;
        if (result != NAME_FOUND || (*found)->is_incomplete)
            *found = type;
        result = NAME_FOUND;
    }
    return result;
}

enum name_result name_index_find_type(struct name_index *index, const char *name, bool is_tag,
                                      const struct type **found)
{
    // Of the system's libraries, only those are asked in which a variable has been found.
    for (int rank = 0; rank <= 2; rank++) {
        VECTOR_EACH (module, &index->program->modules) {
            if (rank_of(*module) != rank ||
                ((*module)->is_system && !word_map_get(&index->modules, (uintptr_t)*module)))
                continue;
            enum name_result result = find_type_in(index, *module, name, is_tag, found);
            if (result == NAME_UNKNOWN)
                result = find_type_in(index, *module, name, !is_tag, found);
            if (result != NAME_UNKNOWN)
                return result;
        }
    }
    return NAME_UNKNOWN;
}
