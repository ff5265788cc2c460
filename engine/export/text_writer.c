#include "export/text_writer.h"

#include "base/bytes.h"
#include "base/text.h"
#include "debuginfo/names.h"

#include <inttypes.h>
#include <uniwidth.h>

enum {
    LONGEST_ARGUMENTS = 32, // of a template, without --full
    LONGEST_PERIOD = 32,
    SHORTEST_FOLD = 8, // frames
};

bool text_writer_init(struct text_writer *writer, const struct report *report)
{
    *writer = (struct text_writer){report, report->snapshot, report->out};
    writer->sites =
        arena_allocate(&writer->arena, report->snapshot->site_count * sizeof *writer->sites);
    return writer->sites;
}

void text_writer_deinit(struct text_writer *writer)
{
    arena_deinit(&writer->arena);
    free(writer->path.items);
}

void text_target(const struct text_writer *writer)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    ascope_write_escaped(writer->out, snapshot->program);
    if (snapshot->is_heap_dump)
        fputs(" (heap dump)", writer->out);
    else if (!snapshot->pid)
        fputs(" (core)", writer->out);
    else
        fprintf(writer->out, snapshot->is_live ? " (pid %d)" : " (core of pid %d)", snapshot->pid);
}

void text_style(const struct text_writer *writer, enum style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "\33[m",  [STYLE_HEADING] = "\33[1m",  [STYLE_FUNCTION] = "\33[36m",
        [STYLE_QUIET] = "\33[2m", [STYLE_ALERT] = "\33[1;31m",
    };
    if (writer->report->options->colour)
        fputs(codes[style], writer->out);
}

void text_count(const struct text_writer *writer, uint64_t count, const char *singular,
                const char *plural)
{
    struct label_text label;
    label.length = 0;
    label_append_count(&label, count, singular, plural);
    fputs(label.text, writer->out);
}

void text_quoted(const struct text_writer *writer, const char *text)
{
    fputc('"', writer->out);
    text_write_escaped(writer->out, text, strlen(text), '"');
    fputc('"', writer->out);
}

/// Where the tasks stand in their runtime, and for how long.
static void describe_standing(const struct text_writer *writer, struct tags tags,
                              struct label_text *label)
{
    const struct ascope_task *task = tags.branches.task;
    label->length = 0;
    if (!task || !task->details || tags.is_above_leaf ||
        tags.branches.marks & ASCOPE_MARK_NOT_AWAITED)
        return;
    if (task->details->is_woken) {
        label_append(label, "woken but in no queue");
    } else if (task->details->queue != ASCOPE_NONE && tags.branches.count == 1) {
        label_append(label, "position %" PRIu32 " in ", task->details->queue_position);
        report_queue_label(writer->snapshot, task->details->queue, label);
    }
    if (tags.age_ms < 1000)
        return;
    label_append(label, "%s%s%s", label->length ? ", " : "",
                 task->state == ASCOPE_TASK_READY ? "not run for " : "",
                 tags.branches.count > 1 ? "up to " : "");
    label_append_duration(label, tags.age_ms);
}

void text_tags(const struct text_writer *writer, struct tags given)
{
    uint16_t marks = given.branches.marks;
    struct label_text wait, standing;
    describe_standing(writer, given, &standing);
    const char *tags[] = {
        marks & ASCOPE_MARK_NOT_AWAITED ? "not awaited" : given.state,
        given.is_above_leaf ? NULL : report_wait_reason(writer->report, given.branches, &wait),
        standing.length ? standing.text : NULL,
        marks & ASCOPE_MARK_UNVERIFIED ? "unverified" : NULL,
        marks & ASCOPE_MARK_INCOMPLETE ? "incomplete" : NULL,
        marks & ASCOPE_MARK_AMBIGUOUS ? "ambiguous: generic instances share this code" : NULL,
        marks & ASCOPE_MARK_CYCLE ? "damaged: its links form a cycle" : NULL,
        marks & ASCOPE_MARK_WILD_POINTER ? "damaged: a link is a wild pointer" : NULL,
    };
    bool is_open = false;
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        if (!tags[i])
            continue;
        fputs(is_open ? ", " : " [", writer->out);
        ascope_write_escaped(writer->out, tags[i]);
        is_open = true;
    }
    fputs(is_open ? "]" : "", writer->out);
}

static const char *escape(struct text_writer *writer, const char *text)
{
    char *escaped = NULL;
    size_t size;
    FILE *memory = open_memstream(&escaped, &size);
    if (memory)
        ascope_write_escaped(memory, text);
    bool is_whole = memory && !fclose(memory) && escaped;
    return arena_keep(&writer->arena, escaped) && arena_check(&writer->arena, is_whole) ? escaped
                                                                                        : "";
}

