#include "base/files.h"

#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

void fail(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    fputs("awaitscope-cc: error: ", stderr);
    vfprintf(stderr, pattern, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

char *read_file(const char *path, size_t *size)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        fail("cannot read %s: %s", path, strerror(errno));

    size_t capacity = 1 << 18;
    char *contents = allocate(capacity);
    *size = 0;
    while ((*size += fread(contents + *size, 1, capacity - *size, file)) == capacity) {
        capacity *= 2;
        contents = memcpy(allocate(capacity), contents, *size);
    }
    if (ferror(file))
        fail("cannot read %s: %s", path, strerror(errno));
    fclose(file);
    return contents;
}

FILE *create_file(const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
    if (!file)
        fail("cannot write %s: %s", path, strerror(errno));
    return file;
}

void write_file(const char *path, const char *contents, size_t size)
{
    FILE *file = create_file(path);
    fwrite(contents, 1, size, file);
    close_file(file, path);
}

void close_file(FILE *file, const char *path)
{
    if (ferror(file) || fclose(file) != 0)
        fail("cannot write %s: %s", path, strerror(errno));
}
