/// Frame types and their states: names, lines and sizes.
#include "base/error.h"
#include "base/text.h"
#include "debuginfo/rust_entries.h"
#include "debuginfo/rust_names.h"
#include "dialects/rustc/coroutine.h"
#include "profiles/profiles.h"

#include <libiberty/hashtab.h>

extern const struct dialect rustc_dialect;

struct ascope_error *rustc_explain_no_types(const struct module *module)
{
    return error_format(
        ASCOPE_NO_DEBUG_INFO,
        "set `debug = 2` and `strip = false` under [profile.release] in Cargo.toml, "
        "or build with CARGO_PROFILE_RELEASE_DEBUG=2; optimization can stay",
        "%s has no debug info for its types, so its futures cannot be read", module->path);
}

static struct frame_type *add_type(struct catalog *catalog, const struct type *layout,
                                   bool is_plain)
{
    struct arena *arena = &catalog->program->arena;
    struct rust_type *type = arena_allocate(arena, sizeof *type);
    if (!type || !arena_check(arena, vector_push(&catalog->types, &type->type)))
        return NULL;
    uint32_t size = MIN(layout->size, UINT32_MAX);
    *type = (struct rust_type){{.dialect = &rustc_dialect,
                                .module = layout->module,
                                .is_keyed = true,
                                .is_plain = is_plain,
                                .layout = layout,
                                .has_debug_info = true,
                                .is_library = is_plain,
                                .is_lazy = !is_plain,
                                .size = size,
                                .extent = size},
                               catalog};
    return &type->type;
}

struct frame_type *rustc_plain_type(struct catalog *catalog, const struct type *layout,
                                    const struct link_shape *children)
{
    struct frame_type *type = add_type(catalog, layout, true);
    if (type)
        ((struct rust_type *)type)->children = children;
    return type;
}

struct frame_type *rustc_future_type(struct catalog *catalog, const struct type *future)
{
    struct frame_type *type = word_map_get_pointer(&catalog->types_by_layout, (uintptr_t)future);
    if (!type && (type = add_type(catalog, future, !rust_type_is_coroutine(future))))
        arena_check(&catalog->program->arena,
                    word_map_set(&catalog->types_by_layout, (uintptr_t)future, (uintptr_t)type));
    return type;
}

struct frame_type *rustc_holder_type(struct catalog *catalog, const struct route *future,
                                     uint64_t size)
{
    struct frame_type *type = rustc_plain_type(
        catalog, future->type,
        rustc_shape_along(catalog, future, rustc_awaited_shape(catalog, future->type)));
    if (type) {
        type->size = type->extent = MIN(size, UINT32_MAX);
        catalog_describe(catalog, type);
    }
    return type;
}

/// The type behind a trait object's vtable.
static struct frame_type *find_key(struct catalog *catalog, struct module *module, uint64_t key)
{
    bool is_shared = false;
    const struct type *future = module->has_rust ? rust_vtable_type(module, key, &is_shared) : NULL;
    if (!future || !is_shared)
        return future ? rustc_future_type(catalog, future) : NULL;
    struct frame_type *type = rustc_plain_type(catalog, future, NULL);
    if (type)
        type->is_ambiguous = true;
    return type;
}

struct frame_type *rustc_outermost_type(struct catalog *catalog, struct frame_type *type)
{
    catalog_describe(catalog, type);
    const struct frame_state *state =
        type->is_plain ? catalog_state(catalog, type, 0, false) : NULL;
    for (const struct link_shape *shape = state ? &state->children : NULL;
         shape && shape->count == 1; shape = shape->items->inner) {
        const struct link_rule *rule = shape->items;
        if (rule->is_branch)
            break;
        if (rule->kind == RULE_FRAME) {
            catalog_describe(catalog, rule->type);
            return rule->type;
        }
    }
    return type;
}

struct frame_type *rustc_resumed_type(struct catalog *catalog, const struct function *function,
                                      uint32_t scope)
{
    if (!text_starts_with(scope_name(function, scope), "{async_"))
        return NULL;
    // Its first parameter is a `Pin<&mut _>`, which rustc 1.85 does not describe.
    struct entry entry = function->scopes.items[scope].entry;
    struct route pinned = {rust_first_parameter(function->module, entry)};
    const struct type *coroutine = pinned.type && route_find_scalar(&pinned) &&
                                           pinned.type->kind == TYPE_POINTER &&
                                           rust_type_is_coroutine(type_target(pinned.type))
                                       ? type_target(pinned.type)
                                       : rust_resumed_coroutine(function->module, entry);
    struct frame_type *type = coroutine && rust_type_is_coroutine(coroutine)
                                  ? rustc_future_type(catalog, coroutine)
                                  : NULL;
    if (type)
        catalog_describe(catalog, type);
    return type;
}

const struct member *rustc_variant(const struct frame_type *type, uint32_t number)
{
    VECTOR_EACH (variant, type_variants(type->layout))
        if (variant->value == number)
            return &variant->member;
    return NULL;
}

bool rustc_find_awaited(const struct frame_type *type, uint32_t number, struct member *awaited)
{
    const struct member *variant = rustc_variant(type, number);
    return variant && type_find_member(variant->type, "__awaitee", awaited);
}

struct position rustc_state_position(const struct frame_type *type, uint32_t number)
{
    const struct member *variant = rustc_variant(type, number);
    return variant ? entry_position(type->module, variant->entry) : (struct position){0};
}

