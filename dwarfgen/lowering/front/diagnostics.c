#include "front/diagnostics.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/// Empty if it cannot be read.
static const char *original_line(const struct token *at)
{
    FILE *file = fopen(at->file->path, "re");
    if (!file)
        return "";
    char *line = NULL;
    size_t capacity = 0;
    uint32_t number = 0;
    while (number < at->line && getline(&line, &capacity, file) >= 0)
        number++;
    const char *copy =
        line && number == at->line ? format("%.*s", (int)strcspn(line, "\r\n"), line) : "";
    free(line);
    fclose(file);
    return copy;
}

void refuse(const struct token *at, const char *pattern, ...)
{
    // Preprocessing loses columns, so the word is looked for on its line.
    const char *line = original_line(at);
    const char *word = token_string(at) + (at->mark ? strlen("__ascope_") : 0);
    int column = (strstr(line, word) ?: line + strspn(line, " \t")) - line;

    va_list arguments;
    va_start(arguments, pattern);
    fprintf(stderr, "%s:%u:%d: error: ", at->file->path, at->line, column + 1);
    vfprintf(stderr, pattern, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    if (*line)
        fprintf(stderr, "%5u | %s\n      | %*s^\n", at->line, line, column, "");
    exit(1);
}
