/// The commands that the program and gdb share. They never exit, and speak only through a host.
#ifndef INSPECTOR_COMMANDS_COMMANDS_H
#define INSPECTOR_COMMANDS_COMMANDS_H

#include <awaitscope/report.h>

enum { EXIT_CANNOT = 2 };

struct report_request;

/// What a command runs in.
struct command_host {
    const char *name;          ///< the word before a command's own
    bool takes_target;         ///< else the host has one, and the arguments name none
    const char *const *inputs; ///< that target's files, up to a NULL; or NULL
    FILE *out;
    bool colour;
    struct ascope_error *(*capture)(const struct command_host *host, struct report_request *request,
                                    struct ascope_capture_options *options,
                                    struct ascope_snapshot **snapshot);
    void (*complain)(const struct command_host *host, bool is_warning,
                     const struct ascope_error *problem);
};

struct command {
    const char *name;
    const char *summary;
    enum ascope_view view;
};

/// Ends with one that has no name.
extern const struct command report_commands[];

/// Takes the arguments from the command's name on, and returns the exit status.
int command_run(const struct command *command, const struct command_host *host, int argc,
                char **argv);

/// Tells the host why a command cannot go on, and returns false.
__attribute__((format(printf, 3, 4))) bool
command_refuse(const struct command_host *host, const char *remedy, const char *cause_format, ...);

#endif
