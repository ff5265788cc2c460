#include "tracing/trace.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "export/profile_formats.h"

#include <inttypes.h>
#include <strings.h>

static const struct stack_profile *chosen_profile(const struct ascope_trace *trace)
{
    return trace->options->cpu ? &trace->cpu : &trace->wall;
}

static bool folded_write_trace(const struct ascope_trace *trace, FILE *out)
{
    return folded_write_profile(chosen_profile(trace), out);
}

static bool pprof_write_trace(const struct ascope_trace *trace, FILE *out)
{
    return pprof_write_profile(chosen_profile(trace), out);
}

static bool svg_write_trace(const struct ascope_trace *trace, FILE *out)
{
    return svg_write_profile(chosen_profile(trace), out);
}

struct ascope_error *ascope_trace_format_find(const char *name,
                                              const struct ascope_trace_format **format)
{
    static const struct ascope_trace_format formats[] = {
        {"text", text_write_trace},
        {"json", json_write_trace},
        {"folded", folded_write_trace, .has_one_profile = true},
        {"pprof", pprof_write_trace, .has_one_profile = true},
        {"svg", svg_write_trace, .has_one_profile = true},
        {"perfetto", perfetto_write_trace, .needs_timeline = true},
    };
    for (*format = formats; *format < formats + COUNT_OF(formats); ++*format)
        if (!strcasecmp((*format)->name, name))
            return NULL;
    return error_format(ASCOPE_BAD_INPUT, "use --format text, json, folded, pprof, svg or perfetto",
                        "there is no format \"%s\"", name);
}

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
    if (options->format->has_one_profile && !options->cpu && trace->sampling_cause)
        warn(trace,
             error_format(ASCOPE_UNSUPPORTED, "for more, raise --budget or trace for longer",
                          "the profile is sampled, by %" PRIu64 " snapshot%s: %s", trace->snapshots,
                          trace->snapshots == 1 ? "" : "s", trace->sampling_cause));
    if (options->format->has_one_profile && trace->lost_samples)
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
    warn_of_gaps(trace);
    return trace->options->format->write(trace, out) ? NULL : error_no_memory();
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
