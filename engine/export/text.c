/// The text report, and its dump view.
#include "base/bytes.h"
#include "base/clock.h"
#include "base/word_map.h"
#include "export/history.h"
#include "export/task_listing.h"
#include "export/text_writer.h"

#include <inttypes.h>
#include <libiberty/hashtab.h>

enum {
    WIDEST_COLUMN = 56,
    MOST_LINES = 200, // of one stack, without --full
    LAST_LINES = 20,  // are kept of one that has more
};

/// The cohorts that look the same to the reader.
struct group {
    uint64_t order;
    const struct stack_node *node;
    struct cohort cohort;
};

typedef VECTOR(struct group) group_list;

/// Lists the frames to show from a leaf to its root. Returns the marks of all on the way.
static uint16_t list_path(struct text_writer *writer, uint32_t leaf, bool keeps_library)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    uint16_t marks = 0;
    uint32_t at = leaf;
    writer->path.count = 0;
    for (size_t count = 0; at != ASCOPE_NONE && count < writer->report->longest_stack; count++) {
        // The library function that the program called is what a thread is blocked or crashed in.
        uint32_t parent = snapshot->frames[at].parent;
        bool is_top = !writer->path.count &&
                      snapshot->sites[snapshot->frames[at].site].kind == ASCOPE_SITE_NATIVE &&
                      parent != ASCOPE_NONE &&
                      (text_shows(writer, parent) ||
                       snapshot->sites[snapshot->frames[parent].site].kind != ASCOPE_SITE_NATIVE);
        if (keeps_library || is_top || text_shows(writer, at))
            arena_check(&writer->arena, vector_push(&writer->path, at));
        marks |= snapshot->frames[at].marks;
        at = snapshot->frames[at].parent;
    }
    if (!writer->path.count && !keeps_library)
        return list_path(writer, leaf, true);
    return marks | (at == ASCOPE_NONE ? 0 : ASCOPE_MARK_INCOMPLETE);
}

static void write_path(struct text_writer *writer, bool has_locals)
{
    const uint32_t *frames = writer->path.items;
    size_t count = writer->path.count;
    int width = 0;
    for (size_t i = 0; i < count; i++) {
        int own = text_site(writer, writer->snapshot->frames[frames[i]].site)->width;
        width = own <= WIDEST_COLUMN ? MAX(width, own) : width;
    }
    for (size_t i = 0, lines = 0; i < count;) {
        if (lines >= MOST_LINES && count - i > LAST_LINES && !writer->report->options->full) {
            fputs("  ... ", writer->out);
            text_count(writer, count - i - LAST_LINES, "more frame", "more frames");
            fputs("; --full shows them\n", writer->out);
            i = count - LAST_LINES;
        }
        struct repetition repetition = text_find_repetition(writer, frames + i, count - i);
        for (size_t end = i + MAX(repetition.period, 1); i < end; i++, lines++) {
            fputs("  ", writer->out);
            text_frame(writer, frames[i], width, !i);
            fputc('\n', writer->out);
            if (has_locals)
                text_locals(writer, frames[i], 6);
        }
        if (repetition.repeats) {
            fputs("  ", writer->out);
            text_repetition(writer, repetition);
            i += repetition.period * repetition.repeats;
        }
    }
}

void text_stack(struct text_writer *writer, struct tags tags, bool has_locals)
{
    tags.branches.marks |= tags.branches.leaf == ASCOPE_NONE ? ASCOPE_MARK_INCOMPLETE : 0;
    tags.branches.marks |= list_path(writer, tags.branches.leaf, false);
    text_tags(writer, tags);
    text_style(writer, STYLE_PLAIN);
    fputc('\n', writer->out);
    write_path(writer, has_locals);
}

static void write_thread(struct text_writer *writer, const struct ascope_thread *thread,
                         uint32_t top, bool has_locals)
{
    fprintf(writer->out, "thread %d", thread->id);
    if (thread->task != ASCOPE_NONE)
        fprintf(writer->out, ", running task %s",
                report_task_id(&writer->snapshot->tasks[thread->task], (char[TASK_ID_SIZE]){0}));
    text_stack(writer, (struct tags){{.leaf = top}}, has_locals);
}

static void write_crash(struct text_writer *writer)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    const struct ascope_crash *crash = &snapshot->crash;
    const struct ascope_thread *thread = &snapshot->threads[crash->thread];
    text_style(writer, STYLE_ALERT);
    fputs(report_signal_name(crash->signal, (char[32]){0}), writer->out);
    if (crash->has_address)
        fprintf(writer->out, " at address 0x%" PRIx64, crash->address);
    fputs(" in ", writer->out);
    write_thread(writer, thread, thread->top, true);
    fputc('\n', writer->out);
}