static const char *shorten(struct text_writer *writer, const char *name)
{
    char *shorter = writer->report->options->full ? NULL : arena_string(&writer->arena, name);
    if (shorter)
        name_abbreviate(name, LONGEST_ARGUMENTS, shorter);
    return escape(writer, shorter ? shorter : name);
}

static const char *describe_place(struct text_writer *writer, const struct ascope_site *site)
{
    const char *place = "";
    if (site->line && site->file)
        place = arena_format(
            &writer->arena, "%s:%" PRIu32,
            escape(writer, writer->report->options->full ? site->file : basename(site->file)),
            site->line);
    else if (site->kind < ASCOPE_SITE_DONE && site->state != ASCOPE_NONE)
        place = arena_format(&writer->arena, "line unknown (state %" PRIu32 ")", site->state);
    else if (site->kind != ASCOPE_SITE_DONE && site->kind < ASCOPE_SITE_NATIVE)
        place = "line unknown";
    return place ? place : "";
}

const struct site_text *text_site(struct text_writer *writer, uint32_t index)
{
    struct site_text *text = &writer->sites[index];
    if (text->function)
        return text;
    const struct ascope_site *site = &writer->snapshot->sites[index];
    text->function = shorten(writer, site->function);
    text->width = u8_strwidth((const uint8_t *)text->function, "UTF-8");
    text->place = describe_place(writer, site);
    text->awaits = site->awaits ? shorten(writer, site->awaits) : NULL;
    return text;
}

void text_frame(struct text_writer *writer, uint32_t frame, int width, bool is_leaf)
{
    uint32_t index = writer->snapshot->frames[frame].site;
    const struct ascope_site *site = &writer->snapshot->sites[index];
    const struct site_text *text = text_site(writer, index);
    text_style(writer, site->library ? STYLE_QUIET : STYLE_FUNCTION);
    fputs(text->function, writer->out);
    text_style(writer, STYLE_PLAIN);
    for (int column = MIN(text->width, width); *text->place && column < width + 2; column++)
        fputc(' ', writer->out);
    fputs(text->place, writer->out);

    text_style(writer, STYLE_QUIET);
    if (site->kind == ASCOPE_SITE_START) {
        fputs("  not started", writer->out);
    } else if (site->kind == ASCOPE_SITE_YIELD && is_leaf) {
        fputs("  yielded", writer->out);
    } else if (text->awaits && is_leaf) {
        fputs("  awaits ", writer->out);
        fputs(text->awaits, writer->out);
    } else if (site->inlined && site->kind == ASCOPE_SITE_NATIVE) {
        fputs("  inlined", writer->out);
    }
    text_style(writer, STYLE_PLAIN);
}

void text_locals(const struct text_writer *writer, uint32_t index, int indent)
{
    const struct ascope_frame *frame = &writer->snapshot->frames[index];
    for (uint32_t i = 0; writer->report->options->locals && i < frame->local_count; i++) {
        const struct ascope_local *local = &writer->snapshot->locals[frame->first_local + i];
        for (int column = 0; column < indent; column++)
            fputc(' ', writer->out);
        ascope_write_escaped(writer->out, local->name);
        fputs(" = ", writer->out);
        ascope_write_escaped(writer->out, local->value);
        fputc('\n', writer->out);
    }
}

bool text_shows(const struct text_writer *writer, uint32_t frame)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    return writer->report->options->full || !snapshot->sites[snapshot->frames[frame].site].library;
}

uint32_t text_shown_frame(const struct text_writer *writer, uint32_t leaf)
{
    return writer->report->options->full ? leaf : frame_outside_libraries(writer->snapshot, leaf);
}

struct repetition text_find_repetition(const struct text_writer *writer, const uint32_t *frames,
                                       size_t count)
{
    const struct ascope_frame *all = writer->snapshot->frames;
    struct repetition best = {0};
    for (size_t period = 1; period <= LONGEST_PERIOD && 2 * period <= count; period++) {
        // A multiple of a period that reaches further cannot do better.
        if (best.repeats && period % best.period == 0 && period <= best.repeats * best.period)
            continue;
        size_t same = 0;
        while (period + same < count && all[frames[same]].site == all[frames[period + same]].site)
            same++;
        size_t folded = same - same % period;
        if (folded >= SHORTEST_FOLD && folded > best.repeats * best.period)
            best = (struct repetition){period, same / period};
    }
    return best;
}

void text_repetition(const struct text_writer *writer, struct repetition repetition)
{
    text_style(writer, STYLE_QUIET);
    if (repetition.period == 1)
        fputs("... the frame above repeats ", writer->out);
    else
        fprintf(writer->out, "... the %zu frames above repeat ", repetition.period);
    text_count(writer, repetition.repeats, "more time", "more times");
    text_style(writer, STYLE_PLAIN);
    fputc('\n', writer->out);
}
