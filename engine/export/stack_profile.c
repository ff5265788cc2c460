#include "export/stack_profile.h"

#include "base/bytes.h"
#include "debuginfo/names.h"
#include "export/formats.h"

#include <inttypes.h>
#include <libiberty/hashtab.h>

void stack_profile_deinit(struct stack_profile *profile)
{
    free(profile->sites.items);
    free(profile->nodes.items);
    free(profile->entries.items);
    struct word_map *maps[] = {&profile->texts, &profile->site_index, &profile->node_index,
                               &profile->entry_index};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        word_map_deinit(maps[i]);
    arena_deinit(&profile->arena);
}

const char *stack_profile_text(struct stack_profile *profile, const char *text)
{
    if (!text)
        return NULL;
    uint64_t key = (uint64_t)htab_hash_string(text) << 32;
    for (const char *known; (known = word_map_get_pointer(&profile->texts, key)); key++)
        if (!strcmp(known, text))
            return known;
    const char *copy = arena_string(&profile->arena, text);
    return arena_check(&profile->arena, copy && word_map_set(&profile->texts, key, (uintptr_t)copy))
               ? copy
               : "";
}

static uint32_t find_site(struct stack_profile *profile, const struct ascope_site *given)
{
    struct ascope_site site = {.function = stack_profile_text(profile, given->function),
                               .file = stack_profile_text(profile, given->file),
                               .line = given->line,
                               .state = given->line ? ASCOPE_NONE : given->state,
                               .kind = given->kind,
                               .library = given->library};
    uint64_t key = mix_hash(mix_hash((uintptr_t)site.function, (uintptr_t)site.file),
                            (uint64_t)site.line << 32 | site.state);
    for (uint64_t known; (known = word_map_get(&profile->site_index, key)); key++) {
        const struct ascope_site *other = &profile->sites.items[known - 1];
        if (other->function == site.function && other->file == site.file &&
            other->line == site.line && other->state == site.state)
            return known - 1;
    }
    return arena_check(&profile->arena,
                       vector_push(&profile->sites, site) &&
                           word_map_set(&profile->site_index, key, profile->sites.count))
               ? profile->sites.count - 1
               : ASCOPE_NONE;
}

uint32_t stack_profile_push(struct stack_profile *profile, uint32_t parent,
                            const struct ascope_site *site)
{
    static const struct ascope_site rest = {"[deeper frames]", .state = ASCOPE_NONE};
    uint32_t depth = parent == ASCOPE_NONE ? 1 : profile->nodes.items[parent].depth + 1;
    bool is_folded = site->library && site->kind != ASCOPE_SITE_NATIVE && !profile->keeps_libraries;
    if (is_folded || depth > DEEPEST_PROFILE_STACK)
        return parent;
    uint32_t index = find_site(profile, depth == DEEPEST_PROFILE_STACK ? &rest : site);
    uint64_t key = (uint64_t)parent << 32 | index;
    uint64_t known = word_map_get(&profile->node_index, key);
    if (known)
        return known - 1;
    return arena_check(&profile->arena,
                       index != ASCOPE_NONE &&
                           vector_push(&profile->nodes, {parent, index, depth}) &&
                           word_map_set(&profile->node_index, key, profile->nodes.count))
               ? profile->nodes.count - 1
               : parent;
}

uint32_t stack_profile_stack(struct stack_profile *profile, const struct ascope_snapshot *snapshot,
                             uint32_t frame, bool keeps_native_end)
{
    // Stacks may share a long stem, so no more is walked than could be shown.
    enum { LONGEST_WALK = 8 * DEEPEST_PROFILE_STACK };
    static const struct ascope_site stem = {"[outer frames]", .state = ASCOPE_NONE};
    const struct ascope_site *path[LONGEST_WALK];
    const struct ascope_site *outermost_own = NULL;
    bool has_own_coroutine = false;
    size_t count = 0;
    for (; frame != ASCOPE_NONE && count < LONGEST_WALK; frame = snapshot->frames[frame].parent) {
        const struct ascope_site *site = &snapshot->sites[snapshot->frames[frame].site];
        outermost_own = site->library ? outermost_own : site;
        has_own_coroutine |= !site->library && site->kind != ASCOPE_SITE_NATIVE;
        if (count || keeps_native_end || site->kind != ASCOPE_SITE_NATIVE ||
            snapshot->frames[frame].parent == ASCOPE_NONE)
            path[count++] = site;
    }
    // A job of a blocking pool has no async function of its own to go by.
    if (!keeps_native_end && outermost_own && !has_own_coroutine && frame == ASCOPE_NONE)
        return stack_profile_push(profile, ASCOPE_NONE, outermost_own);
    uint32_t node =
        frame == ASCOPE_NONE ? ASCOPE_NONE : stack_profile_push(profile, ASCOPE_NONE, &stem);
    for (size_t i = count; i--;)
        node = stack_profile_push(profile, node, path[i]);
    if (node != ASCOPE_NONE || !count)
        return node;
    struct ascope_site innermost = *path[0];
    innermost.library = false;
    return stack_profile_push(profile, ASCOPE_NONE, &innermost);
}

