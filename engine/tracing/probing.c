/// Decides whether probes are attached, and keeps them to the budget.
#include "base/error.h"
#include "snapshot/recorded/recorded.h"
#include "tracing/probe_guard.h"
#include "tracing/tracer.h"

/// The probes may be so far ahead of their budget, which is what a burst of events needs.
#define BURST SECOND

/// Shares of the budget. The rest is for reading rings and taking snapshots.
static double probe_share(const struct tracer *tracer)
{
    return (tracer->options->cpu ? 0.3 : 0.6) * tracer->options->budget;
}

static double cpu_share(const struct tracer *tracer)
{
    return (tracer_needs_only_cpu(tracer) ? 0.75 : 0.4) * tracer->options->budget;
}

static const char strange_links[] = "its coroutines are linked in a way that probes cannot follow";
static const char too_busy[] = "a probe for every event would exceed the budget";
static const char grown_busy[] = "a probe for every event came to exceed the budget";

static bool needs_polls(const struct ascope_trace_options *options)
{
    return options->slow_poll_ns || options->format->needs_timeline;
}

/// Whether the kernel's walk would find the tasks of the snapshot as that has them.
static bool can_walk_all(const struct tracer *tracer)
{
    const struct walker *walker = tracer->recapture.walker;
    const struct ascope_snapshot *snapshot = tracer->recapture.snapshot;
    bool can = walker->recorded->tables.registries.count == 1 && !walker->catalog.signatures.count;
    for (size_t i = 0; i < snapshot->task_count; i++)
        can &= snapshot->tasks[i].frames.count <= ASCOPE_TREE_FRAMES;
    VECTOR_EACH (entry, &walker->recorded->entries)
        can &= entry_frame(entry).type != 0;
    return can;
}

static void plan_for_hooks(struct tracer *tracer, double event_rate)
{
    struct probe_plan *plan = &tracer->plan;
    struct ascope_trace *trace = tracer->trace;
    bool has_one_copy = plan->walker->recorded->tables.registries.count == 1;
    double hit_cost = (double)probe_cost((struct ascope_probe_counts){.hits = 1});
    bool is_quiet = event_rate * hit_cost / SECOND <= probe_share(tracer);
    bool is_wanted = !tracer_needs_only_cpu(tracer);
    if (!is_quiet)
        trace->sampling_cause = too_busy;
    plan->plan.has_hooks = true;
    plan->plan.aggregates = is_wanted && is_quiet && can_walk_all(tracer);
    if (plan->plan.aggregates || tracer->options->cpu)
        plan->plan.aggregates &= probe_plan_add_keyed_layouts(plan);
    if (tracer->options->cpu)
        plan->plan.has_resumed_types = probe_plan_add_resumed_layouts(plan, false);
    plan->plan.rings = tracer->recorder.copies.count ? tracer->recorder.copies.items->list : 0;
    // Each copy of the hooks has tasks of the same numbers.
    plan->plan.streams = is_wanted && !trace->event_source && has_one_copy;
    if (plan->plan.aggregates || plan->plan.streams)
        probe_plan_add_hooks(plan);
}

static void plan_for_functions(struct tracer *tracer)
{
    enum { MOST_COROUTINES = 1000 }; // each takes a millisecond or so to analyse
    struct probe_plan *plan = &tracer->plan;
    struct ascope_trace *trace = tracer->trace;
    const struct catalog *catalog = &plan->walker->catalog;
    trace->has_addresses = true;
    plan->plan.aggregates = !tracer_needs_only_cpu(tracer);
    if (catalog->signatures.count > MOST_COROUTINES) {
        trace->sampling_cause = "there are too many coroutines to put probes on all";
        plan->plan.aggregates = false;
    }
    bool takes_all = plan->plan.aggregates || needs_polls(tracer->options);
    plan->plan.has_resumed_types = probe_plan_add_resumed_layouts(plan, takes_all);
    if (tracer_needs_only_cpu(tracer))
        return;
    if (plan->plan.aggregates && !probe_plan_ascends_rightly(plan)) {
        trace->sampling_cause = strange_links;
        plan->plan.aggregates = false;
    }
    probe_plan_add_polled_layouts(plan);
    probe_plan_add_functions(plan, plan->plan.aggregates || needs_polls(tracer->options));
    plan->plan.streams = plan->has_wakes || needs_polls(tracer->options);
    if (!catalog->task_kinds.count)
        trace->no_wakes_cause =
            catalog->signatures.count
                ? "C++ has no wake, and only a library knows when a coroutine is ready"
                : "the program has no function for it that probes could follow";
}

