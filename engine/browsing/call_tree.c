#include "browsing/call_tree.h"

#include "base/word_map.h"
#include "browsing/scene.h"

/// What is known of a node of the stack tree while the calls are found.
struct folding {
    uint32_t count;
    uint32_t root;
    uint32_t anchor; ///< of a root: the call below which the tasks go that it spawned
    uint32_t call;   ///< its own, or that into which it folds, or ASCOPE_NONE
};

/// A frame where several branches meet counts once.
static void count_frames(const struct ascope_scene *scene, struct folding *foldings)
{
    const struct stack_tree *stacks = &scene->report.tree;
    for (size_t i = 0; i < stacks->cohorts.count; i++)
        foldings[stacks->cohorts.items[i].node].count += scene->listing.cohorts[i].count;
    for (size_t i = stacks->nodes.count; i--;) {
        foldings[i].count -= scene->listing.forks[i];
        if (stacks->nodes.items[i].depth)
            foldings[stacks->nodes.items[i].parent].count += foldings[i].count;
    }
}

static uint32_t find_call(struct call_tree *tree, struct word_map *by_key, struct call call)
{
    if (call.parent != ASCOPE_NONE) {
        const struct call *parent = &tree->calls.items[call.parent];
        call.key = mix_hash(parent->key, call.key + call.is_spawned);
        call.depth = parent->depth + 1;
        call.generation = parent->generation + call.is_spawned;
    }
    if (!word_map_get(by_key, call.key) &&
        !(vector_push(&tree->calls, call) && word_map_set(by_key, call.key, tree->calls.count)))
        return ASCOPE_NONE;
    return word_map_get(by_key, call.key) - 1;
}

static bool find_calls(struct call_tree *tree, const struct ascope_scene *scene,
                       struct folding *foldings, bool has_spawns)
{
    const struct stack_tree *stacks = &scene->report.tree;
    CLEANUP(word_map_deinit) struct word_map by_key = {0};
    for (uint32_t i = 0; i < stacks->nodes.count; i++) {
        const struct stack_node *node = &stacks->nodes.items[i];
        struct folding *own = &foldings[i];
        own->root = node->depth ? foldings[node->parent].root : i;
        own->call = node->depth ? foldings[node->parent].call : ASCOPE_NONE;
        own->anchor = ASCOPE_NONE;
        uint32_t site = scene->snapshot->frames[node->frame].site;
        // Of a stack that is all library code, the leaf stays.
        bool is_shown = scene->listing.query.shows_libraries ||
                        !scene->snapshot->sites[site].library ||
                        (node->leaves && own->call == ASCOPE_NONE);
        // As in a dump's totals, what may have been freed or has finished is not of the picture.
        if (is_shown && stack_node_section(node) == SECTION_LIVE) {
            struct call call = {scene->site_keys[site], own->call, node->frame};
            uint32_t spawner = stacks->nodes.items[own->root].parent;
            if (has_spawns && own->call == ASCOPE_NONE && spawner != ASCOPE_NONE) {
                call.parent = foldings[spawner].anchor;
                call.is_spawned = call.parent != ASCOPE_NONE;
            }
            if ((own->call = find_call(tree, &by_key, call)) == ASCOPE_NONE)
                return false;
            tree->calls.items[own->call].count += own->count;
            if (foldings[own->root].anchor == ASCOPE_NONE)
                foldings[own->root].anchor = own->call;
        }
        tree->node_calls[i] = stack_node_section(node) == SECTION_LIVE ? own->call : ASCOPE_NONE;
    }
    return true;
}

static void weigh(struct call_tree *tree, const struct ascope_scene *scene)
{
    const struct stack_tree *stacks = &scene->report.tree;
    for (size_t i = 0; i < stacks->cohorts.count; i++) {
        uint32_t index = tree->node_calls[stacks->cohorts.items[i].node];
        if (index == ASCOPE_NONE || !scene->listing.cohorts[i].count)
            continue;
        struct call *call = &tree->calls.items[index];
        uint32_t group = scene->cohort_groups[i];
        call->group = !call->ends || call->group == group ? group : ASCOPE_NONE;
        call->ends += scene->listing.cohorts[i].count;
    }
    for (size_t i = tree->calls.count; i--;) {
        struct call *call = &tree->calls.items[i];
        call->group = call->ends ? call->group : ASCOPE_NONE;
        call->weight += call->ends;
        call->size += call->weight > 0;
        if (call->parent != ASCOPE_NONE) {
            tree->calls.items[call->parent].weight += call->weight;
            tree->calls.items[call->parent].size += call->size;
        }
    }
}

static bool arrange(struct call_tree *tree)
{
    size_t count = tree->calls.count;
    AUTO_VECTOR entry_list order = {0};
    // What the children so far take up, of each call and last of the top.
    AUTO_FREE struct {
        uint32_t size, weight;
    } *taken = calloc(count + 1, sizeof *taken);
    if (!taken || !vector_reserve(&order, count + 1))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const struct call *call = &tree->calls.items[i];
        if (call->size)
            order.items[order.count++] = (struct entry){
                (uint64_t)call->is_spawned << 63 | (uint64_t)~call->weight << 31 | call->key >> 33,
                i};
    }
    if (!vector_sort_by_key(&order))
        return false;
    VECTOR_EACH (entry, &order) {
        struct call *call = &tree->calls.items[entry->item];
        typeof(*taken) *before = &taken[MIN(call->parent, count)];
        call->place = before->size;
        call->start = before->weight;
        before->size += call->size;
        before->weight += call->weight;
    }
    for (uint32_t i = 0; i < count; i++) {
        struct call *call = &tree->calls.items[i];
        call->is_last = call->place + call->size == taken[MIN(call->parent, count)].size;
        if (call->parent != ASCOPE_NONE) {
            call->place += tree->calls.items[call->parent].place + 1;
            call->start += tree->calls.items[call->parent].start;
        }
        if (call->size)
            tree->rows.items[call->place] = i;
    }
    tree->rows.count = order.count;
    tree->weight = taken[count].weight;
    return true;
}

bool call_tree_build(struct call_tree *tree, const struct ascope_scene *scene, bool has_spawns)
{
    size_t count = scene->report.tree.nodes.count + 1;
    call_tree_deinit(tree);
    *tree = (struct call_tree){.node_calls = calloc(count, sizeof *tree->node_calls),
                               .rows.items = calloc(count, sizeof *tree->rows.items)};
    AUTO_FREE struct folding *foldings = calloc(count, sizeof *foldings);
    if (!foldings || !tree->node_calls || !tree->rows.items)
        return false;
    count_frames(scene, foldings);
    if (!find_calls(tree, scene, foldings, has_spawns))
        return false;
    weigh(tree, scene);
    return arrange(tree);
}

void call_tree_deinit(struct call_tree *tree)
{
    free(tree->calls.items);
    free(tree->node_calls);
    free(tree->rows.items);
}

const struct call *call_tree_find(const struct call_tree *tree, uint64_t key)
{
    VECTOR_EACH (call, &tree->calls)
        if (call->key == key && call->size)
            return call;
    return NULL;
}

bool call_leads_to(const struct call_tree *tree, const struct call *call, uint32_t node)
{
    if (tree->node_calls[node] == ASCOPE_NONE)
        return false;
    const struct call *end = &tree->calls.items[tree->node_calls[node]];
    return end->size && end->place - call->place < call->size &&
           end->generation == call->generation;
}
