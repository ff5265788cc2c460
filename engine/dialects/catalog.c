#include "dialects/catalog.h"

#include "base/error.h"
#include "dialects/cpp/symbols.h"
#include "profiles/profiles.h"

/// Each adds the types and signatures of one family of dialects that a module has.
static bool (*const finders[])(struct catalog *catalog, struct module *module) = {
    cpp_find_coroutines,
};

static struct ascope_error *nothing_found(const struct program *program)
{
    const char *path = program->main->path;
    if (program->main->is_stripped)
        return error_format(ASCOPE_NO_DEBUG_INFO,
                            "install its debug package, or build it with -g and do not strip it",
                            "%s has no symbols or debug info, so its coroutines cannot be found",
                            path);
    return error_format(ASCOPE_NO_COROUTINES,
                        "awaitscope reads C++20 coroutines from GCC and Clang; check that this is "
                        "the right process, and use gdb for its threads",
                        "%s has no coroutines: none are in %s or its libraries",
                        program->target->label, path);
}

struct ascope_error *catalog_init(struct catalog *catalog, struct program *program,
                                  const struct ascope_profiles *profiles)
{
    *catalog = (struct catalog){
        .program = program, .profiles = profiles, .lock = PTHREAD_MUTEX_INITIALIZER};
    VECTOR_EACH (module, &program->modules)
        for (size_t i = 0; i < COUNT_OF(finders); i++)
            if (!finders[i](catalog, *module))
                return error_no_memory();
    if (!catalog->signatures.count)
        return nothing_found(program);
    if (program->main->is_stripped)
        program_warn(program, nothing_found(program));
    return NULL;
}

void catalog_deinit(struct catalog *catalog)
{
    VECTOR_EACH (type, &catalog->types) {
        (*type)->dialect->deinit_type(*type);
        word_map_deinit(&(*type)->states);
    }
    free(catalog->types.items);
    word_map_deinit(&catalog->signatures);
}

bool catalog_add_signature(struct catalog *catalog, struct signature signature)
{
    signature.next = word_map_get_pointer(&catalog->signatures, signature.destroy);
    void *kept = arena_copy(&catalog->program->arena, &signature, sizeof signature);
    return kept && word_map_set(&catalog->signatures, signature.destroy, (uintptr_t)kept);
}

void catalog_describe(struct catalog *catalog, struct frame_type *type)
{
    if (__atomic_load_n(&type->is_described, __ATOMIC_ACQUIRE))
        return;
    pthread_mutex_lock(&catalog->lock);
    if (!type->is_described) {
        type->dialect->describe_type(type);
        type->first_states =
            arena_allocate(&catalog->program->arena, FIRST_STATES * sizeof *type->first_states);
        type->is_library =
            profiles_call_library(catalog->profiles, type->function, type->declared.file) ||
            type->module->is_system;
        __atomic_store_n(&type->is_described, true, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&catalog->lock);
}

struct frame_state *catalog_state(struct catalog *catalog, struct frame_type *type, uint32_t number,
                                  bool is_finished)
{
    struct arena *arena = &catalog->program->arena;
    struct frame_state **quick = type->first_states && number < FIRST_STATES
                                     ? &type->first_states[number][is_finished]
                                     : NULL;
    struct frame_state *state = quick ? __atomic_load_n(quick, __ATOMIC_ACQUIRE) : NULL;
    if (state)
        return state;

    uint64_t key = (uint64_t)number << 1 | is_finished;
    pthread_mutex_lock(&catalog->lock);
    state = word_map_get_pointer(&type->states, key);
    if (!state && (state = arena_allocate(arena, sizeof *state))) {
        *state = (struct frame_state){.type = type,
                                      .number = number,
                                      .kind = is_finished ? ASCOPE_SITE_DONE : ASCOPE_SITE_AWAIT,
                                      .handed_over_at = -1,
                                      .site = ASCOPE_NONE};
        type->dialect->describe_state(state);
        arena_check(arena, word_map_set(&type->states, key, (uintptr_t)state));
    }
    if (quick)
        __atomic_store_n(quick, state, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&catalog->lock);
    return state;
}
