/// All that is known of one task.
#include "browsing/detail.h"
#include "browsing/task_times.h"
#include "export/history.h"

enum { MOST_BRANCHES = 40, MOST_WAITS = 16, MOST_HOLDS = 16, MOST_EVENTS = 32 };

struct wait_list {
    const struct ascope_wait *items[MOST_WAITS];
    size_t count;
};

static void gather_waits(const struct ascope_scene *scene, uint32_t task, uint32_t leaf,
                         struct wait_list *all)
{
    const struct ascope_wait *waits[MOST_WAITS];
    size_t count = scene_list_waits(scene, task, leaf, waits, MOST_WAITS);
    for (size_t i = 0; i < count && all->count < MOST_WAITS; i++) {
        size_t known = 0;
        while (known < all->count && all->items[known] != waits[i])
            known++;
        all->items[known] = waits[i];
        all->count += known == all->count;
    }
}

/// A task's branches, each standing for those that are like it. The rest are only counted.
struct branch_kinds {
    struct {
        uint32_t leaf, group, count;
    } items[MOST_BRANCHES];
    size_t count, total, unlisted;
};

static void sort_out_branch(const struct ascope_scene *scene, const struct merged_branch *branch,
                            bool merges, struct branch_kinds *kinds)
{
    uint32_t group = scene->cohort_groups[branch->cohort];
    size_t kind = merges ? 0 : kinds->count;
    while (kind < kinds->count && kinds->items[kind].group != group)
        kind++;
    kinds->total++;
    if (kind == MOST_BRANCHES)
        kinds->unlisted++;
    else if (kind == kinds->count)
        kinds->items[kinds->count++] = (typeof(*kinds->items)){branch->leaf, group, 1};
    else
        kinds->items[kind].count++;
}

static void add_branch_heading(struct detail *detail, const struct ascope_task *task,
                               const struct branch_kinds *kinds, size_t kind)
{
    struct ascope_scene *scene = detail->scene;
    uint32_t leaf = kinds->items[kind].leaf, count = kinds->items[kind].count;
    struct line *line = &detail_add(detail, ASCOPE_INK_PLAIN, "")->text;
    line_add_count(line, ASCOPE_INK_STRONG, count, NULL, NULL);
    line_add(line, ASCOPE_INK_STRONG, " of ");
    line_add_count(line, ASCOPE_INK_STRONG, kinds->total, "branch  ", "branches  ");
    phrase_wait(line, scene,
                (struct branches){task, count, leaf, marks_above(scene->snapshot, leaf)},
                count > 1 && scene->groups.items[kinds->items[kind].group].has_mixed_waits, true);
}

static void add_branches(struct detail *detail, uint32_t index, uint32_t first_leaf,
                         struct wait_list *waits)
{
    struct ascope_scene *scene = detail->scene;
    const struct ascope_task *task = &scene->snapshot->tasks[index];
    bool wants_locals = detail->query->locals_task == task->id, has_locals = false;
    struct branch_kinds kinds = {.count = 0};
    for (int is_first = 1; is_first >= 0; is_first--) {
        for (size_t i = scene->first_branches[index];
             i < scene->branches.count && scene->branches.items[i].task == index; i++) {
            const struct merged_branch *branch = &scene->branches.items[i];
            if ((branch->leaf == first_leaf) != is_first)
                continue;
            // Branches that are alike still differ in their locals.
            sort_out_branch(scene, branch, !wants_locals, &kinds);
            if (kinds.total <= MOST_BRANCHES)
                gather_waits(scene, index, branch->leaf, waits);
        }
    }
    gather_waits(scene, index, ASCOPE_NONE, waits);
    for (size_t i = 0; i < kinds.count; i++) {
        if (kinds.total > 1)
            add_branch_heading(detail, task, &kinds, i);
        detail_add_stack(detail, kinds.items[i].leaf, wants_locals);
    }
    if (kinds.unlisted)
        detail_add_rest(detail, kinds.unlisted, "more branch", "more branches");
    for (uint32_t i = 0; wants_locals && i < task->frames.count; i++)
        has_locals |= scene->snapshot->frames[task->frames.first + i].local_count;
    if (wants_locals && !has_locals)
        detail_add(detail, ASCOPE_INK_CAUTION,
                   scene->locals_task == task->id ? "no locals are known" : "reading the locals…");
}

static struct link link_to_task(const struct ascope_scene *scene, uint64_t id)
{
    bool is_there = id && scene_find_task(scene, id) != ASCOPE_NONE;
    return (struct link){is_there ? LINK_TASK : LINK_NONE, .key = id};
}

void detail_add_holders(struct detail *detail, const struct ascope_resource *resource,
                        const char *indent)
{
    struct ascope_scene *scene = detail->scene;
    for (uint32_t i = 0; i < MIN(resource->holds.count, MOST_HOLDS); i++) {
        const struct ascope_hold *hold = &scene->snapshot->holds[resource->holds.first + i];
        struct detail_line *line = detail_add(detail, ASCOPE_INK_PLAIN, indent);
        line_add(&line->text, ASCOPE_INK_QUIET, hold->is_unclaimed ? "granted to " : "held by ");
        phrase_holder(&line->text, scene, hold);
        detail_end_at(detail, line, " in ", hold_site(scene, hold));
        line->link = link_to_task(scene, hold->task);
        line->link.held = resource->address;
        line->is_onward = true;
    }
    if (resource->holds.count > MOST_HOLDS)
        detail_add_rest(detail, resource->holds.count - MOST_HOLDS, "more holder", "more holders");
}

