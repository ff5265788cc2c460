/// Making errors.
#ifndef ENGINE_BASE_ERROR_H
#define ENGINE_BASE_ERROR_H

#include <awaitscope/error.h>

/// `remedy` may be NULL. Never returns NULL.
__attribute__((format(printf, 3, 4), returns_nonnull)) struct ascope_error *
error_format(enum ascope_error_code code, const char *remedy, const char *cause_format, ...);

/// Allocates nothing.
__attribute__((returns_nonnull)) struct ascope_error *error_no_memory(void);

#endif
