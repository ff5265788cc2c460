#include "export/trace.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"

#include <inttypes.h>

static void warn(const struct ascope_trace *trace, struct ascope_error *warning)
{
    trace->options->warn(trace->options->context, warning);
    ascope_error_destroy(warning);
}

/// Says what a format that is meant for another tool has no place for.
static void warn_of_gaps(const struct ascope_trace *trace)
{
    static const char remedy[] = "for more, raise --budget";
    const struct ascope_trace_options *options = trace->options;
    if (trace_is_one_profile(options) && !options->cpu && trace->sampling_cause)
        warn(trace,
             error_format(ASCOPE_UNSUPPORTED, "for more, raise --budget or trace for longer",
                          "the profile is sampled, by %" PRIu64 " snapshot%s: %s", trace->snapshots,
                          trace->snapshots == 1 ? "" : "s", trace->sampling_cause));
    if (trace_is_one_profile(options) && trace->lost_samples)
        warn(trace, error_format(ASCOPE_UNSUPPORTED, NULL,
                                 "%" PRIu64 " of %" PRIu64 " samples of CPU time were lost",
                                 trace->lost_samples, trace->lost_samples + trace->cpu_samples));
    if (options->format->needs_timeline && trace->lost_events)
        warn(trace, error_format(ASCOPE_UNSUPPORTED, remedy,
                                 "the timeline has gaps: %" PRIu64 " events were lost",
                                 trace->lost_events));
    if (options->format->needs_timeline && trace->unwatched_ns)
        warn(trace, error_format(ASCOPE_UNSUPPORTED, remedy,
                                 "the timeline has gaps: probes were on for %.1f%% of the time",
                                 100.0 * (double)trace_watched_ns(trace) /
                                     (double)MAX(trace->wall.duration_ns, 1)));
}

struct ascope_error *ascope_trace_write(const struct ascope_trace *trace, FILE *out)
{
    const struct ascope_trace_options *options = trace->options;
    warn_of_gaps(trace);
    bool is_whole =
        trace_is_one_profile(options)
            ? options->format->write_profile(options->cpu ? &trace->cpu : &trace->wall, out)
            : options->format->write_trace(trace, out);
    return is_whole ? NULL : error_no_memory();
}

void ascope_trace_destroy(struct ascope_trace *trace)
{
    if (!trace)
        return;
    stack_profile_deinit(&trace->wall);
    stack_profile_deinit(&trace->cpu);
    free(trace->latencies.items);
    free(trace->wakes.items);
    free(trace->slow_polls.items);
    free(trace->timeline.items);
    free(trace);
}

struct latencies trace_all_latencies(const struct ascope_trace *trace)
{
    struct latencies all = {0};
    VECTOR_EACH (some, &trace->latencies) {
        all.count += some->count;
        all.total_ns += some->total_ns;
        all.longest_ns = MAX(all.longest_ns, some->longest_ns);
        for (size_t i = 0; i < LATENCY_BUCKETS; i++)
            all.buckets[i] += some->buckets[i];
    }
    return all;
}

uint64_t latencies_quantile(const struct latencies *latencies, unsigned thousandths)
{
    size_t bucket = 0;
    for (uint64_t count = 0; bucket < LATENCY_BUCKETS - 1; bucket++)
        if ((count += latencies->buckets[bucket]) * 1000 >= latencies->count * thousandths)
            break;
    return MIN(MICROSECOND << bucket, latencies->longest_ns);
}
