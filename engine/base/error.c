#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct ascope_error no_memory = {
    .code = ASCOPE_NO_MEMORY,
    .cause = "out of memory",
    .remedy = "free some memory, or take a core and read it on another machine",
};

struct ascope_error *error_no_memory(void)
{
    return (struct ascope_error *)&no_memory;
}

struct ascope_error *error_format(enum ascope_error_code code, const char *remedy,
                                  const char *cause_format, ...)
{
    char *cause;
    va_list arguments;
    va_start(arguments, cause_format);
    int length = vasprintf(&cause, cause_format, arguments);
    va_end(arguments);
    if (length < 0)
        return error_no_memory();

    struct ascope_error *error = malloc(sizeof *error);
    char *remedy_copy = remedy ? strdup(remedy) : NULL;
    if (!error || (remedy && !remedy_copy)) {
        free(error);
        free(remedy_copy);
        free(cause);
        return error_no_memory();
    }
    *error = (struct ascope_error){.code = code, .cause = cause, .remedy = remedy_copy};
    return error;
}

void ascope_error_destroy(struct ascope_error *error)
{
    if (!error || error == &no_memory)
        return;
    free((char *)error->cause);
    free((char *)error->remedy);
    free(error);
}