uint32_t stack_profile_add(struct stack_profile *profile, uint32_t node,
                           struct profile_activity activity, uint64_t weight)
{
    activity.state = stack_profile_text(profile, activity.state);
    activity.wait = stack_profile_text(profile, activity.wait);
    uint64_t key = mix_hash(mix_hash((uintptr_t)activity.state, (uintptr_t)activity.wait), node);
    for (uint64_t known; (known = word_map_get(&profile->entry_index, key)); key++) {
        struct profile_entry *entry = &profile->entries.items[known - 1];
        if (entry->node == node && entry->activity.state == activity.state &&
            entry->activity.wait == activity.wait) {
            entry->weight += weight;
            return known - 1;
        }
    }
    return arena_check(&profile->arena,
                       vector_push(&profile->entries, {node, activity, weight}) &&
                           word_map_set(&profile->entry_index, key, profile->entries.count))
               ? profile->entries.count - 1
               : ASCOPE_NONE;
}

uint32_t stack_profile_add_branch(struct stack_profile *profile,
                                  const struct wait_labeller *labeller,
                                  const struct ascope_task *task, uint32_t leaf, uint16_t marks,
                                  uint64_t weight)
{
    const struct ascope_snapshot *snapshot = labeller->snapshot;
    enum ascope_task_state state = branch_state(snapshot, task, leaf);
    // As of several tasks, so that no deadline or descriptor splits an entry.
    struct branches branches = {task, 2, leaf, marks};
    struct label_text wait, standing = {0};
    const struct report report = {.snapshot = snapshot, .tree.labeller = *labeller};
    const uint16_t cut = ASCOPE_MARK_INCOMPLETE | ASCOPE_MARK_CYCLE | ASCOPE_MARK_WILD_POINTER;
    label_append(&standing, "%s%s%s%s",
                 marks & ASCOPE_MARK_NOT_AWAITED ? "not awaited" : report_state_name(state),
                 marks & ASCOPE_MARK_UNVERIFIED ? ", unverified" : "",
                 marks & ASCOPE_MARK_AMBIGUOUS ? ", ambiguous" : "",
                 marks & cut && state != ASCOPE_TASK_RUNNING ? ", incomplete" : "");
    bool is_waiting = state == ASCOPE_TASK_WAITING || state == ASCOPE_TASK_SUSPENDED;
    return stack_profile_add(
        profile, stack_profile_stack(profile, snapshot, leaf, profile->unit != PROFILE_WALL_TIME),
        (struct profile_activity){standing.text,
                                  is_waiting ? report_wait_reason(&report, branches, &wait) : NULL},
        weight);
}

uint32_t stack_profile_add_cohort(struct stack_profile *profile, const struct stack_tree *tree,
                                  const struct cohort *cohort, uint64_t weight)
{
    const struct stack_node *group = &tree->nodes.items[cohort->node];
    return stack_profile_add_branch(profile, &tree->labeller, cohort->task, cohort->frame,
                                    group->marks, weight * cohort->count);
}

static int compare_entries(const void *left, const void *right)
{
    const struct profile_entry *a = left, *b = right;
    return a->weight != b->weight ? (a->weight > b->weight ? -1 : 1)
                                  : (a->node > b->node) - (a->node < b->node);
}

void stack_profile_finish(struct stack_profile *profile)
{
    vector_sort(&profile->entries, compare_entries);
    while (profile->entries.count && !vector_last(&profile->entries)->weight)
        profile->entries.count--;
}

uint64_t stack_profile_total(const struct stack_profile *profile)
{
    uint64_t total = 0;
    VECTOR_EACH (entry, &profile->entries)
        total += entry->weight;
    return total;
}

size_t stack_profile_sites(const struct stack_profile *profile, uint32_t node,
                           uint32_t sites[DEEPEST_PROFILE_STACK])
{
    size_t count = 0;
    for (; node != ASCOPE_NONE; node = profile->nodes.items[node].parent)
        sites[count++] = profile->nodes.items[node].site;
    return count;
}

void stack_profile_site_label(const struct stack_profile *profile, uint32_t index,
                              struct label_text *label)
{
    enum { LONGEST_ARGUMENTS = 32, LONGEST_NAME = 240 };
    const struct ascope_site *site = &profile->sites.items[index];
    AUTO_FREE char *shorter = profile->keeps_libraries ? NULL : strdup(site->function);
    if (shorter)
        name_abbreviate(site->function, LONGEST_ARGUMENTS, shorter);
    label->length = 0;
    label_append(label, "%.*s", LONGEST_NAME, shorter ? shorter : site->function);
    if (site->line && site->file)
        label_append(label, " (%s:%" PRIu32 ")", basename(site->file), site->line);
    else if (site->kind < ASCOPE_SITE_DONE && site->state != ASCOPE_NONE)
        label_append(label, " (state %" PRIu32 ")", site->state);
}

void stack_profile_activity_label(struct profile_activity activity, struct label_text *label)
{
    label->length = 0;
    label->text[0] = 0;
    if (activity.state)
        label_append(label, "[%s%s%s]", activity.state, activity.wait ? ": " : "",
                     activity.wait ? activity.wait : "");
}
