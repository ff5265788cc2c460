/// Where a result goes. A file is replaced only once the new one is whole.
#ifndef INSPECTOR_COMMANDS_OUTPUT_FILE_H
#define INSPECTOR_COMMANDS_OUTPUT_FILE_H

#include "commands.h"

enum { OUTPUT_BUFFER_SIZE = 1 << 16 };

struct output_file {
    const struct command_host *host;
    FILE *stream;
    const char *name; ///< for messages
    char *final_path; ///< these two are NULL unless a regular file is being replaced
    char *draft_path;
    char buffer[OUTPUT_BUFFER_SIZE];
};

/// False, and the host is told, if the output is one of the files that are to be read.
bool output_spares_inputs(const struct command_host *host, const struct report_request *request);

/// False, and the host is told, for an ELF file. It is easy to give an output its program's name,
/// and no core of that program could be read afterwards. Accepts NULL.
bool output_may_replace(const struct command_host *host, const char *path);

/// `path` is NULL for the host's own output. A private file is for its owner alone.
/// This and output_file_close() tell the host why they fail.
bool output_file_open(struct output_file *file, const struct command_host *host, const char *path,
                      bool is_private);

/// Puts the file in place, or after an error, which it takes over, leaves things as they were.
/// Returns the exit status.
int output_file_close(struct output_file *file, struct ascope_error *err);

#endif
