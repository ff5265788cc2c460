/// The help of --format, which follows from the engine's table.
#ifndef INSPECTOR_COMMANDS_FORMAT_OPTION_H
#define INSPECTOR_COMMANDS_FORMAT_OPTION_H

#include <awaitscope/report.h>

#define DEFAULT_FORMAT "text"

/// The members of its row in a list of argp's options.
#define FORMAT_OPTION(key) "format", key, "NAME", .doc = "(default: " DEFAULT_FORMAT ")"

/// What a help filter returns for that row's text.
static inline char *format_option_help(enum ascope_content content, const char *text)
{
    char *whole, names[ASCOPE_FORMAT_NAMES_SIZE];
    return asprintf(&whole, "%s %s", ascope_format_names(content, names), text) < 0 ? (char *)text
                                                                                    : whole;
}

#endif
