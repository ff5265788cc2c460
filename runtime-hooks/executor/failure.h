#ifndef EXECUTOR_FAILURE_H
#define EXECUTOR_FAILURE_H

/// Ends the program with a message, where there is no caller to tell.
__attribute__((noreturn, cold, format(printf, 1, 2), visibility("hidden"))) void
ascope_executor_fail(const char *format, ...);

#endif
