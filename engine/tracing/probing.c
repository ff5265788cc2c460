/// Decides whether probes are attached, and keeps them to the budget.
#include "base/error.h"
#include "tracing/tracer.h"

/// What a hit is taken to cost the target, with a walk of its frames or with a single step.
#define HIT_COST (3 * MICROSECOND)

/// The probes may be so far ahead of their budget, which is what a burst of events needs.
#define BURST SECOND

/// The share of the budget that is theirs. The rest is for reading rings and taking snapshots.
#define PROBE_SHARE 0.6

static bool needs_polls(const struct ascope_trace_options *options)
{
    return options->slow_poll_ns || options->format->needs_timeline;
}

/// Whether the kernel's walk would find the tasks of the snapshot as that has them.
static bool can_walk_all(const struct tracer *tracer)
{
    const struct walker *walker = tracer->recapture.walker;
    const struct ascope_snapshot *snapshot = tracer->recapture.snapshot;
    bool can = walker->recorded.tables.registries.count == 1 && !walker->catalog.signatures.count;
    for (size_t i = 0; i < snapshot->task_count; i++)
        can &= snapshot->tasks[i].frames.count <= ASCOPE_TREE_FRAMES;
    VECTOR_EACH (entry, &walker->recorded.entries)
        can &= entry_frame(entry).type != 0;
    return can;
}

static void make_plan(struct tracer *tracer, double event_rate)
{
    struct probe_plan *plan = &tracer->plan;
    struct ascope_trace *trace = tracer->trace;
    plan->walker = tracer->recapture.walker;
    size_t copies = plan->walker->recorded.tables.registries.count;
    if (!copies) {
        probe_plan_add_functions(plan, needs_polls(tracer->options));
        trace->has_addresses = true;
    } else {
        bool is_quiet = event_rate * HIT_COST / SECOND <= PROBE_SHARE * tracer->options->budget;
        if (!is_quiet && !tracer->options->cpu)
            trace->sampling_cause = "a probe for every event would exceed the budget";
        plan->plan.aggregates = is_quiet && !tracer->options->cpu && can_walk_all(tracer) &&
                                probe_plan_add_keyed_layouts(plan);
        // Each copy of the hooks has tasks of the same numbers.
        plan->plan.streams = !trace->event_source && copies == 1;
        if (plan->plan.aggregates || plan->plan.streams)
            probe_plan_add_hooks(plan);
    }
    probe_plan_finish(plan);
}

static const struct ascope_error *load_and_attach(struct tracer *tracer)
{
    static const struct ascope_error not_offered = {ASCOPE_UNSUPPORTED, "there are no probes"};
    const struct ascope_error *problem = &not_offered;
    if (!tracer->options->find_probes ||
        !(tracer->operations = tracer->options->find_probes(&problem)))
        return problem;
    problem = tracer->operations->load(&tracer->plan.plan, &tracer->probes);
    return problem ? problem : tracer->operations->attach(tracer->probes);
}

static void drop_probes(struct tracer *tracer)
{
    if (tracer->operations)
        tracer->operations->destroy(tracer->probes);
    tracer->probes = NULL;
    tracer->is_attached = tracer->recapture.is_pinned = false;
    probe_plan_deinit(&tracer->plan);
    ascope_snapshot_destroy(tracer->baseline);
    tracer->baseline = NULL;
}

static struct ascope_error *go_without(struct tracer *tracer, const struct ascope_error *problem)
{
    struct ascope_trace *trace = tracer->trace;
    bool is_fatal = needs_polls(tracer->options) && !trace->event_source;
    struct ascope_error *err =
        error_format(problem->code, problem->remedy, "%s, so %s", problem->cause,
                     is_fatal                       ? "polls cannot be timed"
                     : tracer->plan.plan.aggregates ? "the profile is sampled"
                                                    : "wakes cannot be followed");
    if (tracer->plan.plan.aggregates)
        trace->sampling_cause = "probes could not be attached";
    drop_probes(tracer);
    if (is_fatal)
        return err;
    tracer_warn(tracer, err);
    ascope_error_destroy(err);
    return NULL;
}

