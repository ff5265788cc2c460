/// Telling a listener the outcome of a check.
#ifndef ENGINE_CHECKUP_VERDICTS_H
#define ENGINE_CHECKUP_VERDICTS_H

#include <awaitscope/checkup.h>

__attribute__((format(printf, 5, 6))) void
check_report(const struct ascope_check_listener *listener, enum ascope_verdict verdict,
             const char *subject, const char *remedy, const char *result_format, ...);

#define check_passes(listener, subject, ...)                                                       \
    check_report(listener, ASCOPE_WORKS, subject, NULL, __VA_ARGS__)

/// Takes over the error.
void check_report_error(const struct ascope_check_listener *listener, enum ascope_verdict verdict,
                        const char *subject, struct ascope_error *error);

#endif
