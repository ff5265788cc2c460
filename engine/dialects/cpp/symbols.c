#include "dialects/cpp/symbols.h"

#include "base/text.h"
#include "debuginfo/folded_functions.h"
#include "debuginfo/symbols.h"
#include "dialects/cpp/coroutine.h"

/// In the order that they are sorted in.
enum role { ROLE_RESUME, ROLE_DESTROY, ROLE_CLEANUP, ROLE_RESUME_PART, ROLE_COUNT };

struct part {
    struct symbol symbol;
    size_t stem_length;
    enum role role;
    const struct cpp_compiler *compiler; ///< for a resume function
    bool is_from_dwarf;
};

const struct cpp_compiler *const cpp_compilers[] = {&gcc_compiler, &clang_compiler, NULL};

static bool has_suffix_at(const char *at, const char *suffix)
{
    return at[1] == suffix[1] && text_starts_with(at, suffix) &&
           (!at[strlen(suffix)] || at[strlen(suffix)] == '.');
}

/// Link-time optimization adds more suffixes to whole functions, too.
static bool is_fragment(const char *suffixes)
{
    return strstr(suffixes, ".cold") || strstr(suffixes, ".part.");
}

static bool recognize(struct part *part)
{
    const char *name = part->symbol.name;
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        part->stem_length = dot - name;
        for (size_t i = 0; cpp_compilers[i]; i++) {
            if (has_suffix_at(dot, cpp_compilers[i]->resume_suffix)) {
                part->role = is_fragment(dot) ? ROLE_RESUME_PART : ROLE_RESUME;
                part->compiler = cpp_compilers[i];
                return true;
            }
        }
        if (has_suffix_at(dot, ".destroy") || has_suffix_at(dot, ".cleanup")) {
            part->role = dot[1] == 'd' ? ROLE_DESTROY : ROLE_CLEANUP;
            return !is_fragment(dot);
        }
    }
    return false;
}

static int compare_stems(const struct part *a, const struct part *b)
{
    if (a->stem_length != b->stem_length)
        return a->stem_length < b->stem_length ? -1 : 1;
    return memcmp(a->symbol.name, b->symbol.name, a->stem_length);
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    int order = compare_stems(a, b);
    return order ? order : a->role != b->role ? (int)a->role - (int)b->role : keyed_compare(a, b);
}

/// The parts of one name. Static functions in several files can share it.
struct family {
    const struct part *first[ROLE_COUNT];
    size_t count[ROLE_COUNT];
};

/// The linker keeps files in order, so the nth function of each role is of the same file. Where
/// some file lacks a role that cannot be relied on, and any may go with any.
static bool belongs_to(const struct family *family, enum role role, size_t index, size_t resume)
{
    return family->count[role] != family->count[ROLE_RESUME] || index == resume;
}

static bool add_twin(struct coroutine *coroutine, const char *symbol)
{
    coroutine->twins = arena_copy(coroutine_arena(coroutine),
                                  &(struct twin){symbol, coroutine->twins}, sizeof(struct twin));
    return coroutine->twins;
}

static bool add_signature(struct catalog *catalog, struct coroutine *coroutine,
                          const struct part *destroy)
{
    if (!coroutine->destroy.start)
        coroutine->destroy = destroy->symbol.range;
    struct signature signature = {.resume = coroutine->type.resume.start,
                                  .destroy = destroy->symbol.range.start,
                                  .type = &coroutine->type,
                                  .is_elided = destroy->role == ROLE_CLEANUP};
    const struct signature *twin = catalog_match(catalog, signature.resume, signature.destroy);
    if (!twin)
        return catalog_add_signature(catalog, signature);
    struct coroutine *first = (struct coroutine *)twin->type;
    return first == coroutine || add_twin(first, coroutine->type.symbol);
}

