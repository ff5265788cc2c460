/// The commands that the program and gdb share. They never exit, and speak only through a host.
#ifndef INSPECTOR_COMMANDS_COMMANDS_H
#define INSPECTOR_COMMANDS_COMMANDS_H

#include <awaitscope/report.h>

enum { EXIT_FINDING = 1, EXIT_CANNOT = 2 };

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
    /// Runs the request's command, and reports on it if it takes too long. NULL where that cannot
    /// be.
    int (*supervise)(const struct command_host *host, struct report_request *request,
                     const struct ascope_format *format);
    /// Reports on several snapshots of one process. Likewise NULL.
    int (*watch)(const struct command_host *host, struct report_request *request,
                 const struct ascope_format *format);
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

/// What the request's report needs of a capture.
struct ascope_capture_options command_capture_options(const struct report_request *request);

/// The two halves of a command. The second returns the exit status, and so does command_fail(),
/// which takes over an error.
ASCOPE_MUST_CHECK struct ascope_error *command_capture(const struct command_host *host,
                                                       struct report_request *request,
                                                       struct ascope_snapshot **snapshot);
int command_report(const struct command_host *host, struct report_request *request,
                   const struct ascope_format *format, const struct ascope_snapshot *snapshot);
int command_fail(const struct command_host *host, struct ascope_error *error);

/// Tells the host a snapshot's warnings.
void command_warn_of(const struct command_host *host, const struct ascope_snapshot *snapshot);

/// Tells the host why a command cannot go on, and returns false.
__attribute__((format(printf, 3, 4))) bool
command_refuse(const struct command_host *host, const char *remedy, const char *cause_format, ...);

#endif
