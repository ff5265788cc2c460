/// Names a sample's native frames, and puts its async callers in the place of its executor's.
#include "snapshot/polled/polled.h"
#include "tracing/tracer.h"

struct namer {
    struct tracer *tracer;
    struct builder builder;
    struct native_stack native;
    struct word_map types_by_call;
    struct word_map nodes; ///< by a parent and a site of the builder's, plus two
};

static uint32_t push_site(struct namer *namer, uint32_t parent, uint32_t site)
{
    uint64_t key = (uint64_t)parent << 32 | site, known = word_map_get(&namer->nodes, key);
    if (known || namer->builder.arena->failed)
        return known ? known - 2 : parent;
    uint32_t node =
        stack_profile_push(&namer->tracer->trace->cpu, parent, &namer->builder.sites.items[site]);
    tracer_check(namer->tracer, word_map_set(&namer->nodes, key, node + UINT64_C(2)));
    return node;
}

static uint32_t push_remark(struct namer *namer, uint32_t parent, const char *remark)
{
    return stack_profile_push(&namer->tracer->trace->cpu, parent,
                              &(struct ascope_site){remark, .state = ASCOPE_NONE});
}

static struct frame_type *type_of(const struct namer *namer, const struct sampled_stack *stack,
                                  uint32_t frame)
{
    const struct tracer *tracer = namer->tracer;
    return tracer->plan.frame_types
        .items[tracer->cpu.words.items[stack->frames.first + frame] >> 32];
}

static void list_calls(struct namer *namer, const struct sampled_stack *stack)
{
    struct walker *walker = namer->builder.walker;
    struct native_stack *native = &namer->native;
    native->frames.count = native->calls.count = 0;
    for (uint32_t i = 0; i < stack->codes.count; i++)
        walker_check(walker,
                     vector_push(&native->frames,
                                 {.code = namer->tracer->cpu.words.items[stack->codes.first + i]}));
    native_stack_list_calls(native, &walker->program);
    if (!namer->tracer->trace->has_addresses)
        walker_name_calls(walker, &namer->types_by_call, native);
    VECTOR_EACH (call, &native->calls)
        if (call->module && call->module->has_rust) {
            polled_name_calls(walker, native);
            break;
        }
    VECTOR_EACH (call, &native->calls) {
        const struct resumption *resumption = word_map_get_pointer(
            &namer->tracer->cpu.resumptions, native->frames.items[call->frame].code);
        if (!resumption || !resumption->type || call->scope)
            continue;
        call->coroutine = resumption->type;
        call->position = resumption->where.position;
    }
}

/// The call of the outermost coroutine that runs for the task, or ASCOPE_NONE outside any.
static uint32_t find_outermost(const struct native_stack *native, const struct sampled_stack *stack)
{
    uint32_t found = ASCOPE_NONE;
    for (uint32_t i = 0; i < native->calls.count; i++) {
        const struct call *call = &native->calls.items[i];
        if (call->frame > stack->resuming || (found != ASCOPE_NONE && polled_runs_task(call)))
            break;
        found = call->coroutine && !native_call_is_head(native, i) ? i : found;
    }
    return found;
}

/// The frames above the one that a call resumes. A Rust task has none: it is polled from its root.
static uint32_t push_callers(struct namer *namer, const struct sampled_stack *stack,
                             const struct call *call)
{
    // The frame that was resumed may have returned to one above it.
    uint32_t own = 0;
    while (own < stack->frames.count && type_of(namer, stack, own) != call->coroutine)
        own++;
    bool is_whole = own < stack->frames.count
                        ? !stack->lacks_callers
                        : call->module->has_rust && stack->resuming == ASCOPE_NONE;
    uint32_t node = is_whole ? ASCOPE_NONE : push_remark(namer, ASCOPE_NONE, "[unknown callers]");
    for (uint32_t i = stack->frames.count; i-- > own + 1;) {
        struct frame_state *state =
            catalog_state(&namer->builder.walker->catalog, type_of(namer, stack, i),
                          namer->tracer->cpu.words.items[stack->frames.first + i], false);
        if (state)
            node = push_site(namer, node, builder_state_site(&namer->builder, state));
    }
    return node;
}

static void add_stack(struct namer *namer, const struct sampled_stack *stack)
{
    const struct native_stack *native = &namer->native;
    list_calls(namer, stack);
    uint32_t outermost = find_outermost(native, stack);
    uint32_t node = outermost != ASCOPE_NONE
                        ? push_callers(namer, stack, &native->calls.items[outermost])
                    : stack->is_cut ? push_remark(namer, ASCOPE_NONE, "[outer frames]")
                                    : ASCOPE_NONE;
    for (uint32_t i = outermost == ASCOPE_NONE ? native->calls.count : outermost + 1; i--;)
        if (!native_call_is_head(native, i))
            node = push_site(
                namer, node,
                builder_call_site(&namer->builder, native, i, native->calls.items[i].coroutine));
    if (stack->is_in_kernel)
        node = push_remark(namer, node, "[kernel]");
    if (node == ASCOPE_NONE)
        node = push_remark(namer, node, "[a library's coroutine]");
    stack_profile_add(&namer->tracer->trace->cpu, node, (struct profile_activity){0},
                      stack->weight);
}

void cpu_stacks_name(struct tracer *tracer)
{
    struct stored_snapshot sites = {0};
    struct namer namer = {tracer, {tracer->recapture.walker, &sites.arena}};
    VECTOR_EACH (stack, &tracer->cpu.stacks)
        add_stack(&namer, stack);
    builder_hand_over(&namer.builder, &sites);
    tracer_check(tracer, !sites.arena.failed);
    arena_deinit(&sites.arena);
    native_stack_deinit(&namer.native);
    word_map_deinit(&namer.types_by_call);
    word_map_deinit(&namer.nodes);
}