struct ascope_error *tracer_start_probes(struct tracer *tracer, double event_rate)
{
    static const struct ascope_error no_sites = {
        ASCOPE_UNSUPPORTED, "the program has no functions that probes could follow",
        "trace it without --slow-polls and --format perfetto"};
    struct ascope_trace *trace = tracer->trace;
    make_plan(tracer, event_rate);
    if (!tracer->plan.files.count) {
        drop_probes(tracer);
        return needs_polls(tracer->options) && !trace->event_source ? go_without(tracer, &no_sites)
                                                                    : NULL;
    }
    const struct ascope_error *problem = load_and_attach(tracer);
    if (problem)
        return go_without(tracer, problem);
    tracer->is_attached = tracer->recapture.is_pinned = true;
    tracer->last_change = clock_now();
    if (!trace->event_source)
        trace->event_source = "probes";
    return NULL;
}

static void take_event(void *context, const struct ascope_ring_event *event)
{
    struct tracer *tracer = context;
    tracer_check(tracer,
                 vector_push(&tracer->follower.pending, {event->ticks, event->task, event->detail,
                                                         (int)event->thread, event->kind}));
}

/// Returns what the hits since the last call have cost.
static uint64_t collect(struct tracer *tracer)
{
    struct ascope_probe_counts counts = tracer->operations->count(tracer->probes);
    tracer->operations->drain(tracer->probes, take_event, tracer);
    if (counts.lost != tracer->counted.lost && !tracer->baseline)
        follower_note_gap(&tracer->follower, clock_now());
    uint64_t cost = (counts.hits - tracer->counted.hits) * HIT_COST;
    tracer->trace->lost_events += counts.lost - tracer->counted.lost;
    tracer->trace->cost_ns += cost;
    tracer->counted = counts;
    return cost;
}

static void detach(struct tracer *tracer, uint64_t now)
{
    tracer->operations->detach(tracer->probes);
    tracer->is_attached = false;
    tracer->last_change = now;
    tracer->probe_debt += (int64_t)collect(tracer);
    if (!tracer->baseline)
        return;
    tracer_add_probe_totals(tracer, now);
    tracer->trace->exact_ns = now - tracer->trace->start;
    tracer->last_sample = now;
    ascope_snapshot_destroy(tracer->baseline);
    tracer->baseline = NULL;
}

static bool are_streaming(const struct tracer *tracer)
{
    return tracer->plan.plan.streams || tracer->trace->has_addresses;
}

void tracer_tend_probes(struct tracer *tracer, uint64_t now, uint64_t elapsed)
{
    if (!tracer->probes)
        return;
    double share = PROBE_SHARE * tracer->options->budget;
    int64_t allowed = (int64_t)(share * (double)elapsed);
    int64_t cost = (int64_t)collect(tracer);
    tracer->probe_debt = MAX(0, tracer->probe_debt + cost - allowed);
    if (tracer->is_attached && (double)tracer->probe_debt > share * BURST) {
        if (tracer->baseline)
            tracer->trace->sampling_cause = "a probe for every event came to exceed the budget";
        detach(tracer, now);
        if (!are_streaming(tracer)) {
            drop_probes(tracer);
            return;
        }
        follower_advance(tracer, UINT64_MAX);
        follower_note_gap(&tracer->follower, clock_now());
    } else if (!tracer->is_attached && !tracer->probe_debt &&
               !tracer->operations->attach(tracer->probes)) {
        tracer->trace->unwatched_ns += clock_now() - tracer->last_change;
        tracer->is_attached = true;
    }
}

void tracer_stop_probes(struct tracer *tracer, uint64_t now)
{
    if (tracer->is_attached)
        detach(tracer, now);
    else if (tracer->probes && now > tracer->last_change)
        tracer->trace->unwatched_ns += now - tracer->last_change;
    follower_finish(tracer);
    drop_probes(tracer);
}
