/// Where a result goes. A file is replaced only once the new one is whole.
#ifndef INSPECTOR_CLI_OUTPUT_FILE_H
#define INSPECTOR_CLI_OUTPUT_FILE_H

#include <stdbool.h>
#include <stdio.h>

struct output_file {
    FILE *stream;
    const char *name; ///< for messages
    char *final_path; ///< these two are NULL unless a regular file is being replaced
    char *draft_path;
};

/// `path` is NULL for standard output. A private file is for its owner alone.
/// This and output_file_close() print why they fail.
bool output_file_open(struct output_file *file, const char *path, bool is_private);

/// Puts the file in place if `keep`, and otherwise leaves things as they were.
bool output_file_close(struct output_file *file, bool keep);

#endif
