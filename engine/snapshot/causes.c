#include "snapshot/causes.h"

/// Threads come first, so that the others can find the guards of the locks that threads want.
static void (*const inferences[])(struct builder *builder) = {
    causes_of_threads,    causes_of_cpp_locks,      causes_of_stated_locks,
    causes_of_cpp_wakers, causes_of_cpp_exceptions, causes_of_polled_tasks,
    causes_of_lock_calls, // last: only where nothing else has found a holder
};

void builder_add_causes(struct builder *builder)
{
    size_t resource_count = builder->resources.count, hold_count = builder->holds.count;
    for (size_t i = 0; i < COUNT_OF(inferences) && !builder->arena->failed; i++)
        inferences[i](builder);
    for (size_t i = resource_count; i < builder->resources.count; i++)
        builder->resources.items[i].is_for_causes = true;
    for (size_t i = hold_count; i < builder->holds.count; i++)
        builder->holds.items[i].is_for_causes = true;
}
