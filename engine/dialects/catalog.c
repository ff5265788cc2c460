#include "dialects/catalog.h"

#include "base/error.h"
#include "debuginfo/jit_images.h"
#include "debuginfo/rust_entries.h"
#include "debuginfo/symbols.h"
#include "dialects/opaque.h"
#include "dialects/profiled/frames.h"
#include "dialects/rustc/rustc.h"
#include "profiles/profiles.h"

extern const struct dialect cpp_dialect, rustc_dialect, described_dialect;
static const struct dialect *const dialects[] = {&cpp_dialect, &rustc_dialect, &described_dialect};

static void find_keys(struct catalog *catalog, struct module *module)
{
    if (!module || word_map_get(&catalog->keyed_modules, (uintptr_t)module))
        return;
    size_t before = catalog->keyed_types.count;
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        if (dialects[i]->find_keys)
            dialects[i]->find_keys(catalog, module);
    arena_check(&catalog->program->arena, word_map_set(&catalog->keyed_modules, (uintptr_t)module,
                                                       catalog->keyed_types.count - before + 1));
}

void catalog_find_all_keys(struct catalog *catalog)
{
    VECTOR_EACH (module, &catalog->program->modules)
        if (!(*module)->is_system)
            find_keys(catalog, *module);
}

bool module_may_hide_coroutines(const struct module *module, enum suspicion least)
{
    if (!module->file.elf || !(module->is_stripped || module->lacks_local_symbols))
        return false;
    if (module->exports_coroutine_types || least == HAS_THEIR_TYPES)
        return module->exports_coroutine_types;
    if (module->is_system)
        return least == HAS_CPP && module_imports(module, "_Znw");
    return module_imports(module, "_Znw") || (module->is_stripped && rust_is_in_file(module));
}

struct ascope_error *module_explain_hiding(const struct module *module)
{
    if (module->lacks_local_symbols)
        return error_format(ASCOPE_NO_DEBUG_INFO, "link it, and strip it, without -x",
                            "%s has no local symbols, so any coroutines in it cannot be found",
                            module->path);
    return error_format(ASCOPE_NO_DEBUG_INFO,
                        "install its debug package, pass --debug-dir, or set DEBUGINFOD_URLS",
                        "%s is stripped, so any coroutines in it cannot be found", module->path);
}

static const struct module *find_suspect(const struct program *program, enum suspicion least)
{
    VECTOR_EACH (module, &program->modules)
        if (module_may_hide_coroutines(*module, least))
            return *module;
    return NULL;
}

struct ascope_error *catalog_explain_emptiness(struct catalog *catalog)
{
    struct program *program = catalog->program;
    const char *path = program->main->path;
    if (program->main->is_stripped && rust_is_in_file(program->main))
        return rustc_explain_no_types(program->main);
    if (program->main->is_stripped)
        return error_format(ASCOPE_NO_DEBUG_INFO,
                            "install its debug package, or build it with -g and do not strip it",
                            "%s has no symbols or debug info, so its coroutines cannot be found",
                            path);
    catalog_find_all_keys(catalog);
    if (catalog->keyed_types.count)
        return error_format(ASCOPE_NO_COROUTINES,
                            "link it with awaitscope-hooks, and call the hooks from its scheduler",
                            "%s describes its coroutines, but keeps no table of its tasks", path);
    const struct module *suspect =
        find_suspect(program, HAS_THEIR_TYPES) ?: find_suspect(program, IS_PROGRAMS_OWN);
    if (suspect)
        return module_explain_hiding(suspect);
    suspect = find_suspect(program, HAS_CPP);
    return error_format(ASCOPE_NO_COROUTINES,
                        "awaitscope reads C++20 coroutines, tokio, smol, programs that call its "
                        "hooks, and others with --profile; check "
                        "that this is the right process, and use gdb for its threads",
                        "%s has no coroutines: none are in %s or its libraries%s%s%s",
                        program->target->label, path, suspect ? ", unless in one like " : "",
                        suspect ? suspect->path : "", suspect ? ", which is stripped" : "");
}

struct ascope_error *catalog_init(struct catalog *catalog, struct program *program,
                                  const struct ascope_profiles *profiles)
{
    *catalog = (struct catalog){.program = program, .profiles = profiles};
    VECTOR_EACH (module, &program->modules)
        for (size_t i = 0; i < COUNT_OF(dialects); i++)
            if (dialects[i]->find_signatures && !dialects[i]->find_signatures(catalog, *module))
                return error_no_memory();
    return NULL;
}

void catalog_deinit(struct catalog *catalog)
{
    profiled_program_deinit(catalog->profiled);
    VECTOR_EACH (type, &catalog->types) {
        if ((*type)->dialect->deinit_type)
            (*type)->dialect->deinit_type(*type);
        word_map_deinit(&(*type)->states);
    }
    free(catalog->types.items);
    struct word_map *maps[] = {
        &catalog->signatures, &catalog->keyed_types,     &catalog->keyed_modules, &catalog->shapes,
        &catalog->task_kinds, &catalog->types_by_layout, &catalog->ownerships};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        word_map_deinit(maps[i]);
}

bool catalog_add_signature(struct catalog *catalog, struct signature signature)
{
    signature.next = word_map_get_pointer(&catalog->signatures, signature.destroy);
    void *kept = arena_copy(&catalog->program->arena, &signature, sizeof signature);
    return kept && word_map_set(&catalog->signatures, signature.destroy, (uintptr_t)kept);
}

