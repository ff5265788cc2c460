/// The options that say how a target is read, which every command with a target has.
#ifndef INSPECTOR_COMMANDS_READING_OPTIONS_H
#define INSPECTOR_COMMANDS_READING_OPTIONS_H

#include <argp.h>
#include <awaitscope/source.h>

/// A child parser, whose input is a zeroed `struct ascope_source_options`. Its keys start at
/// FIRST_READING_KEY.
extern const struct argp reading_parser;

/// Likewise, with only the options that apply to a process which is never paused.
extern const struct argp process_reading_parser;

enum { FIRST_READING_KEY = 1024 };

/// What that parser does with a key. Returns ARGP_ERR_UNKNOWN if it is not one of its own.
error_t reading_options_set(struct ascope_source_options *options, int key, const char *text);

void reading_options_deinit(struct ascope_source_options *options);

/// Whether a target is given as a process id, and not as a path.
bool is_process_id(const char *target);

#endif