static bool add_coroutine(struct catalog *catalog, struct module *module,
                          const struct family *family, size_t index)
{
    const struct part *resume = &family->first[ROLE_RESUME][index];
    struct arena *arena = &module->program->arena;
    struct coroutine *coroutine = arena_allocate(arena, sizeof *coroutine);
    const char *symbol =
        resume->compiler->source_symbol(arena, resume->symbol.name, resume->stem_length);
    if (!coroutine || !symbol || !vector_push(&catalog->types, &coroutine->type))
        return false;
    coroutine->type = (struct frame_type){.dialect = &cpp_dialect,
                                          .module = module,
                                          .symbol = symbol,
                                          .resume = resume->symbol.range};
    coroutine->compiler = resume->compiler;
    coroutine->profiles = catalog->profiles;
    coroutine->parts[coroutine->part_count++] = resume->symbol.range;

    for (enum role role = ROLE_DESTROY; role < ROLE_COUNT; role++) {
        for (size_t i = 0; i < family->count[role]; i++) {
            const struct part *part = &family->first[role][i];
            if (!belongs_to(family, role, i, index))
                continue;
            if (role != ROLE_RESUME_PART && !add_signature(catalog, coroutine, part))
                return false;
            if (role == ROLE_RESUME_PART && coroutine->part_count < MAX_CODE_PARTS)
                coroutine->parts[coroutine->part_count++] = part->symbol.range;
        }
    }
    return true;
}

/// A compiler's own alias of a function has the same name, with one more suffix.
static bool is_alias(const struct part *part, const struct part *other)
{
    return !compare_stems(part, other) && strcmp(part->symbol.name, other->symbol.name) != 0;
}

/// Marks the coroutines from `first` on whose resume functions have been folded.
static bool mark_shared_code(struct catalog *catalog, size_t first, const struct part *parts,
                             size_t count)
{
    CLEANUP(word_map_deinit) struct word_map owners = {0};
    CLEANUP(word_map_deinit) struct word_map shared = {0};
    for (const struct part *part = parts; part < parts + count; part++) {
        uint64_t start = part->symbol.range.start;
        const struct part *owner = word_map_get_pointer(&owners, start);
        if (part->role == ROLE_RESUME && !(owner && is_alias(part, owner)) &&
            !word_map_set(owner ? &shared : &owners, start, (uintptr_t)part))
            return false;
    }
    for (size_t i = first; i < catalog->types.count; i++)
        ((struct coroutine *)catalog->types.items[i])->shares_code =
            word_map_get(&shared, catalog->types.items[i]->resume.start);
    return true;
}

typedef VECTOR(struct part) part_list;

/// Clang's DWARF has the destroy function and then the cleanup function, but either may be missing.
/// The symbol that is left at the address of a lone one tells which it is.
static enum role role_of_sequel(struct module *module, const struct folded_function *function,
                                size_t index)
{
    if (function->sequels[1].start)
        return index ? ROLE_CLEANUP : ROLE_DESTROY;
    const struct symbol *symbol = module_function_at(module, function->sequels[0].start);
    struct part part = {symbol ? *symbol : (struct symbol){.name = ""}};
    // An ordinary function that is too short to call anything frees no frame.
    enum { SHORTEST_CALL = 5 };
    bool is_cleanup = recognize(&part)
                          ? part.role == ROLE_CLEANUP
                          : part.symbol.range.end - part.symbol.range.start < SHORTEST_CALL;
    return is_cleanup ? ROLE_CLEANUP : ROLE_DESTROY;
}

static bool add_parts_from_dwarf(struct module *module, part_list *parts, struct part resume,
                                 const struct folded_function *function)
{
    resume.is_from_dwarf = true;
    bool fits = vector_push(parts, resume);
    for (size_t i = 0; fits && i < MOST_SEQUELS && function->sequels[i].start; i++)
        fits = vector_push(parts, {{function->sequels[i], resume.symbol.name},
                                   resume.stem_length,
                                   role_of_sequel(module, function, i),
                                   .is_from_dwarf = true});
    return fits;
}

static void drop_repeated_parts(part_list *parts)
{
    vector_sort(parts, compare_parts);
    size_t kept = 0;
    VECTOR_EACH (part, parts) {
        const struct part *last = kept ? &parts->items[kept - 1] : NULL;
        if (!last || compare_parts(last, part) || !(last->is_from_dwarf || part->is_from_dwarf))
            parts->items[kept++] = *part;
    }
    parts->count = kept;
}

