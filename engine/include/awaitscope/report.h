/// Snapshots as text for people and JSON for programs.
#ifndef AWAITSCOPE_REPORT_H
#define AWAITSCOPE_REPORT_H

#include <awaitscope/snapshot.h>
#include <stdio.h>

/// Which tasks a report covers. A text matches a task that has it in a frame's function,
/// "file:line" or awaiter, or in its wait reason, name, spawn site or a "key=value" of its context.
struct ascope_filter {
    uint64_t task;           ///< if not 0, only this one
    const char *const *with; ///< each of these must match
    size_t with_count;
    const char *const *without; ///< none of these may match
    size_t without_count;
};

enum ascope_view {
    ASCOPE_VIEW_DUMP, ///< backtraces, innermost frame first
    ASCOPE_VIEW_TREE, ///< who awaits and who spawned whom
    ASCOPE_VIEW_WHY,  ///< the findings of a capture with the option `causes`
    // As JSON, these are the dump with every task.
    ASCOPE_VIEW_LIST,   ///< a line for each task
    ASCOPE_VIEW_QUEUES, ///< the tasks that are ready, queue by queue
    ASCOPE_VIEW_PARKED, ///< the tasks that wait, by what they wait for
};

struct ascope_report_options {
    enum ascope_view view;
    struct ascope_filter filter;
    bool each_task; ///< list tasks one by one
    bool locals;
    bool history;
    bool full; ///< show library frames, whole names and threads
    bool colour;
    bool is_like_go;      ///< a pprof profile has the type of Go's goroutine profile
    uint64_t marked_task; ///< gets a star in the views that have a line for each
};

struct ascope_format;

/// What a format is asked to show.
enum ascope_content {
    ASCOPE_CONTENT_TASKS,
    ASCOPE_CONTENT_FINDINGS,
    ASCOPE_CONTENT_CHANGES,
    ASCOPE_CONTENT_TRACE,
};

static inline enum ascope_content ascope_view_content(enum ascope_view view)
{
    return view == ASCOPE_VIEW_WHY ? ASCOPE_CONTENT_FINDINGS : ASCOPE_CONTENT_TASKS;
}

enum { ASCOPE_FORMAT_NAMES_SIZE = 128 };

/// Lists the formats that can show it, as "text, json or svg", in `buffer`.
const char *ascope_format_names(enum ascope_content content, char buffer[ASCOPE_FORMAT_NAMES_SIZE]);

/// Finds one of those by its name.
ASCOPE_MUST_CHECK struct ascope_error *ascope_format_find_for(enum ascope_content content,
                                                              const char *name,
                                                              const struct ascope_format **format);

/// Finds any format that ascope_report() takes.
ASCOPE_MUST_CHECK struct ascope_error *ascope_format_find(const char *name,
                                                          const struct ascope_format **format);

/// Writes a report. The caller checks `out` for write errors.
ASCOPE_MUST_CHECK struct ascope_error *ascope_report(const struct ascope_snapshot *snapshot,
                                                     const struct ascope_format *format,
                                                     const struct ascope_report_options *options,
                                                     FILE *out);

/// Writes text from a target so that it stays text: what is not printable UTF-8 becomes \xNN.
void ascope_write_escaped(FILE *out, const char *text);

#endif