static void write_duration(const struct text_writer *writer, uint64_t nanoseconds)
{
    if (nanoseconds < MILLISECOND) {
        fprintf(writer->out, "%" PRIu64 " us", howmany(nanoseconds, MICROSECOND));
    } else {
        text_count(writer, (nanoseconds + MILLISECOND / 2) / MILLISECOND, "ms", "ms");
    }
}

static void write_summary(struct text_writer *writer, const group_list *groups)
{
    size_t group_count = 0;
    VECTOR_EACH (group, groups)
        group_count += stack_node_section(group->node) == SECTION_LIVE;
    const struct ascope_snapshot *snapshot = writer->snapshot;
    const typeof(writer->report->tree.totals) *totals = &writer->report->tree.totals;
    text_target(writer);
    fputs(": ", writer->out);
    text_count(writer, totals->tasks, "task", "tasks");
    fputs(" in ", writer->out);
    text_count(writer, group_count, "group", "groups");
    const struct {
        size_t count;
        const char *label;
    } others[] = {{totals->unverified, "unverified"},
                  {totals->finished, "finished"},
                  {snapshot->task_count - writer->report->tasks.count, "filtered out"}};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        fputs(others[i].count ? ", " : "", writer->out);
        if (others[i].count)
            text_count(writer, others[i].count, others[i].label, others[i].label);
    }
    fputs(", read in ", writer->out);
    write_duration(writer, snapshot->read_ns);
    if (snapshot->is_live)
        fputs(snapshot->pause_ns ? " with a pause of " : " without a pause", writer->out);
    if (snapshot->pause_ns)
        write_duration(writer, snapshot->pause_ns);
    fputc('\n', writer->out);
    if (snapshot->is_time_estimated && snapshot->task_count)
        fputs("Ages and timers count from the last event that the program recorded.\n",
              writer->out);
    const struct ascope_report_options *options = writer->report->options;
    if (snapshot->lacks_context &&
        (options->each_task || options->filter.with_count || options->filter.without_count))
        fputs("The tasks' context values were not saved.\n", writer->out);
}

static void add_cohort(struct text_writer *writer, group_list *groups, struct word_map *by_look,
                       uint64_t look, const struct stack_node *node, const struct cohort *cohort)
{
    look = mix_hash(look, cohort->signature);
    uint64_t known = word_map_get(by_look, look);
    if (!known) {
        arena_check(&writer->arena, vector_push(groups, {0, node, *cohort}) &&
                                        word_map_set(by_look, look, groups->count));
        return;
    }
    struct cohort *merged = &groups->items[known - 1].cohort;
    merged->count += cohort->count;
    merged->longest_age_ms = MAX(merged->longest_age_ms, cohort->longest_age_ms);
}

/// Stacks that differ only in the library frames that fold away are one group to the reader.
static void merge_groups(struct text_writer *writer, group_list *groups)
{
    const struct stack_tree *tree = &writer->report->tree;
    CLEANUP(word_map_deinit) struct word_map by_look = {0};
    VECTOR_EACH (entry, &tree->groups) {
        const struct stack_node *node = *entry;
        uint64_t look = list_path(writer, node->frame, false) | node->has_siblings << 8 |
                        (node->state <= ASCOPE_TASK_FINISHED ? node->state : 0) << 9;
        const char *wait =
            report_wait_reason(writer->report, (struct branches){.leaf = node->frame},
                               &(struct label_text){.length = 0});
        look = look << 32 | (wait ? htab_hash_string(wait) : 0);
        VECTOR_EACH (frame, &writer->path)
            look = mix_hash(look, writer->snapshot->frames[*frame].site);
        for (uint32_t i = node->first_cohort; i != ASCOPE_NONE; i = tree->cohorts.items[i].next)
            add_cohort(writer, groups, &by_look, look, node, &tree->cohorts.items[i]);
    }
    VECTOR_EACH (group, groups)
        group->order = (uint64_t)stack_node_section(group->node) << 32 | ~group->cohort.count;
    arena_check(&writer->arena, vector_sort_by_key(groups));
}

