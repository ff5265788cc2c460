/// What keeps the coroutines that have finished, for a later snapshot to name if they pile up.
#include "debuginfo/symbols.h"
#include "snapshot/cpp/wakers.h"

/// A list's or a map's nodes lead nowhere that has a name.
static const char *name_keeper(struct waker_search *search, uint64_t place)
{
    struct builder *builder = search->builder;
    struct program *program = &builder->walker->program;
    const struct image_block *block = memory_image_block(&search->image, place);
    bool is_element = block && block->container;
    uint64_t keeper = is_element ? block->lowest_container : place;
    const struct found_frame *host = builder_frame_around(builder, keeper);
    // Stacks have stale copies of containers, so of several only a variable or a local is named.
    if (!host && !program_module_at(program, keeper) && !(is_element && keeper == block->container))
        return is_element ? "a container" : NULL;
    return arena_format(builder->arena, "%s%s%s%s", is_element ? "the container at " : "",
                        program_name_address(program, keeper), host ? ", in the frame of " : "",
                        host ? host->state->type->function : "");
}

void wakers_name_keepers(struct waker_search *search)
{
    struct builder *builder = search->builder;
    CLEANUP(word_map_deinit) struct word_map is_named = {0};
    VECTOR_EACH (frame, &builder->walker->table.frames) {
        const struct reach *reach = &search->reaches[walker_index(builder->walker, frame)];
        uint32_t index = builder_frame_of(builder, frame);
        if (frame->state->kind != ASCOPE_SITE_DONE || reach->referrers != 1 || index == ASCOPE_NONE)
            continue;
        uint32_t site = builder->frames.items[index].site;
        const char *keeper =
            word_map_get(&is_named, site) ? NULL : name_keeper(search, reach->referrer);
        if (keeper)
            arena_check(builder->arena,
                        word_map_set(&is_named, site, true) &&
                            vector_push(&builder->symptoms, {ASCOPE_FINDING_TASK_LEAK,
                                                             .frame = ASCOPE_NONE, site, keeper}));
    }
}
