/// A trace for people: the heaviest part of each of its tables.
#include "base/bytes.h"
#include "base/clock.h"
#include "export/text_writer.h"
#include "export/trace.h"
#include "export/weights.h"

#include <inttypes.h>

enum { MOST_STACKS = 20, MOST_ROWS = 10, MOST_FRAMES = 24, BAR_WIDTH = 40 };

struct trace_writer {
    struct text_writer text;
    const struct ascope_trace *trace;
    FILE *out;
};

static void write_time(FILE *out, int width, uint64_t time)
{
    struct label_text label = {0};
    label_append_weight(&label, PROFILE_WALL_TIME, time);
    fprintf(out, "%*s", width, label.text);
}

static void write_share(FILE *out, int width, uint64_t part, uint64_t whole)
{
    fprintf(out, "%*.1f%%", width, whole ? 100.0 * (double)part / (double)whole : 0);
}

static void write_function(FILE *out, const char *function)
{
    ascope_write_escaped(out, function ? function : "an unknown task");
}

static size_t shown(const struct trace_writer *writer, size_t count, size_t most)
{
    return writer->trace->options->full ? count : MIN(count, most);
}

static void write_rest(const struct trace_writer *writer, size_t count, size_t most)
{
    if (shown(writer, count, most) < count)
        fprintf(writer->out, "  and %zu more; --full shows all\n", count - most);
}

static void write_stack(const struct trace_writer *writer, const struct stack_profile *profile,
                        uint32_t node)
{
    uint32_t sites[DEEPEST_PROFILE_STACK];
    size_t count = stack_profile_sites(profile, node, sites);
    for (size_t i = 0; i < shown(writer, count, MOST_FRAMES); i++) {
        struct label_text label;
        stack_profile_site_label(profile, sites[i], &label);
        fputs("    ", writer->out);
        ascope_write_escaped(writer->out, label.text);
        fputc('\n', writer->out);
    }
    write_rest(writer, count, MOST_FRAMES);
}

static void write_profile(const struct trace_writer *writer, const struct stack_profile *profile,
                          const char *title)
{
    FILE *out = writer->out;
    uint64_t total = stack_profile_total(profile);
    fprintf(out, "\n%s: ", title);
    write_time(out, 0, total);
    fputs(" in all\n", out);
    for (size_t i = 0; i < shown(writer, profile->entries.count, MOST_STACKS); i++) {
        const struct profile_entry *entry = &profile->entries.items[i];
        struct label_text label;
        stack_profile_activity_label(entry->activity, &label);
        fputc('\n', out);
        write_share(out, 5, entry->weight, total);
        fputc(' ', out);
        write_time(out, 9, entry->weight);
        fputs(label.length ? "  " : "", out);
        ascope_write_escaped(out, label.text);
        fputc('\n', out);
        write_stack(writer, profile, entry->node);
    }
    write_rest(writer, profile->entries.count, MOST_STACKS);
}

static void write_method(const struct trace_writer *writer)
{
    const struct ascope_trace *trace = writer->trace;
    FILE *out = writer->out;
    ascope_write_escaped(out, trace->wall.program);
    fprintf(out, " (pid %d), traced for ", trace->wall.pid);
    write_time(out, 0, trace->wall.duration_ns);
    fputs(trace->has_target_ended ? " until it ended, at a cost of " : ", at a cost of ", out);
    write_share(out, 0, trace->cost_ns, trace->wall.duration_ns);
    fputs(" of one processor\n", out);
    if (trace->options->cpu && !trace->is_cpu_from_snapshots) {
        text_count(&writer->text, trace->cpu_samples, "sample", "samples");
        fputs(" of CPU time, ", out);
        text_count(&writer->text, trace->lost_samples, NULL, NULL);
        fputs(" lost\n", out);
    }
    bool is_exact = trace->exact_ns == trace->wall.duration_ns;
    if (trace->exact_ns) {
        fputs(is_exact ? "Measured by probes at every event"
                       : "Measured by probes at every event for ",
              out);
        if (!is_exact)
            write_time(out, 0, trace->exact_ns);
    }
    if (trace->snapshots) {
        fputs(is_exact          ? "; what they cannot see, by "
              : trace->exact_ns ? ", then sampled by "
                                : "Sampled by ",
              out);
        text_count(&writer->text, trace->snapshots, "snapshot", "snapshots");
    }
    fprintf(out, "%s%s\n", trace->sampling_cause ? ": " : "",
            trace->sampling_cause ? trace->sampling_cause : "");
    if (!trace->event_source)
        return;
    text_count(&writer->text, trace->events, "event", "events");
    fprintf(out, " from the %s, ", trace->event_source);
    text_count(&writer->text, trace->lost_events, NULL, NULL);
    fputs(" lost", out);
    if (trace->unwatched_ns) {
        fputs("; to keep to the budget, they were off for ", out);
        write_time(out, 0, trace->unwatched_ns);
    }
    fputc('\n', out);
}

