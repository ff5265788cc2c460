/// The objects that tasks wait for and hold, whichever runtime tells of them.
#include "debuginfo/symbols.h"
#include "snapshot/builder.h"

uint32_t builder_resource(struct builder *builder, uint64_t address, enum ascope_wait_kind kind)
{
    uint64_t known = word_map_get(&builder->resource_at, address);
    if (known)
        return known - 1;
    bool fits = vector_push(&builder->resources, {address, .kind = kind}) &&
                word_map_set(&builder->resource_at, address, builder->resources.count);
    return arena_check(builder->arena, fits) ? builder->resources.count - 1 : ASCOPE_NONE;
}

void builder_add_hold(struct builder *builder, struct ascope_hold hold, uint64_t address)
{
    uint32_t thread = hold.thread ? walker_thread_index(builder->walker, hold.thread) : ASCOPE_NONE;
    if (thread != ASCOPE_NONE)
        hold.thread = builder->walker->stacks.items[thread].thread->id;
    hold.resource = builder_resource(builder, address, hold.kind);
    if (hold.resource != ASCOPE_NONE)
        arena_check(builder->arena, vector_push(&builder->holds, hold));
}

static int compare_holds(const void *left, const void *right)
{
    const struct ascope_hold *a = left, *b = right;
    return a->resource != b->resource ? (a->resource < b->resource ? -1 : 1) : keyed_compare(a, b);
}

void builder_sort_holds(struct builder *builder)
{
    vector_sort(&builder->holds, compare_holds);
    for (size_t i = builder->holds.count; i--;) {
        struct ascope_span *holds =
            &builder->resources.items[builder->holds.items[i].resource].holds;
        *holds = (struct ascope_span){i, holds->count + 1};
    }
}

void builder_finish_resources(struct builder *builder)
{
    builder_sort_holds(builder);
    struct program *program = &builder->walker->program;
    VECTOR_EACH (resource, &builder->resources) {
        struct module *module =
            resource->name ? NULL : program_module_at(program, resource->address);
        if (module && module_variable_at(module, resource->address))
            resource->name =
                arena_string(builder->arena, program_name_address(program, resource->address));
    }
}
