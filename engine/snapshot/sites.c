/// The snapshot's places: one for all frames that a reader could not tell apart.
#include "base/text.h"
#include "debuginfo/names.h"
#include "debuginfo/symbols.h"
#include "profiles/profiles.h"
#include "snapshot/builder.h"

#include <libiberty/hashtab.h>

static bool is_same_text(const char *a, const char *b)
{
    return a == b || text_equals(a, b);
}

static bool is_same_site(const struct ascope_site *a, const struct ascope_site *b)
{
    return a->line == b->line && a->kind == b->kind && a->inlined == b->inlined &&
           (a->line || a->state == b->state || a->kind == ASCOPE_SITE_DONE) &&
           is_same_text(a->function, b->function) && is_same_text(a->file, b->file) &&
           is_same_text(a->awaits, b->awaits) && is_same_text(a->wait, b->wait);
}

uint32_t builder_site(struct builder *builder, struct ascope_site site)
{
    uint64_t key = (uint64_t)htab_hash_string(site.function) << 32 | site.line << 8;
    for (uint64_t known; (known = word_map_get(&builder->site_by_hash, key)); key++) {
        struct ascope_site *other = &builder->sites.items[known - 1];
        if (is_same_site(other, &site)) {
            // An await in an unrolled loop has several numbers.
            other->state = other->state == site.state ? site.state : ASCOPE_NONE;
            return known - 1;
        }
    }
    const char **texts[] = {&site.function, &site.file, &site.awaits, &site.wait};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_string(builder->arena, *texts[i]);
    bool added = vector_push(&builder->sites, site) &&
                 word_map_set(&builder->site_by_hash, key, builder->sites.count);
    return arena_check(builder->arena, added) ? builder->sites.count - 1 : 0;
}

uint32_t builder_state_site(struct builder *builder, struct frame_state *state)
{
    const struct frame_type *type = state->type;
    bool is_waiting = state->kind == ASCOPE_SITE_AWAIT;
    const struct ascope_profiles *profiles = builder->walker->options->profiles;
    state->site = builder_site(
        builder,
        (struct ascope_site){
            .function = type->function,
            .file = state->position.line ? state->position.file : NULL,
            .line = state->position.line,
            .awaits = state->awaiter,
            .wait =
                is_waiting ? profiles_wait_reason(profiles, type->function, state->awaiter) : NULL,
            .state = type->state_size || type->has_computed_state ? state->number : ASCOPE_NONE,
            .frame_size = type->size,
            .kind = state->kind,
            .library = type->is_library,
        });
    return state->site;
}

static const char *name_call(struct program *program, const struct call *call, uint64_t code)
{
    const char *name = call->scope ? NULL : module_folded_names(call->module, call->symbol);
    if (!name && call->symbol && !call->scope)
        name = name_from_symbol(&program->arena, call->symbol->name);
    if (!name && call->debug)
        name = scope_qualified_name(call->debug, call->scope);
    if (!name && call->symbol)
        name = call->symbol->name;
    return name ? name : program_name_address(program, code);
}

uint32_t builder_call_site(struct builder *builder, const struct native_stack *stack,
                           uint32_t index, const struct frame_type *running)
{
    const struct call *call = &stack->calls.items[index];
    uint64_t code = stack->frames.items[call->frame].code;
    uint64_t key = native_call_key(stack, call) | !!running;
    uint64_t known = word_map_get(&builder->site_by_call, key);
    if (known)
        return known - 1;

    struct position position = call->debug ? function_position(call->debug, call->scope, code, NULL)
                                           : (struct position){0};
    if (call->position.file)
        position = call->position;
    struct ascope_site site = {
        .function = running ? running->function : name_call(&builder->walker->program, call, code),
        .file = position.line ? position.file : NULL,
        .line = position.line,
        .state = ASCOPE_NONE,
        .frame_size = running ? running->size : 0,
        .kind = running ? ASCOPE_SITE_RUNNING : ASCOPE_SITE_NATIVE,
        .inlined = call->scope,
    };
    site.library = running ? running->is_library
                           : (call->module && call->module->is_system) ||
                                 (!call->debug && site.function[0] == '_') ||
                                 profiles_call_library(builder->walker->options->profiles,
                                                       site.function, position.file);
    // Clang calls await_suspend() through a function of its own, named after the coroutine.
    site.library |= call->debug && text_contains(scope_symbol(call->debug, call->scope),
                                                 "__await_suspend_wrapper_");
    uint32_t interned = builder_site(builder, site);
    arena_check(builder->arena, word_map_set(&builder->site_by_call, key, interned + 1UL));
    return interned;
}
