#include "reading_options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum key {
    KEY_STOP = FIRST_READING_KEY,
    KEY_EXE,
    KEY_SYSROOT,
    KEY_DEBUG_DIR,
    KEY_CLASSPATH,
    KEY_PROFILE,
};

static const struct argp_option option_list[] = {
    {.doc = "How to read:", .group = 10},
    {"stop", KEY_STOP, .doc = "Pause the process to copy its memory at one instant"},
    {"exe", KEY_EXE, "PATH", .doc = "A core's program, if it has moved"},
    {"sysroot", KEY_SYSROOT, "DIR", .doc = "Look under DIR for the files that a core names"},
    {"classpath", KEY_CLASSPATH, "PATH", .doc = "A heap dump's classes, if they have moved"},
    {"debug-dir", KEY_DEBUG_DIR, "DIR", .doc = "Look in DIR for debug files; may be repeated"},
    {"profile", KEY_PROFILE, "FILE",
     .doc = "Add what a YAML profile knows of a library or a runtime; may be repeated"},
    {0},
};

static error_t append(const char *const **list, const char *text)
{
    size_t count = 0;
    while (*list && (*list)[count])
        count++;
    const char **longer = reallocarray((void *)*list, count + 2, sizeof *longer);
    if (!longer)
        return ENOMEM;
    longer[count] = text;
    longer[count + 1] = NULL;
    *list = longer;
    return 0;
}

error_t reading_options_set(struct ascope_source_options *options, int key, const char *text)
{
    switch (key) {
    case KEY_STOP:
        options->stop = true;
        return 0;
    case KEY_EXE:
        options->executable = text;
        return 0;
    case KEY_SYSROOT:
        options->sysroot = text;
        return 0;
    case KEY_DEBUG_DIR:
        return append(&options->debug_folders, text);
    case KEY_CLASSPATH:
        options->class_path = text;
        return 0;
    case KEY_PROFILE:
        return append(&options->profile_paths, text);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type
static error_t parse_option(int key, char *text, struct argp_state *state)
{
    return reading_options_set(state->input, key, text);
}

const struct argp reading_parser = {option_list, parse_option};

// The last two options, and the row that ends the list.
const struct argp process_reading_parser = {
    option_list + sizeof option_list / sizeof *option_list - 3, parse_option};

void reading_options_deinit(struct ascope_source_options *options)
{
    free((void *)options->debug_folders);
    free((void *)options->profile_paths);
}

bool is_process_id(const char *target)
{
    return *target && !target[strspn(target, "0123456789")];
}
