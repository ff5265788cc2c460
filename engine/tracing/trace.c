#include "tracing/trace.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "export/profile_formats.h"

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

struct ascope_error *ascope_trace_write(const struct ascope_trace *trace, FILE *out)
{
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
