/// Runs other programs, and keeps the files that pass between them.
#ifndef LOWERING_DRIVER_TOOLS_H
#define LOWERING_DRIVER_TOOLS_H

#include "base/memory.h"

#include <sys/types.h>

#define ADD_WORDS(command, ...) add_words(command, (const char *[]){__VA_ARGS__, NULL})
void add_words(string_list *command, const char *const *words);

/// Its standard error goes to the end of the file `log`, unless that is NULL.
pid_t start_tool(string_list command, const char *log);

/// Gives its exit status, which is 1 if a signal ended it.
int wait_for_tool(pid_t tool);

static inline int run_tool(string_list command, const char *log)
{
    return wait_for_tool(start_tool(command, log));
}

/// Copies a log to standard error.
void show_log(const char *log);

/// A new path in a private folder, which is removed when the program ends, even by a signal.
const char *temporary_path(const char *name);

/// Has a file that is not yet complete removed likewise. NULL calls that off.
void set_unfinished_output(const char *path);

#endif
