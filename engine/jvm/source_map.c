#include "jvm/source_map.h"

#include "base/text.h"
#include "base/word_map.h"

struct map_parser {
    struct arena *arena;
    char *rest;
    VECTOR(struct line_range) ranges;
    struct word_map files; ///< from a number to a struct source_place
    uint32_t file;         ///< the last that a range has named
};

static void parse_file(struct map_parser *parser, char *line)
{
    bool has_path = *line == '+';
    uint32_t number = strtoul(line + has_path, &line, 10);
    struct source_place file = {line + (*line == ' '),
                                has_path ? strsep(&parser->rest, "\n") : NULL};
    // The compiler's own code is given the first line of a file that does not exist.
    if (text_equals(file.class_name, "kotlin/jvm/internal/FakeKt"))
        return;
    void *kept = arena_copy(parser->arena, &file, sizeof file);
    arena_check(parser->arena, kept && word_map_set(&parser->files, number, (uintptr_t)kept));
}

static uint32_t number_after(char **at, char mark, uint32_t absent)
{
    return **at == mark ? strtoul(*at + 1, at, 10) : absent;
}

/// `LINE[#FILE][,SOURCE_LINES]:FIRST[,LINES_EACH]`
static void parse_range(struct map_parser *parser, char *at)
{
    uint32_t line = strtoul(at, &at, 10);
    parser->file = number_after(&at, '#', parser->file);
    struct line_range range = {.source_lines = number_after(&at, ',', 1)};
    range.first = number_after(&at, ':', 0);
    range.lines_each = number_after(&at, ',', 1);
    const struct source_place *file = word_map_get_pointer(&parser->files, parser->file);
    if (!file || !range.first || !range.lines_each)
        return;
    range.source = (struct source_place){file->file, file->class_name, line};
    arena_check(parser->arena, vector_push(&parser->ranges, range));
}

/// Reads up to the next stratum's heading, and returns that.
static const char *parse_stratum(struct map_parser *parser, struct stratum *stratum)
{
    char section = 0, *line;
    while ((line = strsep(&parser->rest, "\n")) && !text_starts_with(line, "*S ")) {
        if (*line == '*')
            section = line[1];
        else if (section == 'F')
            parse_file(parser, line);
        else if (section == 'L')
            parse_range(parser, line);
    }
    vector_sort(&parser->ranges, keyed_compare);
    if (stratum && parser->ranges.count) {
        stratum->items = arena_copy(parser->arena, parser->ranges.items,
                                    parser->ranges.count * sizeof *stratum->items);
        stratum->count = stratum->items ? parser->ranges.count : 0;
    }
    parser->ranges.count = 0;
    word_map_deinit(&parser->files);
    return line;
}

struct source_map source_map_parse(char *text, struct arena *arena)
{
    struct source_map map = {0};
    struct map_parser parser = {arena, text};
    for (const char *heading = parse_stratum(&parser, NULL); heading;)
        heading = parse_stratum(&parser, text_equals(heading, "*S Kotlin")        ? &map.origins
                                         : text_equals(heading, "*S KotlinDebug") ? &map.call_sites
                                                                                  : NULL);
    free(parser.ranges.items);
    return map;
}

struct source_place stratum_find(const struct stratum *stratum, uint32_t line)
{
    const struct line_range *range = stratum->count ? vector_floor(stratum, line) : NULL;
    if (!range || (line - range->first) / range->lines_each >= range->source_lines)
        return (struct source_place){0};
    struct source_place place = range->source;
    place.line += (line - range->first) / range->lines_each;
    return place;
}
