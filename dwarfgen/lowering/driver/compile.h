/// Compiles one C file that has async code.
///
/// The compiler sees it twice. As ordinary C it gives the user's own errors and warnings, exactly
/// as they would be without us; lowered, and with warnings off, it gives the code.
#ifndef LOWERING_DRIVER_COMPILE_H
#define LOWERING_DRIVER_COMPILE_H

#include "driver/arguments.h"
#include "driver/installation.h"

struct driver {
    struct invocation invocation;
    struct installation installation;
};

struct async_source {
    const struct argument *input;
    const char *preprocessed;
    bool has_async_code; ///< false too if it has errors, which the compiler is left to report
    bool is_clang;
};

/// The compiler, with the options that have one of the `roles`, and our headers if it preprocesses.
string_list compiler_command(const struct driver *driver, unsigned roles);

struct async_source preprocess(const struct driver *driver, const struct argument *input);

/// Makes what the invocation's goal asks for, or an object for a program. Gives an exit status.
int compile_async(const struct driver *driver, const struct async_source *source,
                  const char *output);

/// The file's name without its folder, and with this extension.
const char *renamed(const char *path, const char *extension);

#endif
