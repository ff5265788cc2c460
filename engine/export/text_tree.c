/// The tree view as text: each frame above those that it awaits, and each task above those that it
/// spawned.
#include "base/bytes.h"
#include "export/text_writer.h"

/// Deeper frames are not indented further.
enum { DEEPEST_INDENT = 32 };

struct tree_line {
    const struct outline_row *row;
    uint32_t depth;      ///< among the frames that are shown
    uint32_t last_frame; ///< the innermost of the library frames folded into it, or its own
    bool is_last;        ///< of its siblings
};

typedef VECTOR(struct tree_line) tree_lines;

/// Appends the lines of one root, whose rows are `root` up to `end`.
static bool list_lines(const struct text_writer *writer, const struct outline_row *root,
                       const struct outline_row *end, tree_lines *lines)
{
    bool has_own_code = false;
    for (const struct outline_row *row = root; row < end; row++)
        has_own_code |= text_shows(writer, row->frame);
    // For each depth on the way to the row at hand, how many frames are shown down to there.
    AUTO_VECTOR VECTOR(uint32_t) shown = {0};
    for (const struct outline_row *row = root; row < end; row++) {
        shown.count = row->depth;
        uint32_t depth = shown.count ? *vector_last(&shown) : 0;
        bool is_shown = !has_own_code || text_shows(writer, row->frame);
        if (!vector_push(&shown, depth + is_shown) ||
            (is_shown && !vector_push(lines, {row, depth, row->frame})))
            return false;
        if (!is_shown && lines->count && vector_last(lines)->depth + 1 == depth) {
            // Where the folded frames part ways, no one of them speaks for the line.
            struct tree_line *line = vector_last(lines);
            bool is_sole = row->count >= line->row->count && row[-1].frame == line->last_frame;
            line->last_frame = is_sole ? row->frame : ASCOPE_NONE;
        }
    }

    // Backwards, a line is the last of its siblings if none has been met since a shallower line.
    shown.count = 0;
    for (size_t i = lines->count; i--;) {
        struct tree_line *line = &lines->items[i];
        line->is_last = line->depth >= shown.count || !shown.items[line->depth];
        while (shown.count <= line->depth)
            if (!vector_push(&shown, false))
                return false;
        shown.count = line->depth + 1;
        shown.items[line->depth] = true;
    }
    return true;
}

struct tree_printer {
    struct text_writer *writer;
    int margin;
    bool is_open[DEEPEST_INDENT + 1]; ///< whether more siblings follow at each level
};

static int write_stem(const struct tree_printer *printer, uint32_t level)
{
    if (level && printer->margin)
        fprintf(printer->writer->out, "%*s", printer->margin, "");
    for (uint32_t i = 1; i < level; i++)
        fputs(printer->is_open[i] ? "|  " : "   ", printer->writer->out);
    return printer->margin + (level ? 3 * (int)(level - 1) : 0);
}

/// Starts a line that has no stem. A spawned task's first one has an arrow.
static void write_margin(struct text_writer *writer, const struct outline_row *row, bool is_first)
{
    if (row->generation)
        fprintf(writer->out, "%*s", 3 * row->generation, is_first ? "+> " : "");
}

