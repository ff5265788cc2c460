#include "browsing/detail.h"

void phrase_function(struct line *line, struct ascope_scene *scene, uint32_t site)
{
    line_add(line, scene->snapshot->sites[site].library ? ASCOPE_INK_QUIET : ASCOPE_INK_FUNCTION,
             text_site(&scene->writer, site)->function);
}

void phrase_place(struct line *line, struct ascope_scene *scene, uint32_t site)
{
    line_add(line, scene->snapshot->sites[site].library ? ASCOPE_INK_QUIET : ASCOPE_INK_PLAIN,
             text_site(&scene->writer, site)->place);
}

void phrase_position(struct line *cells, struct ascope_scene *scene, uint32_t leaf)
{
    uint32_t site = scene->snapshot->frames[frame_outside_libraries(scene->snapshot, leaf)].site;
    phrase_function(&cells[0], scene, site);
    phrase_place(&cells[1], scene, site);
}

void phrase_task(struct line *line, struct ascope_scene *scene, uint32_t task)
{
    text_task_heading(&scene->writer, &scene->snapshot->tasks[task]);
    line_add(line, ASCOPE_INK_STRONG, scene_take_text(scene));
}

void phrase_holder(struct line *line, struct ascope_scene *scene, const struct ascope_hold *hold)
{
    uint32_t task = hold->task ? scene_find_task(scene, hold->task) : ASCOPE_NONE;
    if (task != ASCOPE_NONE)
        phrase_task(line, scene, task);
    else if (hold->task)
        line_format(line, ASCOPE_INK_STRONG, "task %s",
                    report_task_reference(scene->snapshot, hold->task, (char[TASK_ID_SIZE]){0}));
    else
        line_format(line, ASCOPE_INK_STRONG, "thread %d", hold->thread);
    if (hold->is_doubtful)
        line_add(line, ASCOPE_INK_CAUTION, " (perhaps)");
}

void phrase_state(struct line *line, enum ascope_task_state state)
{
    line_add(line,
             state == ASCOPE_TASK_RUNNING    ? ASCOPE_INK_GOOD
             : state == ASCOPE_TASK_READY    ? ASCOPE_INK_CAUTION
             : state == ASCOPE_TASK_FINISHED ? ASCOPE_INK_QUIET
                                             : ASCOPE_INK_PLAIN,
             report_state_name(state));
}

void phrase_wait(struct line *line, struct ascope_scene *scene, struct branches branches,
                 bool has_mixed_waits, bool has_state)
{
    static const struct {
        uint16_t marks;
        const char *word;
    } oddities[] = {
        {ASCOPE_MARK_NOT_AWAITED, "not awaited"},
        {ASCOPE_MARK_UNVERIFIED, "unverified"},
        {ASCOPE_MARK_INCOMPLETE, "incomplete"},
        {ASCOPE_MARK_AMBIGUOUS, "ambiguous"},
        {ASCOPE_MARK_CYCLE | ASCOPE_MARK_WILD_POINTER, "damaged"},
    };
    uint32_t start = line->length;
    enum ascope_task_state state = branch_state(scene->snapshot, branches.task, branches.leaf);
    if (has_state && state != ASCOPE_TASK_SUSPENDED && state != ASCOPE_TASK_WAITING)
        phrase_state(line, state);
    if (branches.task->details && branches.task->details->is_woken)
        line_format(line, ASCOPE_INK_CAUTION, "%swoken", line->length > start ? ", " : "");
    for (size_t i = 0; i < COUNT_OF(oddities); i++)
        if (branches.marks & oddities[i].marks)
            line_format(line, ASCOPE_INK_CAUTION, "%s%s", line->length > start ? ", " : "",
                        oddities[i].word);
    struct label_text label;
    scene_wait_label(scene, branches, has_mixed_waits, &label);
    if (label.length)
        line_format(line, ASCOPE_INK_WAIT, "%s%s", line->length > start ? ", " : "", label.text);
}

void phrase_age(struct line *line, enum ascope_ink ink, int64_t milliseconds)
{
    struct label_text label = {.length = 0};
    if (milliseconds >= 0)
        label_append_duration(&label, milliseconds);
    line_add(line, ink, label.text);
}

uint16_t marks_above(const struct ascope_snapshot *snapshot, uint32_t frame)
{
    uint16_t marks = 0;
    for (; frame != ASCOPE_NONE; frame = snapshot->frames[frame].parent)
        marks |= snapshot->frames[frame].marks;
    return marks;
}
