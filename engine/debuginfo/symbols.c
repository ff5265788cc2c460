#include "debuginfo/symbols.h"

#include "base/text.h"
#include "debuginfo/debug_files.h"
#include "debuginfo/folded_functions.h"
#include "debuginfo/names.h"
#include "target/unpacking.h"

#include <inttypes.h>
#include <libiberty/hashtab.h>

/// Indexing a table by name takes about as long as so many searches of it.
enum { SEARCHES_BEFORE_INDEX = 32 };

struct table {
    const Elf64_Sym *symbols;
    size_t count;
    const char *names;
    size_t names_size;
};

static struct table read_table(Elf *elf, Elf64_Word type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        const Elf_Data *symbols = elf_getdata(section, NULL);
        const Elf_Data *names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
        if (symbols && symbols->d_buf && names && names->d_buf && names->d_size &&
            !((const char *)names->d_buf)[names->d_size - 1])
            return (struct table){symbols->d_buf, symbols->d_size / sizeof(Elf64_Sym), names->d_buf,
                                  names->d_size};
    }
    return (struct table){0};
}

static const char *name_in(struct table table, size_t index)
{
    return index < table.count && table.symbols[index].st_name < table.names_size
               ? table.names + table.symbols[index].st_name
               : NULL;
}

static struct table join_tables(struct arena *arena, struct table first, struct table second)
{
    Elf64_Sym *symbols = arena_allocate(arena, (first.count + second.count) * sizeof *symbols);
    char *names = arena_allocate(arena, first.names_size + second.names_size);
    struct table joined = {symbols, 0, names, 0};
    for (int i = 0; symbols && names && i < 2; i++) {
        struct table part = i ? second : first;
        if (!part.count)
            continue;
        memcpy(symbols + joined.count, part.symbols, part.count * sizeof *symbols);
        for (size_t end = joined.count + part.count; joined.count < end; joined.count++)
            symbols[joined.count].st_name += joined.names_size;
        memcpy(names + joined.names_size, part.names, part.names_size);
        joined.names_size += part.names_size;
    }
    return joined;
}

/// Fedora and its kin leave in a stripped file the functions that it does not export, compressed.
static struct table add_packed_symbols(struct module *module, struct table exported)
{
    enum { LARGEST_RATIO = 100, LARGEST_TABLE = 256 << 20 };
    const Elf_Data *packed = elf_rawdata(elf_section(module->elf, ".gnu_debugdata"), NULL);
    if (!packed || !packed->d_buf)
        return exported;
    size_t size = MIN(packed->d_size * LARGEST_RATIO, LARGEST_TABLE);
    AUTO_FREE char *image = malloc(size);
    if (!arena_check(&module->program->arena, image))
        return exported;
    struct ascope_error *err =
        bytes_unpack(packed->d_buf, packed->d_size, module->path, image, &size);
    if (err)
        program_warn(module->program, err);
    Elf *elf = err ? NULL : elf_memory(image, size);
    struct table own = read_table(elf64_getehdr(elf) ? elf : NULL, SHT_SYMTAB);
    module->has_packed_symbols = own.count;
    struct table table = own.count ? join_tables(&module->program->arena, exported, own) : exported;
    elf_end(elf);
    return table;
}

/// Coroutines' functions are local ones, which `strip -x` and `ld -x` drop. Linkers add some that
/// have no size. The local symbols come first.
static bool has_local_functions(struct table table)
{
    for (size_t i = 0; i < table.count && ELF64_ST_BIND(table.symbols[i].st_info) == STB_LOCAL; i++)
        if (ELF64_ST_TYPE(table.symbols[i].st_info) == STT_FUNC &&
            (table.symbols[i].st_size || text_equals(name_in(table, i), "frame_dummy")))
            return true;
    return false;
}

static bool has_name_with(struct table table, const char *text)
{
    return table.count && memmem(table.names, table.names_size, text, strlen(text));
}

