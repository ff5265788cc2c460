#include "back/describe.h"

#include "back/dwarf_types.h"
#include "back/names.h"
#include "base/files.h"
#include "passes/layout.h"

struct describer {
    const struct unit *unit;
    struct ascope_dwarfgen *gen;
    struct type_describer types;
    struct ascope_dwarfgen_type **frames; ///< by function
};

static const char *source_name(CXCursor cursor)
{
    return take_string(clang_getCursorSpelling(cursor));
}

static struct ascope_dwarfgen_type *describe_frame(const struct describer *describer,
                                                   const struct function *function)
{
    const struct plan *plan = function->plan;
    struct ascope_dwarfgen_type *frame = ascope_dwarfgen_coroutine(
        describer->gen, &(struct ascope_dwarfgen_coroutine_options){
                            .struct_size = sizeof(struct ascope_dwarfgen_coroutine_options),
                            .name = source_name(function->cursor),
                            .file = function->name_token->file->path,
                            .line = function->name_token->line,
                            .size = plan->size,
                            .state_size = plan->state_size,
                        });
    const struct unit *unit = describer->unit;
    if (function->is_called_on_heap)
        ascope_dwarfgen_add_key(describer->gen, frame, descriptor_symbol(unit, function), 0);
    else
        ascope_dwarfgen_add_key(describer->gen, frame, spare_keys_symbol(unit),
                                (int64_t)(function->index * sizeof(uint64_t)));
    return frame;
}

static void describe_variable(struct describer *describer, struct ascope_dwarfgen_type *state,
                              const struct suspension *suspension, const struct variable *variable)
{
    const struct awaitable *generator = variable->generator;
    if (generator) {
        ascope_dwarfgen_add_field(
            describer->gen, state, member_name(variable),
            generator->is_embedded ? describer->frames[generator->function->index]
                                   : describe_call(&describer->types),
            (int64_t)variable->offset,
            variable == suspension->source ? ASCOPE_DWARFGEN_AWAITS : ASCOPE_DWARFGEN_OWNS);
    } else if (!variable->is_temporary) {
        ascope_dwarfgen_add_field(
            describer->gen, state, source_name(variable->cursor),
            describe_type(&describer->types, variable->type, variable->is_decayed),
            (int64_t)variable->offset, ASCOPE_DWARFGEN_SHADOWED);
    }
}

static void describe_awaited(struct describer *describer, struct ascope_dwarfgen_type *state,
                             const struct suspension *suspension)
{
    const struct awaitable *awaited = suspension->awaitable;
    struct ascope_dwarfgen_type *link =
        suspension->kind == SUSPENSION_EMBEDDED ? describer->frames[awaited->function->index]
        : suspension->kind == SUSPENSION_HEAP
            ? describe_call(&describer->types)
            : describe_links(&describer->types, awaited->operation_type);
    ascope_dwarfgen_add_field(
        describer->gen, state, "awaited",
        link ?: describe_type(&describer->types, awaited->operation_type, false),
        (int64_t)suspension->offset,
        ASCOPE_DWARFGEN_SHADOWED | (link ? ASCOPE_DWARFGEN_AWAITS : ASCOPE_DWARFGEN_ARTIFICIAL));
}

static struct ascope_dwarfgen_type *add_state(const struct describer *describer,
                                              const struct function *function, size_t value,
                                              enum ascope_dwarfgen_state_kind kind,
                                              const struct token *at,
                                              const struct awaitable *awaited)
{
    return ascope_dwarfgen_add_state(
        describer->gen, describer->frames[function->index],
        &(struct ascope_dwarfgen_state_options){
            .struct_size = sizeof(struct ascope_dwarfgen_state_options),
            .file = at->file->path,
            .line = at->line,
            .awaited = awaited && awaited->function ? source_name(awaited->function->cursor) : NULL,
            .value = (int64_t)value,
            .kind = kind,
        });
}

static void describe_states(struct describer *describer, const struct function *function)
{
    const struct plan *plan = function->plan;
    VECTOR_EACH (item, &plan->suspensions) {
        const struct suspension *suspension = *item;
        struct ascope_dwarfgen_type *state =
            add_state(describer, function, suspension->state,
                      suspension->kind == SUSPENSION_START   ? ASCOPE_DWARFGEN_START
                      : suspension->kind == SUSPENSION_YIELD ? ASCOPE_DWARFGEN_YIELD
                                                             : ASCOPE_DWARFGEN_AWAIT,
                      suspension->at, suspension->awaitable);
        VECTOR_EACH (variable, &suspension->kept)
            describe_variable(describer, state, suspension, *variable);
        if (suspension->offset)
            describe_awaited(describer, state, suspension);
    }
    add_state(describer, function, done_state(plan), ASCOPE_DWARFGEN_DONE,
              function->body->span.last, NULL);
}

void describe_unit(const struct unit *unit, const char *path)
{
    struct ascope_dwarfgen *gen = ascope_dwarfgen_create(&(struct ascope_dwarfgen_options){
        .struct_size = sizeof(struct ascope_dwarfgen_options),
        .machine =
            unit->parse.source->is_aarch64 ? ASCOPE_DWARFGEN_AARCH64 : ASCOPE_DWARFGEN_X86_64,
    });
    struct describer describer = {
        unit, gen, {gen}, allocate(unit->functions.count * sizeof(struct ascope_dwarfgen_type *))};
    VECTOR_EACH (function, &unit->functions)
        if ((*function)->plan)
            describer.frames[(*function)->index] = describe_frame(&describer, *function);
    VECTOR_EACH (function, &unit->functions)
        if ((*function)->plan)
            describe_states(&describer, *function);

    const struct ascope_dwarfgen_error *error = ascope_dwarfgen_write_object(gen, path);
    if (error)
        fail("cannot describe the frames: %s: %s", error->place, error->cause);
    ascope_dwarfgen_destroy(gen);
}