/// Each of Clang's parts may be folded by itself.
static bool restore_hidden_parts(struct module *module, part_list *parts)
{
    AUTO_VECTOR folded_functions folded = {0};
    for (size_t i = parts->count; i--;) {
        struct part resume = parts->items[i];
        if (resume.role != ROLE_RESUME || resume.compiler != &clang_compiler)
            continue;
        if (!module_list_folded_functions(module, resume.symbol.range.start, &folded))
            return false;
        VECTOR_EACH (function, &folded) {
            if (folded.count > 1) {
                const char *suffix = strstr(function->symbol, clang_compiler.resume_suffix);
                resume.symbol.name = function->symbol;
                resume.stem_length =
                    suffix ? (size_t)(suffix - function->symbol) : strlen(function->symbol);
            }
            if (!add_parts_from_dwarf(module, parts, resume, function))
                return false;
        }
    }
    drop_repeated_parts(parts);
    return true;
}

/// GCC's destroy function only calls the other, so the two are folded together.
static bool find_hidden_twins(struct coroutine *coroutine)
{
    AUTO_VECTOR folded_functions folded = {0};
    bool fits =
        module_list_folded_functions(coroutine->type.module, coroutine->type.resume.start, &folded);
    coroutine->shares_code |= folded.count > 1;
    // Its cold part may have been folded by itself.
    if (coroutine->part_count == 1 && folded.count && folded.items[0].cold_part.start)
        coroutine->parts[coroutine->part_count++] = folded.items[0].cold_part;
    VECTOR_EACH (function, &folded)
        if (folded.count > 1 && coroutine->compiler == &gcc_compiler)
            fits = fits && add_twin(coroutine, function->symbol);
    return fits;
}

/// Clang drops the resume function of a coroutine that always ends without suspending. Its finished
/// frames are still known by the destroy function, which then stands in.
static bool add_unresumable(struct catalog *catalog, struct module *module, struct family family)
{
    if (family.count[ROLE_RESUME] || family.count[ROLE_DESTROY] != 1)
        return true;
    struct part stand_in = *family.first[ROLE_DESTROY];
    stand_in.compiler = &clang_compiler;
    family.first[ROLE_RESUME] = &stand_in;
    family.count[ROLE_RESUME] = 1;
    // Other languages have dots in the names of ordinary functions, and GCC's stem names the frame.
    return !text_starts_with(stand_in.symbol.name, "_Z") ||
           strstr(stand_in.symbol.name, ".Frame") || add_coroutine(catalog, module, &family, 0);
}

bool cpp_find_coroutines(struct catalog *catalog, struct module *module)
{
    AUTO_VECTOR part_list parts = {0};
    for (size_t i = 0; i < module->symbol_count; i++) {
        struct part part = {0};
        if (module_symbol(module, i, &part.symbol) && part.symbol.is_function && recognize(&part) &&
            !vector_push(&parts, part))
            return false;
    }
    if (!parts.count)
        return true;
    bool may_hide = module_may_hide_folded_functions(module);
    if (may_hide && !restore_hidden_parts(module, &parts))
        return false;
    vector_sort(&parts, compare_parts);

    size_t first_type = catalog->types.count;
    for (size_t next = 0; next < parts.count;) {
        struct family family = {0};
        const struct part *first = &parts.items[next];
        for (; next < parts.count && !compare_stems(first, &parts.items[next]); next++)
            if (!family.count[parts.items[next].role]++)
                family.first[parts.items[next].role] = &parts.items[next];
        for (size_t i = 0; i < family.count[ROLE_RESUME]; i++)
            if (!add_coroutine(catalog, module, &family, i))
                return false;
        if (!may_hide && !add_unresumable(catalog, module, family))
            return false;
    }
    bool fits = mark_shared_code(catalog, first_type, parts.items, parts.count);
    for (size_t i = first_type; fits && may_hide && i < catalog->types.count; i++)
        fits = find_hidden_twins((struct coroutine *)catalog->types.items[i]);
    return fits;
}