void module_load_symbols(struct module *module)
{
    struct table table = read_table(module->elf, SHT_SYMTAB),
                 dynamic = read_table(module->elf, SHT_DYNSYM);
    if (!has_local_functions(table)) {
        module->exports_coroutine_types = has_name_with(dynamic, "coroutine_handle") ||
                                          has_name_with(dynamic, "promise_type") ||
                                          has_name_with(dynamic, "4asio9awaitable");
        struct table separate = read_table(module_debug_file(module)->elf, SHT_SYMTAB);
        table = separate.count ? separate : table;
    }
    module->is_stripped = !table.count;
    module->lacks_local_symbols = table.count && module->file.elf && !has_local_functions(table);
    if (module->is_stripped)
        table = add_packed_symbols(module, dynamic);
    module->is_stripped &= !module->has_packed_symbols;
    module->symbol_table = table.symbols;
    module->symbol_count = table.count;
    module->symbol_names = table.names;
    module->symbol_names_size = table.names_size;
    module->has_rust = !module->is_system && module_has_symbol_with(module, "rust_begin_unwind");
}

bool module_has_symbol_with(const struct module *module, const char *text)
{
    return module->symbol_names &&
           memmem(module->symbol_names, module->symbol_names_size, text, strlen(text));
}

bool module_symbol(const struct module *module, size_t index, struct symbol *symbol)
{
    const Elf64_Sym *raw = (const Elf64_Sym *)module->symbol_table + index;
    unsigned type = ELF64_ST_TYPE(raw->st_info);
    if (raw->st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_OBJECT) ||
        raw->st_name >= module->symbol_names_size)
        return false;
    uint64_t address = module->bias + raw->st_value;
    *symbol = (struct symbol){.range = {address, address + raw->st_size},
                              .name = module->symbol_names + raw->st_name,
                              .is_function = type == STT_FUNC};
    return true;
}

static void index_names(struct module *module)
{
    struct symbol symbol;
    for (size_t i = module->symbol_count; i--;)
        if (module_symbol(module, i, &symbol))
            arena_check(&module->program->arena,
                        word_map_set(&module->first_by_hash, htab_hash_string(symbol.name), i + 1));
}

bool module_find_symbol(const struct module *searched, const char *name, struct symbol *symbol)
{
    // Its index is only a cache.
    struct module *module = (struct module *)searched;
    if (++module->searches == SEARCHES_BEFORE_INDEX)
        index_names(module);
    size_t first = module->searches < SEARCHES_BEFORE_INDEX
                       ? 1
                       : word_map_get(&module->first_by_hash, htab_hash_string(name));
    for (size_t i = first - 1; first && i < module->symbol_count; i++)
        if (module_symbol(module, i, symbol) && !strcmp(symbol->name, name))
            return true;
    return false;
}

static int compare_aliases(const void *left, const void *right)
{
    return (int)strlen(((const struct symbol *)right)->name) -
           (int)strlen(((const struct symbol *)left)->name);
}

/// Among aliases the last is found, so the plainest name goes last: `read`, not `__libc_read`.
static bool sort_symbols(symbol_list *list)
{
    if (!vector_sort_by_key(list))
        return false;
    struct symbol *symbols = list->items;
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        while (end < list->count && symbols[end].range.start == symbols[first].range.start)
            end++;
        if (end - first > 1)
            qsort(symbols + first, end - first, sizeof *symbols, compare_aliases);
    }
    return true;
}

static const struct symbol *symbol_at(struct module *module, uint64_t address, bool is_function)
{
    symbol_list *list = is_function ? &module->functions : &module->variables;
    if (!list->capacity &&
        arena_check(&module->program->arena, vector_reserve(list, module->symbol_count + 1))) {
        struct symbol symbol;
        for (size_t i = 0; i < module->symbol_count; i++)
            if (module_symbol(module, i, &symbol) && symbol.is_function == is_function &&
                symbol.range.end > symbol.range.start)
                list->items[list->count++] = symbol;
        arena_check(&module->program->arena, sort_symbols(list));
    }
    const struct symbol *found = vector_floor(list, address);
    return found && address < found->range.end ? found : NULL;
}

const struct symbol *module_function_at(struct module *module, uint64_t address)
{
    return symbol_at(module, address, true);
}

/// The C library has many names for one function, all but one or two of them reserved.
static bool is_reserved(const char *symbol)
{
    return *symbol == '_' && symbol[1] != 'Z';
}

struct alias_names {
    const char *first, *all;
};

static void add_alias(struct arena *arena, struct alias_names *names, const char *symbol)
{
    if (!is_reserved(symbol))
        names->all = name_either(arena, names->all, name_from_symbol(arena, symbol));
    names->first = names->first ? names->first : names->all;
}

