/// What has changed from one snapshot to another, and the leaks that several show.
#ifndef AWAITSCOPE_COMPARISON_H
#define AWAITSCOPE_COMPARISON_H

#include <awaitscope/report.h>

/// Writes the groups that grew, shrank, came or went, and the tasks that have not moved, as text or
/// JSON. The snapshots may be of different processes. Of the options it heeds `full`, `colour`, the
/// filter's texts, and `each_task`, which lists the ids of those tasks.
ASCOPE_MUST_CHECK struct ascope_error *
ascope_report_changes(const struct ascope_snapshot *before, const struct ascope_snapshot *after,
                      const struct ascope_format *format,
                      const struct ascope_report_options *options, FILE *out);

/// How the numbers of one process's tasks go over time.
struct ascope_trend;

/// `first` must outlive the trend.
ASCOPE_MUST_CHECK struct ascope_error *ascope_trend_create(const struct ascope_snapshot *first,
                                                           struct ascope_trend **trend);

/// Accepts NULL.
void ascope_trend_destroy(struct ascope_trend *trend);

/// Takes note of a snapshot between the first and the last, which may then be destroyed. This and
/// ascope_trend_diagnose() refuse one that is of another process, or out of order.
ASCOPE_MUST_CHECK struct ascope_error *ascope_trend_add(struct ascope_trend *trend,
                                                        const struct ascope_snapshot *snapshot);

/// Gives `last` with the task leaks after its own findings. The result belongs to the trend, and
/// needs `last`.
ASCOPE_MUST_CHECK struct ascope_error *
ascope_trend_diagnose(struct ascope_trend *trend, const struct ascope_snapshot *last,
                      const struct ascope_snapshot **diagnosed);

#endif
