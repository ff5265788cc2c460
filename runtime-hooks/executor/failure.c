#include "failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void ascope_executor_fail(const char *format, ...)
{
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "awaitscope executor: %s\n", message);
    abort();
}