static void make_plan(struct tracer *tracer, double event_rate)
{
    struct probe_plan *plan = &tracer->plan;
    plan->walker = tracer->recapture.walker;
    struct range program = plan->walker->program.main->range;
    plan->plan =
        (struct ascope_probe_plan){plan->walker->target->pid, .samples = tracer->options->cpu,
                                   .program_start = program.start, .program_end = program.end};
    if (plan->walker->recorded->tables.registries.count)
        plan_for_hooks(tracer, event_rate);
    else
        plan_for_functions(tracer);
    plan->plan.aggregates &= plan->files.count > 0;
    plan->plan.streams &= plan->files.count > 0;
    probe_plan_publish(plan);
}

static const struct ascope_error *load(struct tracer *tracer)
{
    static const struct ascope_error not_offered = {ASCOPE_UNSUPPORTED, "there are no probes"};
    const struct ascope_error *problem = &not_offered;
    if (!tracer->options->find_probes ||
        !(tracer->operations = tracer->options->find_probes(&problem)))
        return problem;
    return tracer->operations->load(&tracer->plan.plan, &tracer->probes);
}

static void drop_probes(struct tracer *tracer)
{
    cpu_samples_finish(tracer);
    if (tracer->operations)
        tracer->operations->destroy(tracer->probes);
    tracer->probes = NULL;
    tracer->is_attached = tracer->recapture.is_pinned = false;
    probe_plan_deinit(&tracer->plan);
}

static struct ascope_error *explain(const struct ascope_error *problem, const char *consequence)
{
    return error_format(problem->code, problem->remedy, "%s, so %s", problem->cause, consequence);
}

static void warn_of(struct tracer *tracer, const struct ascope_error *problem,
                    const char *consequence)
{
    struct ascope_error *warning = explain(problem, consequence);
    tracer_warn(tracer, warning);
    ascope_error_destroy(warning);
}

/// `problem` is what has kept the probes from being loaded, or NULL.
static struct ascope_error *attach(struct tracer *tracer, const struct ascope_error *problem)
{
    static const struct ascope_error no_sites = {
        ASCOPE_UNSUPPORTED, "the program has no functions that probes could follow",
        "trace it without --slow-polls and --format perfetto"};
    struct ascope_trace *trace = tracer->trace;
    struct ascope_probe_plan *plan = &tracer->plan.plan;
    bool is_vital =
        needs_polls(tracer->options) && !trace->event_source && !tracer_needs_only_cpu(tracer);
    if (!plan->file_count)
        return is_vital ? explain(&no_sites, "polls cannot be timed") : NULL;
    if (!problem && !(problem = tracer->operations->attach(tracer->probes))) {
        tracer->is_attached = true;
        trace->event_source = plan->streams ? "probes" : trace->event_source;
        return NULL;
    }
    if (is_vital)
        return explain(problem, "polls cannot be timed");
    warn_of(tracer, problem,
            plan->aggregates ? "the profile is sampled" : "wakes cannot be followed");
    if (plan->aggregates)
        trace->sampling_cause = "probes could not be attached";
    if (!trace->event_source && !trace->no_wakes_cause)
        trace->no_wakes_cause = "probes could not be attached";
    plan->streams = false;
    return NULL;
}

struct ascope_error *tracer_start_probes(struct tracer *tracer, double event_rate)
{
    make_plan(tracer, event_rate);
    const struct ascope_error *problem =
        tracer->plan.files.count || tracer->options->cpu ? load(tracer) : NULL;
    struct ascope_error *err = attach(tracer, problem);
    tracer->last_change = tracer->last_tended = clock_now();
    if (!err && tracer->options->cpu && (problem || (problem = cpu_samples_start(tracer)))) {
        warn_of(tracer, problem, "CPU time is sampled by snapshots, which are far fewer");
        tracer->trace->is_cpu_from_snapshots = tracer->recapture.options.threads = true;
    }
    tracer->recapture.is_pinned = true;
    if (!tracer->is_attached && !tracer->cpu.period)
        drop_probes(tracer);
    return err;
}

static void take_event(void *context, const struct ascope_ring_event *event)
{
    struct tracer *tracer = context;
    if (event->kind >= ASCOPE_EVENT_ACCOUNT_OPENED)
        accounts_note(tracer, event);
    else
        tracer_check(tracer, vector_push(&tracer->follower.pending,
                                         {event->ticks, event->task, event->detail,
                                          (int)event->thread, event->kind}));
}

static void take_wanted(void *context, const void *key, const void *value)
{
    (void)value;
    struct probe_plan *plan = context;
    uint64_t wanted = load_word(key);
    if (!word_map_get(&plan->supplied, wanted) &&
        probe_plan_check(plan, word_map_set(&plan->supplied, wanted, true)))
        probe_plan_supply(plan, wanted);
}