static void write_groups(struct text_writer *writer, const group_list *groups)
{
    bool has_explained = false;
    VECTOR_EACH (group, groups) {
        if (stack_node_section(group->node) == SECTION_UNVERIFIED && !has_explained) {
            fputs("\nUnverified: these may have been freed, which their allocator or pool does not "
                  "show.\n",
                  writer->out);
            has_explained = true;
        }
        fputc('\n', writer->out);
        text_style(writer, STYLE_HEADING);
        const struct stack_node *node = group->node;
        const struct ascope_task *task = group->cohort.task;
        text_count(writer, group->cohort.count, node->has_siblings ? "branch" : "task",
                   node->has_siblings ? "branches" : "tasks");
        // A wait reason says that much already.
        enum ascope_task_state state = branch_state(writer->snapshot, task, group->cohort.frame);
        bool is_plain =
            state == ASCOPE_TASK_SUSPENDED ||
            (state == ASCOPE_TASK_WAITING &&
             waits_of_branch(writer->snapshot, task->details, group->cohort.frame, node->marks)
                 .span.count);
        text_stack(writer,
                   (struct tags){{task, group->cohort.count, group->cohort.frame, node->marks},
                                 is_plain ? NULL : report_state_name(state),
                                 group->cohort.longest_age_ms},
                   false);
        text_spawn_site(writer, task);
    }
}

static void write_task(void *context, FILE *out, size_t index)
{
    struct text_writer *writer = context;
    writer->out = out;
    const struct ascope_task *task = writer->report->tasks.items[index];
    const struct ascope_snapshot *snapshot = writer->snapshot;
    uint32_t first = task->frames.first, end = first + task->frames.count;
    size_t branches = 0, branch = 0;
    for (uint32_t i = first; i < end; i++)
        branches += frame_is_leaf(snapshot, task->frames, i);
    for (uint32_t i = first; i < end; i++) {
        if (!frame_is_leaf(snapshot, task->frames, i))
            continue;
        fputc('\n', writer->out);
        text_style(writer, STYLE_HEADING);
        text_task_heading(writer, task);
        if (branches > 1)
            fprintf(writer->out, ", branch %zu of %zu", ++branch, branches);
        text_stack(writer,
                   (struct tags){{task, 1, i, snapshot->frames[first].marks},
                                 report_state_name(branch_state(snapshot, task, i)),
                                 task->details ? task->details->age_ms : -1},
                   true);
    }
    if (task->details)
        text_task_details(writer, task->details);
    if (task->details && writer->report->options->history)
        text_history(writer, task->details, SIZE_MAX);
}

static bool write_tasks(const struct report *report)
{
    struct PER_JOB {
        struct text_writer writer;
    } jobs[MAX_JOBS];
    bool fits = true;
    for (size_t i = 0; i < MAX_JOBS; i++)
        fits &= text_writer_init(&jobs[i].writer, report);
    fits = fits && report_list_tasks(report, write_task, jobs, sizeof *jobs);
    for (size_t i = 0; i < MAX_JOBS; i++) {
        fits &= !jobs[i].writer.arena.failed;
        text_writer_deinit(&jobs[i].writer);
    }
    return fits;
}

static void write_threads(struct text_writer *writer)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    for (const struct ascope_thread *thread = snapshot->threads;
         thread < snapshot->threads + snapshot->thread_count; thread++) {
        fputc('\n', writer->out);
        text_style(writer, STYLE_HEADING);
        write_thread(writer, thread, report_native_top(thread), false);
    }
}

static bool text_write_report(const struct report *report)
{
    const struct ascope_report_options *options = report->options;
    CLEANUP(text_writer_deinit) struct text_writer writer;
    if (!text_writer_init(&writer, report))
        return false;
    if (report->snapshot->crash.signal)
        write_crash(&writer);
    AUTO_VECTOR group_list groups = {0};
    merge_groups(&writer, &groups);
    // The cause comes first.
    if (options->view == ASCOPE_VIEW_WHY)
        text_write_findings(&writer);
    write_summary(&writer, &groups);
    static void (*const views[])(struct text_writer *
                                 writer) = {[ASCOPE_VIEW_TREE] = text_write_tree,
                                            [ASCOPE_VIEW_LIST] = text_write_list,
                                            [ASCOPE_VIEW_QUEUES] = text_write_queues,
                                            [ASCOPE_VIEW_PARKED] = text_write_parked};
    if (views[options->view]) {
        views[options->view](&writer);
    } else if (options->view == ASCOPE_VIEW_DUMP && options->each_task) {
        arena_check(&writer.arena, write_tasks(report));
    } else if (options->view == ASCOPE_VIEW_DUMP) {
        write_groups(&writer, &groups);
    }
    if (options->full && !options->filter.task)
        write_threads(&writer);
    return !writer.arena.failed;
}

const struct ascope_format text_format = {"text", text_write_report, text_write_changes,
                                          text_write_trace, .folds_libraries = true};