bool catalog_add_key(struct catalog *catalog, uint64_t key, struct frame_type *type)
{
    // Identical-code folding can give two coroutines one resume function.
    struct frame_type *other = word_map_get_pointer(&catalog->keyed_types, key);
    if (other && other != type)
        type = opaque_either_type(catalog, other, type);
    return type && word_map_set(&catalog->keyed_types, key, (uintptr_t)type);
}

static void find_keys_in_images(struct catalog *catalog)
{
    struct program *program = catalog->program;
    size_t first = program->modules.count;
    catalog->has_read_images = true;
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        if (dialects[i]->jit_producer)
            program_load_jit_images(program, dialects[i]->jit_producer);
    for (size_t i = first; i < program->modules.count; i++)
        find_keys(catalog, program->modules.items[i]);
}

static void find_key_in_library(struct catalog *catalog, uint64_t key)
{
    uint64_t original = program_original_of(catalog->program, key);
    struct frame_type *type = original ? catalog_keyed_type(catalog, original) : NULL;
    if (type)
        arena_check(&catalog->program->arena, catalog_add_key(catalog, key, type));
}

struct frame_type *catalog_keyed_type(struct catalog *catalog, uint64_t key)
{
    struct frame_type *type = word_map_get_pointer(&catalog->keyed_types, key);
    struct module *module = type ? NULL : program_module_at(catalog->program, key);
    for (size_t i = 0; module && !type && i < COUNT_OF(dialects); i++)
        if (dialects[i]->find_key && (type = dialects[i]->find_key(catalog, module, key)))
            arena_check(&catalog->program->arena, catalog_add_key(catalog, key, type));
    if (!type) {
        find_keys(catalog, module);
        if (!word_map_get(&catalog->keyed_types, key))
            find_key_in_library(catalog, key);
        if (!word_map_get(&catalog->keyed_types, key) && !catalog->has_read_images)
            find_keys_in_images(catalog);
        type = word_map_get_pointer(&catalog->keyed_types, key);
    }
    if (!type && (type = opaque_type(catalog, key)))
        arena_check(&catalog->program->arena, catalog_add_key(catalog, key, type));
    if (type)
        catalog_describe(catalog, type);
    return type;
}

void catalog_describe(struct catalog *catalog, struct frame_type *type)
{
    if (__atomic_load_n(&type->is_described, __ATOMIC_ACQUIRE))
        return;
    pthread_mutex_lock(&catalog->program->lock);
    if (!type->is_described) {
        type->dialect->describe_type(type);
        type->itself = (struct link_rule){RULE_FRAME, .type = type};
        type->quick_states =
            arena_allocate(&catalog->program->arena, QUICK_STATES * sizeof *type->quick_states);
        type->is_library |=
            profiles_call_library(catalog->profiles, type->function, type->declared.file) ||
            (type->module && type->module->is_system);
        __atomic_store_n(&type->is_described, true, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&catalog->program->lock);
}

struct frame_state *catalog_bare_state(struct catalog *catalog, struct frame_type *type,
                                       enum ascope_site_kind kind)
{
    struct arena *arena = &catalog->program->arena;
    uint64_t key = ~(uint64_t)kind;
    pthread_mutex_lock(&catalog->program->lock);
    struct frame_state *state = word_map_get_pointer(&type->states, key);
    if (!state && (state = arena_allocate(arena, sizeof *state))) {
        *state = (struct frame_state){.type = type,
                                      .number = ASCOPE_NONE,
                                      .kind = kind,
                                      .is_bare = true,
                                      .site = ASCOPE_NONE};
        arena_check(arena, word_map_set(&type->states, key, (uintptr_t)state));
    }
    pthread_mutex_unlock(&catalog->program->lock);
    return state;
}

__attribute__((noinline)) static struct frame_state *
find_state(struct catalog *catalog, struct frame_type *type, uint32_t number, bool is_finished)
{
    struct arena *arena = &catalog->program->arena;
    uint64_t key = (uint64_t)number << 1 | is_finished;
    pthread_mutex_lock(&catalog->program->lock);
    struct frame_state *state = word_map_get_pointer(&type->states, key);
    if (!state && (state = arena_allocate(arena, sizeof *state))) {
        *state = (struct frame_state){.type = type,
                                      .number = number,
                                      .kind = is_finished ? ASCOPE_SITE_DONE : ASCOPE_SITE_AWAIT,
                                      .handed_over_at = -1,
                                      .site = ASCOPE_NONE};
        type->dialect->describe_state(state);
        arena_check(arena, word_map_set(&type->states, key, (uintptr_t)state));
    }
    pthread_mutex_unlock(&catalog->program->lock);
    return state;
}

struct frame_state *catalog_state(struct catalog *catalog, struct frame_type *type, uint32_t number,
                                  bool is_finished)
{
    struct frame_state **quick =
        type->quick_states ? &type->quick_states[number % QUICK_STATES][is_finished] : NULL;
    struct frame_state *known = quick ? __atomic_load_n(quick, __ATOMIC_ACQUIRE) : NULL;
    if (known && known->number == number)
        return known;
    struct frame_state *state = find_state(catalog, type, number, is_finished);
    if (quick && !known)
        __atomic_store_n(quick, state, __ATOMIC_RELEASE);
    return state;
}
