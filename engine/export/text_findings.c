/// The view that says why tasks are stuck, as text.
#include "export/history.h"
#include "export/text_writer.h"

#include <awaitscope/finding.h>

enum { MOST_WAITS = 10 };

/// The frame at which a party wants something.
static uint32_t wanting_frame(const struct text_writer *writer, const struct ascope_party *party,
                              const struct ascope_wait *wait)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    uint32_t leaf = wait->frame;
    if (leaf == ASCOPE_NONE && party->task != ASCOPE_NONE) {
        // The runtime does not say which of several branches it is.
        struct ascope_frame_tree tree = snapshot->tasks[party->task].frames;
        for (uint32_t i = tree.first; i < tree.first + tree.count; i++) {
            if (!frame_is_leaf(snapshot, tree, i) || !frame_is_awaited(snapshot, i))
                continue;
            if (leaf != ASCOPE_NONE)
                return ASCOPE_NONE;
            leaf = i;
        }
    }
    return leaf == ASCOPE_NONE ? leaf : text_shown_frame(writer, leaf);
}

uint32_t text_relation_site(const struct text_writer *writer, const struct ascope_party *party,
                            const struct ascope_relation *relation)
{
    const struct ascope_hold *hold = relation->hold;
    uint32_t frame = hold ? hold->frame : wanting_frame(writer, party, &relation->wait);
    frame = hold && frame != ASCOPE_NONE ? text_shown_frame(writer, frame) : frame;
    return hold && hold->site != ASCOPE_NONE ? hold->site
           : frame == ASCOPE_NONE            ? frame
                                             : writer->snapshot->frames[frame].site;
}

static void write_relation(struct text_writer *writer, const struct ascope_party *party,
                           const struct ascope_relation *relation)
{
    struct label_text label = {.length = 0};
    relation_label(writer->report, relation, &label);
    ascope_write_escaped(writer->out, label.text);
    uint32_t site = text_relation_site(writer, party, relation);
    if (site != ASCOPE_NONE) {
        fputs(relation->hold ? "  in " : "  at ", writer->out);
        text_place(writer, site);
    }
    fputc('\n', writer->out);
}

static void write_party(struct text_writer *writer, const struct ascope_party *party)
{
    struct label_text name = {.length = 0};
    party_label(writer->snapshot, party, &name);
    for (size_t i = 0; i < party->relation_count; i++) {
        fputs("  ", writer->out);
        if (i)
            fprintf(writer->out, "%*s", (int)name.length, "");
        else
            ascope_write_escaped(writer->out, name.text);
        fputc(' ', writer->out);
        write_relation(writer, party, &party->relations[i]);
    }
}

static void write_stack(struct text_writer *writer, const struct ascope_finding_stack *stack)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    const struct ascope_task *task =
        stack->task == ASCOPE_NONE ? NULL : &snapshot->tasks[stack->task];
    fputc('\n', writer->out);
    text_style(writer, STYLE_HEADING);
    if (stack->leaf == ASCOPE_NONE) {
        text_count(writer, stack->count, "coroutine that has ended", "coroutines that have ended");
        text_style(writer, STYLE_PLAIN);
        fputs("\n  ", writer->out);
        text_place(writer, stack->site);
        fputc('\n', writer->out);
        return;
    }
    if (task && stack->count == 1)
        text_task_heading(writer, task);
    else if (stack->has_siblings)
        text_count(writer, stack->count, "branch", "branches");
    else
        text_count(writer, stack->count, task ? "task" : "thread", task ? "tasks" : "threads");
    struct branches branches = branches_of_finding(snapshot, stack);
    enum ascope_task_state state =
        branches.task ? branch_state(snapshot, task, stack->leaf) : ASCOPE_TASK_SUSPENDED;
    text_stack(
        writer,
        (struct tags){branches,
                      state == ASCOPE_TASK_SUSPENDED || state == ASCOPE_TASK_WAITING
                          ? NULL
                          : report_state_name(state),
                      task && task->details && stack->count == 1 ? task->details->age_ms : -1},
        stack->count == 1);
    if (task && task->details && stack->count == 1)
        text_history(writer, task->details, EVENTS_IN_A_FINDING);
}

