/// The table of formats, from which help, completion and errors follow.
#include "export/formats.h"

#include "base/bytes.h"
#include "base/error.h"

#include <strings.h>

extern const struct ascope_format text_format, json_format, folded_format, pprof_format, svg_format,
    dot_format, perfetto_format;
static const struct ascope_format *const formats[] = {&text_format,    &json_format, &folded_format,
                                                      &pprof_format,   &svg_format,  &dot_format,
                                                      &perfetto_format};

static bool can_show(const struct ascope_format *format, enum ascope_content content)
{
    if (content == ASCOPE_CONTENT_CHANGES)
        return format->write_changes;
    if (content == ASCOPE_CONTENT_TRACE)
        return format->write_trace || format->write_profile;
    return format->write_profile ||
           (format->write && (content == ASCOPE_CONTENT_FINDINGS || !format->is_for_findings));
}

static void append_names(struct label_text *label, enum ascope_content content)
{
    size_t count = 0, listed = 0;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        count += can_show(formats[i], content);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!can_show(formats[i], content))
            continue;
        listed++;
        label_append(label, "%s%s",
                     listed == 1      ? ""
                     : listed < count ? ", "
                                      : " or ",
                     formats[i]->name);
    }
}

const char *ascope_format_names(enum ascope_content content, char buffer[ASCOPE_FORMAT_NAMES_SIZE])
{
    struct label_text names = {0};
    append_names(&names, content);
    snprintf(buffer, ASCOPE_FORMAT_NAMES_SIZE, "%.*s", ASCOPE_FORMAT_NAMES_SIZE - 1, names.text);
    return buffer;
}

static const char *suggest_formats(struct label_text *remedy, enum ascope_content content)
{
    label_append(remedy, "use --format ");
    append_names(remedy, content);
    return remedy->text;
}

struct ascope_error *format_check(const struct ascope_format *format, enum ascope_content content)
{
    static const char *const nouns[] = {[ASCOPE_CONTENT_TASKS] = "tasks",
                                        [ASCOPE_CONTENT_FINDINGS] = "findings",
                                        [ASCOPE_CONTENT_CHANGES] = "changes",
                                        [ASCOPE_CONTENT_TRACE] = "a trace"};
    if (can_show(format, content))
        return NULL;
    return error_format(ASCOPE_BAD_INPUT, suggest_formats(&(struct label_text){0}, content),
                        "the format \"%s\" cannot show %s%s", format->name, nouns[content],
                        format->is_for_findings ? ", only the findings of `why`" : "");
}

struct ascope_error *ascope_format_find_for(enum ascope_content content, const char *name,
                                            const struct ascope_format **format)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (!strcasecmp(formats[i]->name, name))
            return format_check(*format = formats[i], content);
    return error_format(ASCOPE_BAD_INPUT, suggest_formats(&(struct label_text){0}, content),
                        "there is no format \"%s\"", name);
}

struct ascope_error *ascope_format_find(const char *name, const struct ascope_format **format)
{
    return ascope_format_find_for(ASCOPE_CONTENT_FINDINGS, name, format);
}
