/// A trace as one JSON object. docs/production-tracing.md lists its members.
#include "base/clock.h"
#include "export/json_writer.h"
#include "export/trace.h"

#include <inttypes.h>

typedef json_int_t number;

/// Jansson passes a failure on: a NULL value makes whatever takes it fail.
static json_t *append(json_t *array, json_t *item)
{
    if (!json_array_append_new(array, item))
        return array;
    json_decref(array);
    return NULL;
}

static json_t *stack_frames(const struct stack_profile *profile, uint32_t node)
{
    uint32_t sites[DEEPEST_PROFILE_STACK];
    json_t *frames = json_array();
    for (size_t i = 0, count = stack_profile_sites(profile, node, sites); i < count; i++) {
        const struct ascope_site *site = &profile->sites.items[sites[i]];
        frames = append(frames, json_pack("{so,so,so}", "function", json_from_text(site->function),
                                          "file", json_from_text(site->file), "line",
                                          site->line ? json_integer(site->line) : json_null()));
    }
    return frames;
}

static json_t *profile_stacks(const struct stack_profile *profile)
{
    json_t *stacks = json_array();
    VECTOR_EACH (entry, &profile->entries)
        stacks = append(stacks, json_pack("{sI,so,so,so}", "ns", (number)entry->weight, "state",
                                          json_from_text(entry->activity.state), "wait",
                                          json_from_text(entry->activity.wait), "frames",
                                          stack_frames(profile, entry->node)));
    return stacks;
}

static json_t *latency_list(const struct ascope_trace *trace)
{
    json_t *list = json_array();
    VECTOR_EACH (some, &trace->latencies) {
        json_t *buckets = json_array();
        for (size_t i = 0; i < LATENCY_BUCKETS; i++)
            if (some->buckets[i])
                buckets = append(buckets, json_pack("{sI,sI}", "under_ns", (number)MICROSECOND << i,
                                                    "count", (number)some->buckets[i]));
        list =
            append(list, json_pack("{so,sI,sI,sI,so}", "function", json_from_text(some->function),
                                   "count", (number)some->count, "total_ns", (number)some->total_ns,
                                   "longest_ns", (number)some->longest_ns, "histogram", buckets));
    }
    return list;
}

static json_t *wake_list(const struct ascope_trace *trace)
{
    json_t *list = json_array();
    VECTOR_EACH (wakes, &trace->wakes)
        list = append(list, json_pack("{sb,so,so,sI}", "by_task", wakes->is_by_task, "waker",
                                      json_from_text(wakes->waker), "woken",
                                      json_from_text(wakes->woken), "count", (number)wakes->count));
    return list;
}

static json_t *slow_poll_list(const struct ascope_trace *trace)
{
    json_t *list = json_array();
    VECTOR_EACH (polls, &trace->slow_polls)
        list = append(
            list,
            json_pack("{sI,sI,sI,so,si,sb,sb,so}", "count", (number)polls->count, "total_ns",
                      (number)polls->total_ns, "longest_ns", (number)polls->longest_ns, "task",
                      json_sprintf(polls->has_number ? "%" PRIu64 : "0x%" PRIx64, polls->task),
                      "thread", polls->thread, "unfinished", polls->is_unfinished, "has_stack",
                      polls->has_stack, "frames", stack_frames(&trace->wall, polls->node)));
    return list;
}

bool json_write_trace(const struct ascope_trace *trace, FILE *out)
{
    const struct ascope_trace_options *options = trace->options;
    json_t *target = json_pack("{so,si,sb}", "program", json_from_text(trace->wall.program), "pid",
                               trace->wall.pid, "ended", trace->has_target_ended);
    json_t *method =
        json_pack("{sI,sI,ss?,sI,sI,sI,ss?}", "exact_ns", (number)trace->exact_ns, "snapshots",
                  (number)trace->snapshots, "sampled_because", trace->sampling_cause, "cost_ns",
                  (number)trace->cost_ns, "cpu_samples", (number)trace->cpu_samples, "lost_samples",
                  (number)trace->lost_samples, "no_wakes_because", trace->no_wakes_cause);
    json_t *events =
        json_pack("{ss?,sI,sI,sI}", "source", trace->event_source, "count", (number)trace->events,
                  "lost", (number)trace->lost_events, "unwatched_ns", (number)trace->unwatched_ns);
    struct json_writer writer = {.out = out};
    json_write_value(
        &writer,
        json_pack("{si,so,sI,sI,so,so,so,so,so,so,so}", "schema", 1, "target", target, "start_ns",
                  (number)trace->start, "duration_ns", (number)trace->wall.duration_ns, "method",
                  method, "events", events, "wall", profile_stacks(&trace->wall), "cpu",
                  options->cpu ? profile_stacks(&trace->cpu) : json_null(), "latencies",
                  trace->no_wakes_cause ? json_null() : latency_list(trace), "wakes",
                  trace->no_wakes_cause ? json_null() : wake_list(trace), "slow_polls",
                  options->slow_poll_ns ? slow_poll_list(trace) : json_null()));
    fputc('\n', out);
    return !writer.failed;
}
