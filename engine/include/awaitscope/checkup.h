/// What works on this machine and with a target, what does not, and the remedy.
#ifndef AWAITSCOPE_CHECKUP_H
#define AWAITSCOPE_CHECKUP_H

#include <awaitscope/source.h>
#include <stdio.h>

enum ascope_verdict {
    ASCOPE_WORKS,
    ASCOPE_LIMITED, ///< tasks can be read, but some feature or detail is lost
    ASCOPE_FAILS,   ///< no task can be read
};

/// The texts last for the call that is given them, and may quote the target: print them through
/// ascope_write_escaped().
struct ascope_check {
    enum ascope_verdict verdict;
    const char *subject;
    const char *result;
    const char *remedy; ///< NULL where there is none
};

struct ascope_check_listener {
    void (*take)(void *context, const struct ascope_check *check);
    void *context;
};

/// Checks permissions, the kernel's features and the libraries that are loaded on demand, by trying
/// them on the calling process.
void ascope_check_machine(const struct ascope_check_listener *listener);

/// Checks each of the target's modules for debug info and runtimes, and then captures it.
void ascope_check_source(struct ascope_source *source,
                         const struct ascope_check_listener *listener);

/// A line, and another with the remedy.
void ascope_check_write_text(FILE *out, const struct ascope_check *check, bool colour);

/// One object. False if memory ran out.
bool ascope_check_write_json(FILE *out, const struct ascope_check *check, const char *section);

#endif