const struct function *rustc_resume_function(struct rust_type *type)
{
    if (!type->has_sought_resume)
        type->resume = rust_resume_function(type->type.layout);
    type->has_sought_resume = true;
    return type->resume;
}

/// The type that a method's receiver is or points at, or NULL.
static const char *receiver_name(const struct frame_type *type)
{
    const struct member *start = rustc_variant(type, STATE_UNRESUMED);
    struct member self;
    if (!start || !(type_find_member(start->type, "self", &self) ||
                    type_find_member(start->type, "_ref__self", &self)))
        return NULL;
    const char *name =
        self.type->kind == TYPE_POINTER ? self.type->name : rust_type_path(self.type);
    name = name ? rust_name_skip_pointers(name) : "";
    // These may be the receiver's own type, or only point at it.
    bool is_plain_path = text_contains(name, "::") && !text_starts_with(name, "alloc::") &&
                         !text_starts_with(name, "core::") && !strchr("([", *name) &&
                         !text_starts_with(name, "dyn ");
    return is_plain_path ? name : NULL;
}

/// DWARF has a method under "{impl#0}", and only a linker's name says what that is for.
static const char *name_coroutine(struct rust_type *type)
{
    struct arena *arena = &type->catalog->program->arena;
    const char *path = rust_type_path(type->type.layout), *method = NULL;
    for (const char *at = path; (at = strstr(at, "{impl#")); at++)
        method = strchrnul(at, ':');
    const char *owner = method ? receiver_name(&type->type) : NULL;
    if (owner)
        path = arena_format(arena, "%.*s%s", (int)strcspn(owner, "<>,"), owner, method);
    const struct function *resume = method && !owner ? rustc_resume_function(type) : NULL;
    const char *symbol = resume ? scope_symbol(resume, 0) : NULL;
    const char *name = symbol ? rust_name_from_symbol(arena, symbol) : NULL;
    return name || !path ? name : rust_name_tidy(arena, path);
}

/// The name of a type, or of what it points at, without generic arguments.
static const char *name_future(struct arena *arena, const struct type *future)
{
    for (const struct type *inner;
         text_starts_with(future->name, "Pin<") &&
         (inner = rust_generic_argument(future->module, future->entry, NULL)) && inner != future &&
         !text_starts_with(inner->name, "Pin<");)
        future = inner;
    bool is_pointer = future->name && future->name != rust_name_skip_pointers(future->name);
    const char *name = is_pointer ? rust_name_skip_pointers(future->name) : rust_type_path(future);
    name += *name == '(';
    name = arena_format(arena, "%.*s", (int)strcspn(name, "<>,+)"), name);
    return name ? rust_name_tidy(arena, name) : NULL;
}

static const char *name_of(struct frame_type *type)
{
    struct rust_type *own = (struct rust_type *)type;
    if (!type->function)
        type->function = type->is_plain ? name_future(&own->catalog->program->arena, type->layout)
                                        : name_coroutine(own);
    return type->function = type->function ? type->function : "??";
}

static bool is_library_file(const struct rust_type *type, const char *file)
{
    return profiles_call_library(type->catalog->profiles, "", file);
}

static void describe_coroutine(struct rust_type *own)
{
    struct frame_type *type = &own->type;
    const struct variant_part *part = type_variants(type->layout);
    type->declared = rustc_state_position(type, STATE_UNRESUMED);
    type->end = rustc_state_position(type, STATE_RETURNED);
    type->state_offset = part->tag.offset;
    type->state_size = part->tag.type ? MIN(part->tag.type->size, sizeof(uint32_t)) : 0;
    type->identity = mix_hash(htab_hash_string(rust_type_path(type->layout)), type->size);
    // A library's macro may make a block of the program's own code.
    for (uint32_t number = FIRST_SUSPENDED_STATE;
         number < part->count && is_library_file(own, type->declared.file); number++) {
        struct position position = rustc_state_position(type, number);
        if (position.file && !is_library_file(own, position.file))
            type->declared = type->end = (struct position){position.file};
    }
}

static void describe_type(struct frame_type *type)
{
    name_of(type);
    if (!type->is_plain)
        describe_coroutine((struct rust_type *)type);
}

static void describe_state(struct frame_state *state)
{
    const struct rust_type *own = (struct rust_type *)state->type;
    const struct frame_type *type = state->type;
    if (type->is_plain) {
        state->children =
            *(own->children ? own->children : rustc_awaited_shape(own->catalog, type->layout));
        return;
    }
    const struct member *variant = rustc_variant(type, state->number);
    state->is_past_last = !variant;
    if (!variant)
        return;
    state->name = variant->type->name;
    state->position = entry_position(type->module, variant->entry);
    if (state->number < FIRST_SUSPENDED_STATE) {
        state->kind = state->number == STATE_UNRESUMED ? ASCOPE_SITE_START : ASCOPE_SITE_DONE;
        return;
    }
    struct member awaited;
    bool has_awaited = rustc_find_awaited(type, state->number, &awaited);
    state->position = rustc_await_position(state);
    struct frame_type *awaiter = has_awaited ? rustc_future_type(own->catalog, awaited.type) : NULL;
    state->awaiter = awaiter ? name_of(awaiter) : NULL;
    state->children = rustc_state_children(state, has_awaited ? &awaited : NULL);
}

const struct dialect rustc_dialect = {describe_type, describe_state, rustc_list_locals,
                                      .find_key = find_key};
