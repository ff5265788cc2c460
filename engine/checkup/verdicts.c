#include "checkup/verdicts.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

void check_report(const struct ascope_check_listener *listener, enum ascope_verdict verdict,
                  const char *subject, const char *remedy, const char *result_format, ...)
{
    char result[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, result_format);
    vsnprintf(result, sizeof result, result_format, arguments);
    va_end(arguments);
    listener->take(listener->context, &(struct ascope_check){verdict, subject, result, remedy});
}

void check_report_error(const struct ascope_check_listener *listener, enum ascope_verdict verdict,
                        const char *subject, struct ascope_error *error)
{
    check_report(listener, verdict, subject, error->remedy, "%s", error->cause);
    ascope_error_destroy(error);
}