const char *module_folded_names(struct module *module, const struct symbol *function)
{
    // rustc merges small functions in every build, and frames in them are needed for their DWARF.
    if (!function || module->is_system || module->has_rust)
        return NULL;
    struct arena *arena = &module->program->arena;
    uint64_t start = function->range.start;
    AUTO_VECTOR folded_functions hidden = {0};
    if (module_may_hide_folded_functions(module))
        arena_check(arena, module_list_folded_functions(module, start, &hidden));
    size_t count = 1, before = function - module->functions.items;
    while (count < MOST_FOLDED && count <= before && (function - count)->range.start == start)
        count++;

    struct alias_names names = {0};
    for (size_t i = 0; count > 1 && i < count; i++)
        add_alias(arena, &names, (function - i)->name);
    for (size_t i = 0; hidden.count > 1 && i < hidden.count; i++)
        add_alias(arena, &names, hidden.items[i].symbol);
    return names.all == names.first ? NULL : names.all;
}

const struct symbol *module_variable_at(struct module *module, uint64_t address)
{
    return symbol_at(module, address, false);
}

const char *program_name_address(struct program *program, uint64_t address)
{
    struct arena *arena = &program->arena;
    struct module *module = program_module_at(program, address);
    const struct symbol *symbol = module ? module_variable_at(module, address) : NULL;
    if (module && !symbol)
        symbol = module_function_at(module, address);
    const char *name = symbol ? name_from_symbol(arena, symbol->name) : NULL;
    if (symbol && !name)
        name = symbol->name;
    if (symbol && address != symbol->range.start)
        name = arena_format(arena, "%s+0x%" PRIx64, name, address - symbol->range.start);
    else if (module && !symbol)
        name = arena_format(arena, "%s+0x%" PRIx64, basename(module->path), address - module->bias);
    else if (!module)
        name = arena_format(arena, "0x%" PRIx64, address);
    return name ? name : "";
}

static void note_import(struct module *module, struct word_map *map, uint64_t address,
                        const char *name)
{
    if (name)
        arena_check(&module->program->arena,
                    word_map_set(map, module->bias + address, (uintptr_t)name));
}

static void index_imports(struct module *module)
{
    if (module->has_indexed_imports)
        return;
    module->has_indexed_imports = true;
    const struct architecture *architecture = module->program->target->architecture;
    struct table dynamic = read_table(module->elf, SHT_DYNSYM);
    for (size_t i = 0; i < dynamic.count; i++)
        if (dynamic.symbols[i].st_shndx == SHN_UNDEF && dynamic.symbols[i].st_value)
            note_import(module, &module->stand_ins, dynamic.symbols[i].st_value,
                        name_in(dynamic, i));
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
            uint64_t type = GELF_R_TYPE(relocation.r_info);
            const char *name = name_in(dynamic, GELF_R_SYM(relocation.r_info));
            if (type == architecture->jump_slot || type == architecture->global_data)
                note_import(module, &module->imports, relocation.r_offset, name);
            else if (type == architecture->copy)
                note_import(module, &module->stand_ins, relocation.r_offset, name);
        }
    }
}

const char *module_import_at(struct module *module, uint64_t address)
{
    index_imports(module);
    return word_map_get_pointer(&module->imports, address);
}

uint64_t program_original_of(struct program *program, uint64_t address)
{
    if (program_module_at(program, address) != program->main)
        return 0;
    index_imports(program->main);
    const struct symbol *copy = module_variable_at(program->main, address);
    uint64_t start = copy ? copy->range.start : address;
    const char *name = word_map_get_pointer(&program->main->stand_ins, start);
    struct symbol original;
    VECTOR_EACH (module, &program->modules)
        if (name && *module != program->main && module_find_symbol(*module, name, &original))
            return original.range.start + (address - start);
    return 0;
}

bool module_imports(const struct module *module, const char *prefix)
{
    struct table dynamic = read_table(module->elf, SHT_DYNSYM);
    for (size_t i = 0; i < dynamic.count; i++)
        if (dynamic.symbols[i].st_shndx == SHN_UNDEF &&
            text_starts_with(name_in(dynamic, i), prefix))
            return true;
    return false;
}
