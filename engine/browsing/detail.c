#include "browsing/detail.h"

enum { MOST_LINES = 1000, MOST_STACK_LINES = 300, LAST_LINES = 20, NARROWEST_PROSE = 20 };
enum { NARROWEST_FUNCTION = 8, LINK_WIDTH = 2 };

void detail_start(struct detail *detail, struct ascope_scene *scene,
                  const struct ascope_query *query)
{
    detail->scene = scene;
    detail->query = query;
    detail->task = ASCOPE_NONE;
    detail->title.length = detail->subject.length = detail->lines.count = 0;
}

struct detail_line *detail_add(struct detail *detail, enum ascope_ink ink, const char *text)
{
    bool is_last = detail->lines.count == MOST_LINES;
    struct detail_line *line =
        detail->lines.count <= MOST_LINES ? vector_append(&detail->lines) : NULL;
    if (line && is_last) {
        line->site = ASCOPE_NONE;
        line_add(&line->text, ASCOPE_INK_QUIET, "… and more, which dump shows");
    }
    if (!line || is_last)
        line = memset(&detail->overflow, 0, sizeof *line);
    line->site = ASCOPE_NONE;
    line_add(&line->text, ink, text);
    return line;
}

void detail_add_rest(struct detail *detail, size_t count, const char *singular, const char *plural)
{
    line_add_count(&detail_add(detail, ASCOPE_INK_QUIET, "… ")->text, ASCOPE_INK_QUIET, count,
                   singular, plural);
}

void detail_add_prose(struct detail *detail, enum ascope_ink ink, const char *label,
                      const char *text)
{
    struct line *line = NULL;
    while (text && *text && detail->lines.count <= MOST_LINES) {
        struct line word = {0};
        size_t size = strcspn(text, " ");
        line_add_bytes(&word, ink, text, size);
        if (line && line_width(line) + 1 + line_width(&word) <= MAX(detail->width, NARROWEST_PROSE))
            line_add(line, ink, " ");
        else
            line = &detail_add(detail, ASCOPE_INK_QUIET, line ? "  " : label)->text;
        line_add_line(line, &word);
        text += size + strspn(text + size, " ");
    }
}

void detail_end_at(struct detail *detail, struct detail_line *line, const char *preposition,
                   uint32_t site)
{
    if (site == ASCOPE_NONE)
        return;
    line->site = site;
    line_add(&line->text, ASCOPE_INK_QUIET, preposition);
    // On a narrow screen the function gives way to the place.
    struct line function = {0}, place = {0};
    phrase_function(&function, detail->scene, site);
    phrase_place(&place, detail->scene, site);
    int room = detail->width - line_width(&line->text) - line_width(&place) - 1 - LINK_WIDTH;
    if (!place.length || room >= MIN(NARROWEST_FUNCTION, line_width(&function))) {
        line_keep_end(&function, MAX(room, NARROWEST_FUNCTION));
        line_add_line(&line->text, &function);
        line_add(&line->text, ASCOPE_INK_PLAIN, " ");
    }
    line_add_line(&line->text, &place);
}

static void list_path(struct detail *detail, uint32_t leaf, bool keeps_libraries)
{
    const struct ascope_snapshot *snapshot = detail->scene->snapshot;
    struct text_writer *writer = &detail->scene->writer;
    writer->path.count = 0;
    for (uint32_t at = leaf; at != ASCOPE_NONE; at = snapshot->frames[at].parent) {
        const struct ascope_site *site = &snapshot->sites[snapshot->frames[at].site];
        // A thread's innermost function is what it is blocked in.
        if (keeps_libraries || !site->library || (at == leaf && site->kind == ASCOPE_SITE_NATIVE))
            arena_check(&writer->arena, vector_push(&writer->path, at));
    }
}

static void add_frame(struct detail *detail, uint32_t index, int width, bool is_leaf,
                      bool has_locals)
{
    struct ascope_scene *scene = detail->scene;
    const struct ascope_frame *frame = &scene->snapshot->frames[index];
    struct detail_line *line = detail_add(detail, ASCOPE_INK_PLAIN, "");
    line->site = frame->site;
    phrase_function(&line->text, scene, frame->site);
    line_keep_end(&line->text, width);
    line_pad(&line->text, width);
    line_add(&line->text, ASCOPE_INK_PLAIN, "  ");
    phrase_place(&line->text, scene, frame->site);
    const char *awaiter = text_site(&scene->writer, frame->site)->awaits;
    if (is_leaf && awaiter)
        line_format(&line->text, ASCOPE_INK_QUIET, "  awaits %s", awaiter);
    for (uint32_t i = 0; has_locals && i < frame->local_count; i++) {
        const struct ascope_local *local = &scene->snapshot->locals[frame->first_local + i];
        struct label_text name = {.length = 0};
        label_append(&name, "    %s = ", local->name);
        size_t first = detail->lines.count;
        detail_add_prose(detail, ASCOPE_INK_GOOD, name.text, local->value);
        for (; first < detail->lines.count; first++)
            detail->lines.items[first].site = frame->site;
    }
}

void detail_add_stack(struct detail *detail, uint32_t leaf, bool has_locals)
{
    const struct ascope_snapshot *snapshot = detail->scene->snapshot;
    struct text_writer *writer = &detail->scene->writer;
    if (leaf == ASCOPE_NONE)
        return;
    uint32_t shown = frame_outside_libraries(snapshot, leaf);
    list_path(detail, leaf,
              detail->query->shows_libraries ||
                  snapshot->sites[snapshot->frames[shown].site].library);
    const uint32_t *frames = writer->path.items;
    size_t count = writer->path.count;
    int width = 0, place_width = 0;
    for (size_t i = 0; i < count; i++) {
        const struct site_text *text = text_site(writer, snapshot->frames[frames[i]].site);
        width = MAX(width, text->width);
        place_width = MAX(place_width, (int)strlen(text->place));
    }
    width = MIN(width, MAX(detail->width - 2 - place_width, detail->width / 2));
    for (size_t i = 0, lines = 0; i < count;) {
        if (lines >= MOST_STACK_LINES && count - i > LAST_LINES) {
            detail_add_rest(detail, count - i - LAST_LINES, "more frame", "more frames");
            i = count - LAST_LINES;
        }
        struct repetition repetition = text_find_repetition(writer, frames + i, count - i);
        for (size_t end = i + MAX(repetition.period, 1); i < end; i++, lines++)
            add_frame(detail, frames[i], width, !i, has_locals);
        if (repetition.repeats) {
            text_repetition(writer, repetition);
            const char *text = scene_take_text(detail->scene);
            line_add_bytes(&detail_add(detail, ASCOPE_INK_QUIET, "")->text, ASCOPE_INK_QUIET, text,
                           strcspn(text, "\n"));
            i += repetition.period * repetition.repeats;
        }
    }
}

size_t detail_row(const struct detail *detail, size_t row)
{
    for (size_t i = 0; row == SIZE_MAX && i < detail->lines.count; i++) {
        uint32_t site = detail->lines.items[i].site;
        if (site != ASCOPE_NONE && !detail->scene->snapshot->sites[site].library)
            return i;
    }
    return row == SIZE_MAX ? 0 : row;
}