static void write_note(const struct text_writer *writer, const char *name, const char *text)
{
    if (!text)
        return;
    text_style(writer, STYLE_QUIET);
    fprintf(writer->out, "  %s: ", name);
    ascope_write_escaped(writer->out, text);
    text_style(writer, STYLE_PLAIN);
    fputc('\n', writer->out);
}

static void write_finding(struct text_writer *writer, const struct ascope_finding *finding)
{
    text_style(writer, STYLE_ALERT);
    fprintf(writer->out, "%s (%s): ", ascope_finding_kind_name(finding->kind),
            finding_certainty(finding));
    ascope_write_escaped(writer->out, finding->summary);
    text_style(writer, STYLE_PLAIN);
    fputc('\n', writer->out);
    for (size_t i = 0; i < finding->party_count; i++)
        write_party(writer, &finding->parties[i]);
    write_note(writer, "evidence", finding->evidence);
    write_note(writer, "to settle it", finding->to_settle);
    for (size_t i = 0; i < finding->stack_count; i++)
        write_stack(writer, &finding->stacks[i]);
    if (finding->kind == ASCOPE_FINDING_TASK_LEAK && finding->stack_count &&
        finding->stacks->task != ASCOPE_NONE)
        text_spawn_site(writer, &writer->snapshot->tasks[finding->stacks->task]);
    fputc('\n', writer->out);
}

/// Many groups may wait in one helper, and only its callers tell them apart.
static void write_caller(struct text_writer *writer, uint32_t frame)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    uint32_t caller = frame_outside_libraries(snapshot, snapshot->frames[frame].parent);
    if (caller == ASCOPE_NONE || snapshot->sites[snapshot->frames[caller].site].library)
        return;
    fputs("  from ", writer->out);
    text_frame(writer, caller, 0, false);
}

static void write_waits(struct text_writer *writer)
{
    const struct stack_tree *tree = &writer->report->tree;
    size_t listed = 0, others = 0;
    VECTOR_EACH (cohort, &tree->cohorts) {
        const struct stack_node *node = &tree->nodes.items[cohort->node];
        if (stack_node_section(node) != SECTION_LIVE || node->marks & ASCOPE_MARK_NOT_AWAITED)
            continue;
        if (listed == MOST_WAITS) {
            others += cohort->count;
            continue;
        }
        fputs(listed++ ? "  " : "It is waiting for:\n  ", writer->out);
        text_count(writer, cohort->count, NULL, NULL);
        fputs("  ", writer->out);
        uint32_t shown = text_shown_frame(writer, node->frame);
        text_frame(writer, shown, 0, true);
        enum ascope_task_state state = branch_state(writer->snapshot, cohort->task, node->frame);
        text_tags(writer,
                  (struct tags){{cohort->task, cohort->count, node->frame, node->marks},
                                state == ASCOPE_TASK_SUSPENDED || state == ASCOPE_TASK_WAITING
                                    ? NULL
                                    : report_state_name(state),
                                cohort->longest_age_ms});
        write_caller(writer, shown);
        fputc('\n', writer->out);
    }
    if (others) {
        fputs("  ", writer->out);
        text_count(writer, others, "more; dump lists it\n", "more; dump lists them\n");
    }
    fputc('\n', writer->out);
}

void text_write_findings(struct text_writer *writer)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    for (size_t i = 0; i < snapshot->finding_count; i++)
        write_finding(writer, &snapshot->findings[i]);
    if (snapshot->finding_count)
        return;
    fputs("No finding: nothing is known to be stuck.\n", writer->out);
    write_waits(writer);
}
