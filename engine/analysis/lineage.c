#include "analysis/lineage.h"

#include "base/word_map.h"

struct kin {
    uint32_t first_child;  ///< an index plus one
    uint32_t next_sibling; ///< likewise
    bool has_spawner;
    bool is_listed;
};

static bool find_kin(const task_list *tasks, struct kin *kin)
{
    CLEANUP(word_map_deinit) struct word_map first_children = {0};
    for (size_t i = tasks->count; i--;) {
        const struct ascope_task_details *details = tasks->items[i]->details;
        if (!details || !details->spawner)
            continue;
        kin[i].next_sibling = word_map_get(&first_children, details->spawner);
        if (!word_map_set(&first_children, details->spawner, i + 1))
            return false;
    }
    for (size_t i = 0; i < tasks->count; i++) {
        uint32_t child = word_map_get(&first_children, tasks->items[i]->id);
        // In damaged tables, two tasks may have one id.
        if (!child || kin[child - 1].has_spawner)
            continue;
        for (kin[i].first_child = child; child; child = kin[child - 1].next_sibling)
            kin[child - 1].has_spawner = true;
    }
    return true;
}

static void list_family(const task_list *tasks, struct kin *kin, size_t index, uint32_t generation,
                        lineage *list)
{
    if (kin[index].is_listed || generation == GENERATIONS)
        return;
    kin[index].is_listed = true;
    list->items[list->count++] = (struct descendant){tasks->items[index], generation};
    for (uint32_t child = kin[index].first_child; child; child = kin[child - 1].next_sibling)
        list_family(tasks, kin, child - 1, generation + 1, list);
}

bool lineage_list(const task_list *tasks, lineage *list)
{
    AUTO_FREE struct kin *kin = calloc(tasks->count + 1, sizeof *kin);
    if (!kin || !vector_reserve(list, tasks->count) || !find_kin(tasks, kin))
        return false;
    for (size_t i = 0; i < tasks->count; i++)
        if (!kin[i].has_spawner)
            list_family(tasks, kin, i, 0, list);
    // Left are those of too late a generation, and those whose damaged records form a cycle.
    for (size_t i = 0; i < tasks->count; i++)
        list_family(tasks, kin, i, 0, list);
    return true;
}
