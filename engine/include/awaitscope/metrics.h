/// Snapshots of one process as metrics, in Prometheus's text format.
#ifndef AWAITSCOPE_METRICS_H
#define AWAITSCOPE_METRICS_H

#include <awaitscope/snapshot.h>
#include <stdio.h>

/// It has the counters, and remembers its labels, so that their number is bounded over time too.
struct ascope_metrics;

ASCOPE_MUST_CHECK struct ascope_error *ascope_metrics_create(struct ascope_metrics **metrics);

/// Accepts NULL.
void ascope_metrics_destroy(struct ascope_metrics *metrics);

/// Counts a capture that has cost `cost_ns`, and writes the metrics of its snapshot. They have no
/// locals, context values or names of tasks. The caller checks `out` for write errors.
ASCOPE_MUST_CHECK struct ascope_error *ascope_metrics_write(struct ascope_metrics *metrics,
                                                            const struct ascope_snapshot *snapshot,
                                                            uint64_t cost_ns, FILE *out);

#endif
