#include "browsing/source_pane.h"

#include "base/bytes.h"
#include "base/text.h"
#include "target/named_files.h"

#include <errno.h>
#include <sys/stat.h>

enum { TAB_WIDTH = 4 };

void source_cache_deinit(struct source_cache *cache)
{
    free(cache->path);
    free(cache->text.items);
    free(cache->starts.items);
}

/// Returns 0 or an errno.
static int read_source(struct source_cache *cache, const struct ascope_browser_options *options)
{
    AUTO_CLOSE int descriptor = open_source_under_root(options->source_root, cache->path);
    if (descriptor < 0 && options->source_root)
        descriptor = ascope_open_source_file(cache->path);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status))
        return errno;
    if (!vector_reserve(&cache->text, (size_t)status.st_size + 1))
        return ENOMEM;
    ssize_t size = read(descriptor, cache->text.items, status.st_size);
    if (size < 0)
        return errno;
    cache->is_newer = options->built_by && status.st_mtime > options->built_by;
    char *text = cache->text.items;
    text[size] = 0;
    size_t at = text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    text[size] = '\n';
    for (; vector_push(&cache->starts, at); at = (char *)rawmemchr(text + at, '\n') - text + 1)
        if (at >= (size_t)size)
            return 0;
    return ENOMEM;
}

bool source_load(struct source_cache *cache, const struct ascope_browser_options *options,
                 const struct ascope_site *site, struct line *title)
{
    if (!site->file || !site->line) {
        line_add(title, ASCOPE_INK_QUIET, "the line is unknown");
        return false;
    }
    if (!text_equals(cache->path, site->file)) {
        source_cache_deinit(cache);
        *cache = (struct source_cache){strdup(site->file)};
        cache->error = cache->path ? read_source(cache, options) : ENOMEM;
    }
    bool has_line = !cache->error && site->line < cache->starts.count;
    if (cache->error)
        line_format(title, ASCOPE_INK_QUIET, "%s: %s",
                    cache->error == ENOENT    ? "no source"
                    : cache->error == ENOEXEC ? "not a source file"
                                              : strerror(cache->error),
                    site->file);
    else
        line_format(title, ASCOPE_INK_STRONG, "%s:%u", basename(site->file), site->line);
    if (!cache->error && (cache->is_newer || !has_line))
        line_add(title, ASCOPE_INK_CAUTION,
                 has_line ? " (newer than the program)" : " (the file has no such line)");
    return has_line;
}

/// `number` counts from 1. Tabs become spaces.
static void expand_line(const struct source_cache *cache, uint32_t number, enum ascope_ink ink,
                        struct line *line)
{
    const char *at = cache->text.items + cache->starts.items[number - 1];
    const char *end = cache->text.items + cache->starts.items[number] - 1;
    end -= end > at && end[-1] == '\r';
    end = at + MIN(end - at, LINE_SIZE);
    line->length = 0;
    for (const char *tab; (tab = memchr(at, '\t', end - at)); at = tab + 1) {
        line_add_bytes(line, ink, at, tab - at);
        line_pad(line, (line_width(line) / TAB_WIDTH + 1) * TAB_WIDTH);
    }
    line_add_bytes(line, ink, at, end - at);
}

void source_draw(const struct source_cache *cache, const struct ascope_site *site,
                 struct canvas *canvas, struct area area)
{
    uint32_t first = site->line - MIN(site->line - 1, (uint32_t)area.height / 2);
    uint32_t end = MIN(first + area.height, cache->starts.count), indent = LINE_SIZE;
    struct line code;
    for (uint32_t number = first; number < end; number++) {
        expand_line(cache, number, ASCOPE_INK_PLAIN, &code);
        for (uint32_t i = 0; i < MIN(indent, code.length); i++)
            indent = code.text[i] == ' ' ? indent : i;
    }
    int digits = snprintf(NULL, 0, "%u", end - 1);
    for (uint32_t number = first; number < end; number++) {
        bool is_site = number == site->line;
        struct line line = {0};
        line_format(&line, is_site ? ASCOPE_INK_KEY : ASCOPE_INK_QUIET, "%s %*u  ",
                    is_site ? "▸" : " ", digits, number);
        expand_line(cache, number, ASCOPE_INK_PLAIN, &code);
        uint32_t skipped = MIN(indent, code.length);
        line_add_bytes(&line, is_site ? ASCOPE_INK_STRONG : ASCOPE_INK_PLAIN, code.text + skipped,
                       code.length - skipped);
        canvas_write(canvas, area, (int)(number - first), &line);
    }
}