static void write_histogram(FILE *out, const struct latencies *all)
{
    size_t first = 0, end = LATENCY_BUCKETS;
    uint64_t largest = 1;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++)
        largest = MAX(largest, all->buckets[i]);
    while (!all->buckets[first])
        first++;
    while (!all->buckets[end - 1])
        end--;
    for (size_t i = first; i < end; i++) {
        fputs("  under", out);
        write_time(out, 10, MICROSECOND << i);
        fprintf(out, " %10" PRIu64 "%s", all->buckets[i], all->buckets[i] ? " " : "");
        for (uint64_t n = howmany(all->buckets[i] * BAR_WIDTH, largest); n--;)
            fputc('#', out);
        fputc('\n', out);
    }
}

static void write_latencies(const struct trace_writer *writer)
{
    FILE *out = writer->out;
    struct latencies all = trace_all_latencies(writer->trace);
    if (!all.count)
        return;
    fputs("\nFrom wake to run\n\n", out);
    write_histogram(out, &all);
    fputs("\n      runs      mean  99% under   longest  task\n", out);
    for (size_t i = 0; i < shown(writer, writer->trace->latencies.count, MOST_ROWS); i++) {
        const struct latencies *some = &writer->trace->latencies.items[i];
        fprintf(out, "%10" PRIu64, some->count);
        write_time(out, 10, some->total_ns / some->count);
        write_time(out, 11, latencies_quantile(some, 990));
        write_time(out, 10, some->longest_ns);
        fputs("  ", out);
        write_function(out, some->function);
        fputc('\n', out);
    }
    write_rest(writer, writer->trace->latencies.count, MOST_ROWS);
}

static void write_wakes(const struct trace_writer *writer)
{
    FILE *out = writer->out;
    if (writer->trace->wakes.count)
        fputs("\nWho woke whom\n\n", out);
    for (size_t i = 0; i < shown(writer, writer->trace->wakes.count, MOST_ROWS); i++) {
        const struct wake_count *wakes = &writer->trace->wakes.items[i];
        fprintf(out, "%10" PRIu64 "  ", wakes->count);
        write_function(out, wakes->is_by_task ? wakes->waker : "(no task)");
        fputs(" -> ", out);
        write_function(out, wakes->woken);
        fputc('\n', out);
    }
    write_rest(writer, writer->trace->wakes.count, MOST_ROWS);
}

static void write_slow_polls(const struct trace_writer *writer)
{
    const struct ascope_trace *trace = writer->trace;
    FILE *out = writer->out;
    fputs("\nPolls of ", out);
    write_time(out, 0, trace->options->slow_poll_ns);
    fputs(trace->slow_polls.count ? " or more" : " or more: none", out);
    if (trace->unwatched_ns) {
        fputs(" in the ", out);
        write_share(out, 0, trace_watched_ns(trace), trace->wall.duration_ns);
        fputs(" of the time that probes were on; raise --budget, or use --cpu", out);
    } else if (trace->lost_events) {
        fputs(" among the events that were not lost; raise --budget", out);
    }
    fputc('\n', out);
    for (size_t i = 0; i < shown(writer, trace->slow_polls.count, MOST_STACKS); i++) {
        const struct slow_polls *polls = &trace->slow_polls.items[i];
        fputs("\n  ", out);
        text_count(&writer->text, polls->count, "poll", "polls");
        fputs(", the longest ", out);
        write_time(out, 0, polls->longest_ns);
        fprintf(out, " on thread %d%s%s\n", polls->thread,
                polls->is_unfinished ? " [still running]" : "",
                polls->has_stack ? "" : " [no stack was caught]");
        write_stack(writer, &trace->wall, polls->node);
    }
    write_rest(writer, trace->slow_polls.count, MOST_STACKS);
}

bool text_write_trace(const struct ascope_trace *trace, FILE *out)
{
    const struct trace_writer writer = {{.out = out}, trace, out};
    write_method(&writer);
    if (trace->options->slow_poll_ns)
        write_slow_polls(&writer);
    if (trace->options->cpu)
        write_profile(&writer, &trace->cpu, "CPU time");
    write_profile(&writer, &trace->wall, "Wall time of tasks");
    if (trace->no_wakes_cause)
        fprintf(out, "\nWho woke whom, and the time from wake to run, are not known: %s\n",
                trace->no_wakes_cause);
    write_latencies(&writer);
    write_wakes(&writer);
    return true;
}