static void add_wait(struct detail *detail, const struct ascope_wait *wait)
{
    struct ascope_scene *scene = detail->scene;
    struct label_text label = {.length = 0};
    wait_label(&scene->report.tree.labeller, wait, false, &label);
    struct detail_line *line = detail_add(detail, ASCOPE_INK_QUIET, "waits for ");
    line_add(&line->text, ASCOPE_INK_WAIT, label.text);
    line->is_onward = true;
    if (wait->resource != ASCOPE_NONE) {
        const struct ascope_resource *resource = &scene->snapshot->resources[wait->resource];
        line->link = (struct link){LINK_RESOURCE, .key = resource->address};
        detail_add_holders(detail, resource, "  ");
    } else if (wait->kind == ASCOPE_WAIT_TASK) {
        line->link = link_to_task(scene, wait->task);
    }
}

static void add_holds(struct detail *detail, uint64_t id)
{
    struct ascope_scene *scene = detail->scene;
    struct ascope_span span = entries_between(&scene->holdings, id, id);
    for (uint32_t i = span.first; i < span.first + MIN(span.count, MOST_HOLDS); i++) {
        const struct ascope_hold *hold = &scene->snapshot->holds[scene->holdings.items[i].item];
        struct label_text label = {.length = 0};
        relation_label(&scene->report, &(struct ascope_relation){.hold = hold}, &label);
        struct detail_line *line = detail_add(detail, ASCOPE_INK_CAUTION, label.text);
        detail_end_at(detail, line, " in ", hold_site(scene, hold));
        line->link =
            (struct link){LINK_RESOURCE, .key = scene->snapshot->resources[hold->resource].address};
    }
    if (span.count > MOST_HOLDS)
        detail_add_rest(detail, span.count - MOST_HOLDS, "more hold", "more holds");
}

static void add_history(struct detail *detail, const struct ascope_task *task)
{
    static const char *const names[] = {"busy ", ", scheduled ", ", idle "};
    struct task_times times = task_times(task);
    if (times.ns[ACTIVITY_BUSY] >= 0) {
        struct line *line = &detail_add(detail, ASCOPE_INK_PLAIN, "")->text;
        for (int i = 0; i < ACTIVITY_COUNT; i++) {
            line_add(line, ASCOPE_INK_QUIET, names[i]);
            line_add_time(line, ASCOPE_INK_PLAIN, times.ns[i]);
        }
    }
    text_history(&detail->scene->writer, task->details, MOST_EVENTS);
    const char *text = scene_take_text(detail->scene);
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        // Less the indent that it has in a dump.
        text += MIN(strspn(text, " "), 2);
        line_add_bytes(&detail_add(detail, ASCOPE_INK_PLAIN, "")->text,
                       end[-1] == ':' ? ASCOPE_INK_QUIET : ASCOPE_INK_PLAIN, text, end - text);
    }
}

static void add_records(struct detail *detail, const struct ascope_task *task)
{
    struct ascope_scene *scene = detail->scene;
    const struct ascope_task_details *details = task->details;
    if (details->queue != ASCOPE_NONE) {
        struct label_text label = {.length = 0};
        label_append(&label, "position %u in ", details->queue_position);
        report_queue_label(scene->snapshot, details->queue, &label);
        detail_add(detail, ASCOPE_INK_CAUTION, label.text);
    }
    if (text_has_spawner(details, true)) {
        text_spawner(&scene->writer, details, true);
        struct detail_line *line = detail_add(detail, ASCOPE_INK_QUIET, scene_take_text(scene));
        line->site = details->spawn_site;
        line->link = link_to_task(scene, details->spawner);
    }
    for (uint32_t i = 0; i < details->context.count; i++) {
        const struct ascope_local *value =
            &scene->snapshot->context_values[details->context.first + i];
        struct line *line = &detail_add(detail, ASCOPE_INK_QUIET, "context ")->text;
        line_format(line, ASCOPE_INK_PLAIN, "%s = ", value->name);
        text_quoted(&scene->writer, value->value);
        line_add(line, ASCOPE_INK_GOOD, scene_take_text(scene));
    }
    add_history(detail, task);
}

void detail_add_task(struct detail *detail, uint32_t index, uint32_t leaf)
{
    const struct ascope_task *task = &detail->scene->snapshot->tasks[index];
    struct wait_list waits = {.count = 0};
    detail->task = index;
    add_branches(detail, index, leaf, &waits);
    add_holds(detail, task->id);
    for (size_t i = 0; i < waits.count; i++)
        add_wait(detail, waits.items[i]);
    if (waits.count == MOST_WAITS)
        detail_add(detail, ASCOPE_INK_QUIET, "… and perhaps for more");
    if (task->details)
        add_records(detail, task);
}

struct detail_line *detail_add_task_link(struct detail *detail, const char *lead, uint32_t index)
{
    const struct ascope_snapshot *snapshot = detail->scene->snapshot;
    const struct ascope_task *task = &snapshot->tasks[index];
    struct detail_line *line = detail_add(detail, ASCOPE_INK_QUIET, lead);
    phrase_task(&line->text, detail->scene, index);
    uint32_t frame = frame_outside_libraries(snapshot, scene_main_leaf(detail->scene, task));
    detail_end_at(detail, line, " at ", snapshot->frames[frame].site);
    line->link = (struct link){LINK_TASK, .key = task->id};
    return line;
}
