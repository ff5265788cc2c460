#include "dialects/opaque.h"

#include "base/text.h"
#include "debuginfo/names.h"
#include "debuginfo/symbols.h"

static void describe_type(struct frame_type *type __attribute__((unused))) {}

static void describe_state(struct frame_state *state __attribute__((unused))) {}

static void list_locals(const struct frame_state *state __attribute__((unused)),
                        frame_locals *locals __attribute__((unused)))
{
}

static const struct dialect opaque = {describe_type, describe_state, list_locals};

bool type_is_opaque(const struct frame_type *type)
{
    return type->dialect == &opaque;
}

static struct frame_type *add_type(struct catalog *catalog, struct frame_type type)
{
    struct arena *arena = &catalog->program->arena;
    type.dialect = &opaque;
    type.is_keyed = true;
    struct frame_type *kept = type.function ? arena_copy(arena, &type, sizeof type) : NULL;
    return kept && arena_check(arena, vector_push(&catalog->types, kept)) ? kept : NULL;
}

/// A module that describes some types need not describe all. And a type that is found by a scan,
/// which missed this frame, tells for itself whether it lacks debug info.
static bool could_be_known(const struct catalog *catalog, const struct module *module, uint64_t key)
{
    VECTOR_EACH (type, &catalog->types) {
        if ((*type)->is_keyed) // as are all the rest
            break;
        if ((*type)->resume.start == key)
            return true;
    }
    return word_map_get(&catalog->keyed_modules, (uintptr_t)module) > 1;
}

/// awaitscope-cc names a function's descriptor after it.
static const char *name_key(struct program *program, uint64_t key)
{
    const char *name = key ? program_name_address(program, key) : "??";
    const char *link = text_starts_with(name, "ascope_type_") ? strstr(name, "_of_") : NULL;
    return link ? link + strlen("_of_") : name;
}

struct frame_type *opaque_type(struct catalog *catalog, uint64_t key)
{
    struct module *module = program_module_at(catalog->program, key);
    const struct symbol *function = module ? module_function_at(module, key) : NULL;
    return add_type(catalog, (struct frame_type){
                                 .module = module,
                                 .symbol = function ? function->name : NULL,
                                 .resume = function ? function->range : (struct range){0},
                                 .has_debug_info = !module || could_be_known(catalog, module, key),
                                 .function = name_key(catalog->program, key),
                             });
}

struct frame_type *opaque_either_type(struct catalog *catalog, struct frame_type *first,
                                      struct frame_type *second)
{
    catalog_describe(catalog, first);
    catalog_describe(catalog, second);
    const char *name = name_either(&catalog->program->arena, first->function, second->function);
    if (type_is_opaque(first) && text_equals(name, first->function))
        return first;
    return add_type(catalog, (struct frame_type){.module = first->module,
                                                 .symbol = first->symbol,
                                                 .resume = first->resume,
                                                 .function = name,
                                                 .has_debug_info = true});
}