static void write_line(struct tree_printer *printer, const struct tree_line *line, uint32_t level,
                       bool is_leaf)
{
    struct text_writer *writer = printer->writer;
    const struct ascope_snapshot *snapshot = writer->snapshot;
    const struct outline_row *row = line->row;
    printer->is_open[level] = !line->is_last;
    if (!level)
        write_margin(writer, row, !writer->report->options->each_task);
    int indent = write_stem(printer, level);
    fputs(!level ? "" : line->is_last ? "`- " : "|- ", writer->out);
    if (!writer->report->options->each_task) {
        text_style(writer, STYLE_HEADING);
        text_count(writer, row->count, NULL, NULL);
        text_style(writer, STYLE_PLAIN);
        fputs("  ", writer->out);
    }
    text_frame(writer, row->frame, 0, is_leaf);
    const char *state =
        row->state != ASCOPE_TASK_SUSPENDED &&
                snapshot->sites[snapshot->frames[row->frame].site].kind != ASCOPE_SITE_NATIVE
            ? report_state_name(row->state)
            : NULL;
    // Below the root, only a frame's own marks are told again.
    uint16_t marks = level ? snapshot->frames[row->frame].marks : row->marks;
    bool is_awaited = !(row->marks & ASCOPE_MARK_NOT_AWAITED);
    text_tags(
        writer,
        (struct tags){{row->task, row->count, line->last_frame, marks},
                      row->state <= ASCOPE_TASK_FINISHED || (is_leaf && is_awaited) ? state : NULL,
                      .is_above_leaf = !is_leaf || !is_awaited});
    if (!level && text_has_spawner(row->first_task->details, row->count == 1)) {
        fputs("  ", writer->out);
        text_spawner(writer, row->first_task->details, row->count == 1);
    }
    fputc('\n', writer->out);
    if (writer->report->options->each_task)
        text_locals(writer, row->frame, indent + 7);
}

/// The recursion that starts at a line, among those that each have exactly one child.
static struct repetition find_recursion(struct text_writer *writer, const tree_lines *lines,
                                        size_t first, size_t *chain_start)
{
    if (first >= *chain_start + writer->path.count) {
        *chain_start = first;
        writer->path.count = 0;
        for (const struct tree_line *line = &lines->items[first];
             line < vector_last(lines) && line[1].depth == line->depth + 1 && line[1].is_last &&
             line[1].row->count == line->row->count;
             line++)
            arena_check(&writer->arena, vector_push(&writer->path, line->row->frame));
    }
    size_t skipped = first - *chain_start;
    return skipped < writer->path.count ? text_find_repetition(writer, writer->path.items + skipped,
                                                               writer->path.count - skipped)
                                        : (struct repetition){0};
}

static void write_lines(struct text_writer *writer, const tree_lines *lines)
{
    struct tree_printer printer = {writer, 3 * lines->items->row->generation};
    // For each depth on the way to the line at hand, its level of indentation.
    AUTO_FREE uint32_t *levels = calloc(lines->count + 1, sizeof *levels);
    if (!arena_check(&writer->arena, levels))
        return;
    size_t chain_start = 0;
    writer->path.count = 0;
    for (size_t i = 0; i < lines->count;) {
        struct repetition repetition = find_recursion(writer, lines, i, &chain_start);
        uint32_t level = 0;
        for (size_t end = i + MAX(repetition.period, 1); i < end; i++) {
            const struct tree_line *line = &lines->items[i];
            level = levels[line->depth] =
                line->depth ? MIN(levels[line->depth - 1] + 1, DEEPEST_INDENT) : 0;
            write_line(&printer, line, level,
                       i + 1 == lines->count || line[1].depth <= line->depth);
        }
        if (repetition.repeats) {
            write_stem(&printer, level + 1);
            text_repetition(writer, repetition);
            i += repetition.period * repetition.repeats;
            levels[lines->items[i - 1].depth] = level;
        }
    }
}

void text_write_tree(struct text_writer *writer)
{
    AUTO_VECTOR outline rows = {0};
    AUTO_VECTOR tree_lines lines = {0};
    if (!arena_check(&writer->arena, report_outline(writer->report, &rows)))
        return;
    for (size_t first = 0, end; first < rows.count; first = end) {
        for (end = first + 1; end < rows.count && rows.items[end].depth;)
            end++;
        lines.count = 0;
        if (!arena_check(&writer->arena,
                         list_lines(writer, &rows.items[first], &rows.items[end], &lines)))
            return;
        if (!rows.items[first].generation)
            fputc('\n', writer->out);
        if (writer->report->options->each_task) {
            write_margin(writer, &rows.items[first], true);
            text_style(writer, STYLE_HEADING);
            text_task_heading(writer, rows.items[first].task);
            text_style(writer, STYLE_PLAIN);
            fputc('\n', writer->out);
        }
        write_lines(writer, &lines);
    }
}