static void collect(struct tracer *tracer)
{
    struct ascope_probe_counts counts = tracer->operations->count(tracer->probes);
    const struct ascope_probe_counts *before = &tracer->counted;
    tracer->operations->drain(tracer->probes, take_event, tracer);
    if (counts.lost != before->lost && tracer->plan.plan.streams)
        follower_note_gap(&tracer->follower, clock_now());
    if (counts.wanted != before->wanted) {
        tracer->operations->read_map(tracer->probes, ASCOPE_MAP_WANTED, take_wanted, &tracer->plan);
        probe_plan_publish(&tracer->plan);
        tracer->operations->update(tracer->probes);
    }
    uint64_t cost = probe_cost(counts) - probe_cost(*before);
    tracer->trace->lost_events += counts.lost - before->lost;
    tracer->trace->cost_ns += cost;
    tracer->probe_debt += (int64_t)cost;
    tracer->counted = counts;
}

static void detach(struct tracer *tracer, uint64_t now)
{
    tracer->operations->detach(tracer->probes);
    tracer->is_attached = false;
    tracer->last_change = now;
    collect(tracer);
    if (!tracer->baseline)
        return;
    tracer_add_probe_totals(tracer, now);
    tracer->trace->exact_ns = now - tracer->trace->start;
    tracer_end_samples(tracer, now);
    ascope_snapshot_destroy(tracer->baseline);
    tracer->baseline = NULL;
    accounts_deinit(&tracer->accounts);
}

/// `cause` is why the rest of the profile is sampled, if it has not been so far.
static void pause_probes(struct tracer *tracer, uint64_t now, const char *cause)
{
    if (tracer->baseline)
        tracer->trace->sampling_cause = cause;
    detach(tracer, now);
    if (tracer->plan.plan.streams) {
        follower_advance(tracer, UINT64_MAX);
        follower_note_gap(&tracer->follower, clock_now());
    } else if (!tracer->cpu.period) {
        drop_probes(tracer);
    }
}

void tracer_tend_probes(struct tracer *tracer, uint64_t now)
{
    if (!tracer->probes)
        return;
    uint64_t elapsed = now - tracer->last_tended;
    tracer->last_tended = now;
    double share = probe_share(tracer);
    collect(tracer);
    if (tracer->cpu.period)
        cpu_samples_tend(tracer, now, cpu_share(tracer));
    tracer->probe_debt = MAX(0, tracer->probe_debt - (int64_t)(share * (double)elapsed));
    if (tracer->is_attached && (double)tracer->probe_debt > share * BURST) {
        pause_probes(tracer, clock_now(), grown_busy);
    } else if (!tracer->is_attached && tracer->plan.plan.streams && !tracer->probe_debt &&
               !tracer->operations->attach(tracer->probes)) {
        tracer->trace->unwatched_ns += clock_now() - tracer->last_change;
        tracer->is_attached = true;
    }
}

struct ascope_error *tracer_guard_probes(struct tracer *tracer,
                                         struct ascope_error *(*work)(struct tracer *))
{
    if (!tracer->is_attached)
        return work(tracer);
    double share = probe_share(tracer);
    double credit = share * (double)(BURST + clock_now() - tracer->last_tended);
    struct probe_guard guard = {
        tracer->operations, tracer->probes,
        (double)probe_cost(tracer->counted) + credit - (double)tracer->probe_debt, share};
    probe_guard_post(&guard);
    struct ascope_error *err = work(tracer);
    uint64_t cut_off = probe_guard_dismiss(&guard);
    if (!cut_off)
        return err;
    // Without a baseline, the accounts have not begun.
    if (tracer->plan.plan.aggregates && !tracer->trace->sampling_cause)
        tracer->trace->sampling_cause = too_busy;
    pause_probes(tracer, cut_off, grown_busy);
    return err;
}

void tracer_check_probes(struct tracer *tracer)
{
    if (!tracer->baseline || !tracer->trace->has_addresses)
        return;
    collect(tracer);
    // One snapshot may have caught a link in mid-change.
    bool had_seen = tracer->has_seen_strange_links;
    tracer->has_seen_strange_links = !probe_plan_ascends_rightly(&tracer->plan);
    if (had_seen && tracer->has_seen_strange_links)
        pause_probes(tracer, clock_now(), strange_links);
}

void tracer_stop_probes(struct tracer *tracer, uint64_t now)
{
    if (tracer->cpu.period)
        tracer->operations->sample(tracer->probes, NULL, 0, 0);
    if (tracer->is_attached)
        detach(tracer, now);
    else if (tracer->plan.plan.streams && now > tracer->last_change)
        tracer->trace->unwatched_ns += now - tracer->last_change;
    follower_finish(tracer);
    drop_probes(tracer);
}
