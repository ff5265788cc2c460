/// Errors are values: a function that can fail returns NULL, or an error that the caller owns.
#ifndef AWAITSCOPE_ERROR_H
#define AWAITSCOPE_ERROR_H

#define ASCOPE_MUST_CHECK __attribute__((warn_unused_result))

enum ascope_error_code {
    ASCOPE_NO_MEMORY,
    ASCOPE_SYSTEM,
    ASCOPE_NOT_FOUND,
    ASCOPE_NOT_PERMITTED,
    ASCOPE_BAD_INPUT,
    ASCOPE_UNSUPPORTED,
    ASCOPE_NO_DEBUG_INFO,
    ASCOPE_NO_COROUTINES,
};

/// Both texts may quote the target: print them through ascope_write_escaped().
struct ascope_error {
    enum ascope_error_code code;
    const char *cause;
    const char *remedy; ///< NULL where there is none
};

/// Accepts NULL.
void ascope_error_destroy(struct ascope_error *error);

#endif
