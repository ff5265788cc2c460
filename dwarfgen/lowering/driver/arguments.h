/// A C compiler's command line, sorted by which tools need what.
#ifndef LOWERING_DRIVER_ARGUMENTS_H
#define LOWERING_DRIVER_ARGUMENTS_H

#include "base/memory.h"

enum goal {
    GOAL_PROGRAM,
    GOAL_OBJECT,
    GOAL_ASSEMBLY,
    GOAL_SYNTAX,
    GOAL_LOWERED_C,
    GOAL_PREPROCESSED
};

/// One bit each, so that a tool can be given any set of them.
enum role {
    ROLE_INPUT = 1 << 0,
    ROLE_OUTPUT = 1 << 1,
    ROLE_GOAL = 1 << 2,
    ROLE_PREPROCESSOR = 1 << 3,
    ROLE_DEPENDENCIES = 1 << 4,
    ROLE_WARNING = 1 << 5,
    ROLE_SIDE_OUTPUT = 1 << 6, ///< debug info, coverage notes and the like
    ROLE_LINKER = 1 << 7,
    ROLE_TOOLCHAIN = 1 << 8, ///< chooses the target or the tools
    ROLE_LAYOUT = 1 << 9,    ///< bears on types, so libclang needs it too
    ROLE_OTHER = 1 << 10,
    ROLES_FOR_ANY_COMPILE = ROLE_TOOLCHAIN | ROLE_LAYOUT | ROLE_OTHER,
};

struct argument {
    enum role role;
    const char *text;
    const char *value;    ///< of an option that is followed by one
    const char *language; ///< of an input, if -x gave it
};

struct invocation {
    string_list compiler; ///< the program, and any words that came with it
    VECTOR(struct argument) arguments;
    enum goal goal;
    const char *output; ///< NULL if there is no -o
    size_t input_count;
    bool wants_help;
};

struct invocation parse_arguments(int count, char **words);

/// The last option that starts with `prefix`, or NULL.
const struct argument *find_option(const struct invocation *invocation, const char *prefix);

/// Appends the options that have one of the `roles`.
void add_options(string_list *command, const struct invocation *invocation, unsigned roles);

/// "c" or "cpp-output" for an input that may have async code, and otherwise NULL.
const char *c_language_of(const struct argument *input);

#endif
