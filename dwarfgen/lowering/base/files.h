/// Whole files, and the end of a program that cannot do its job.
#ifndef LOWERING_BASE_FILES_H
#define LOWERING_BASE_FILES_H

#include <stdio.h>

/// Prints "awaitscope-cc: error: " and the message, and exits with status 1.
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *pattern, ...);

/// The contents, followed by a zero that `size` does not count. "-" is standard input.
char *read_file(const char *path, size_t *size);

/// For both, "-" is standard output.
void write_file(const char *path, const char *contents, size_t size);
FILE *create_file(const char *path);

/// Fails if anything could not be written.
void close_file(FILE *file, const char *path);

#endif
