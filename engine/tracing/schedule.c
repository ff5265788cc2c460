/// The course of a trace: when events are collected and snapshots taken, so as to keep the budget.
#include "base/error.h"
#include "snapshot/recorded/recorded.h"
#include "tracing/tracer.h"

#define LONGEST_TICK (20 * MILLISECOND)
#define LONGEST_SLEEP (100 * MILLISECOND)
#define SHORTEST_INTERVAL MILLISECOND

/// Of the budget: what is planned for, since costs vary; and what may go to collecting events.
#define PLANNED_SHARE 0.85
#define TICK_SHARE 0.4
#define OVERRUN_TICK_SHARE 0.15 // once no share would do to keep up with the recorder

struct schedule {
    struct tracer *tracer;
    uint64_t deadline;
    uint64_t last_tick, next_tick, next_sample;
    uint64_t cpu_at_start;
    double tick_cost, sample_cost;        ///< moving averages
    uint64_t sampling_cpu;                ///< in all
    uint64_t others_since, others_before; ///< from when other costs count, and those until then
    uint64_t lost_before;
    unsigned short seed[3];
};

static uint64_t own_cpu(void)
{
    return clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

static double average_in(double average, uint64_t cost)
{
    return average ? average + ((double)cost - average) / 8 : (double)cost;
}

static uint64_t spent(const struct schedule *schedule)
{
    return own_cpu() - schedule->cpu_at_start + schedule->tracer->trace->cost_ns;
}

/// The rate of the threads that are at work now, from what their rings hold.
static double recent_event_rate(const event_list *events, uint64_t now)
{
    const uint64_t window = 200 * MILLISECOND;
    double rate = 0;
    for (size_t end = events->count, i = end; i--;) {
        const struct recorded_event *event = &events->items[i];
        if (i && event[-1].thread == event->thread && event[-1].time + window > now)
            continue;
        if (event->time + window > now)
            rate += (double)(end - i) * SECOND /
                    (double)(event->follows_gap && event->time < now ? now - event->time : window);
        end = i;
    }
    return rate;
}

static struct ascope_error *begin(struct schedule *schedule)
{
    struct tracer *tracer = schedule->tracer;
    struct ascope_trace *trace = tracer->trace;
    struct ascope_error *err = tracer_capture(tracer);
    if (err)
        return err;
    const struct ascope_snapshot *snapshot = tracer->recapture.snapshot;
    trace->wall.program = trace->cpu.program = stack_profile_text(&trace->wall, snapshot->program);
    trace->wall.pid = trace->cpu.pid = snapshot->pid;
    event_list *history = &tracer->follower.pending;
    if (!recorder_init(&tracer->recorder, &tracer->recapture.walker->recorded->tables) ||
        !recorder_drain(&tracer->recorder, history))
        return error_no_memory();
    if (tracer->recorder.rings.count)
        trace->event_source = "recorder";
    if ((err = tracer_start_probes(tracer, recent_event_rate(history, clock_now()))))
        return err;

    trace->start = tracer->probes ? tracer->last_change : clock_now();
    uint64_t cpu = own_cpu();
    if ((err = tracer_capture(tracer)))
        return err;
    schedule->sample_cost = (double)(own_cpu() - cpu);
    tracer->last_sample = trace->start;
    if (tracer->is_attached && tracer->plan.plan.aggregates) {
        tracer->baseline = tracer->recapture.snapshot;
        if (trace->has_addresses)
            accounts_begin(tracer);
    }
    if (tracer_needs_samples(tracer))
        tracer_add_sample(tracer, trace->start);
    if (tracer->baseline)
        tracer->recapture.snapshot = NULL;
    if (!recorder_drain(&tracer->recorder, history))
        return error_no_memory();
    follower_advance(tracer, trace->start);
    schedule->lost_before = tracer->recorder.lost;
    schedule->cpu_at_start = own_cpu();
    schedule->others_since = schedule->last_tick = schedule->next_tick = trace->start;
    schedule->deadline =
        tracer->options->duration_ns ? trace->start + tracer->options->duration_ns : UINT64_MAX;
    return NULL;
}

/// Snapshots get what the rest has left of the budget, at times that no rhythm can fall in with.
static void plan_sample(struct schedule *schedule, uint64_t now)
{
    const struct tracer *tracer = schedule->tracer;
    double budget = PLANNED_SHARE * tracer->options->budget;
    uint64_t so_far = spent(schedule) - schedule->sampling_cpu;
    // What the probes took before they came off is no guide to what is left now.
    if (tracer->last_change > schedule->others_since && !tracer->plan.plan.streams) {
        schedule->others_since = now;
        schedule->others_before = so_far;
    }
    double others = (double)(so_far - schedule->others_before) /
                    (double)(now - schedule->others_since + LONGEST_SLEEP);
    double least = tracer->baseline ? budget / 8 : budget / 3;
    double interval = schedule->sample_cost / MAX(budget - others, least);
    schedule->next_sample =
        now + (uint64_t)(MAX(interval, SHORTEST_INTERVAL) * (0.5 + erand48(schedule->seed)));
}

static struct ascope_error *sample(struct schedule *schedule, uint64_t cpu)
{
    uint64_t now = clock_now();
    struct ascope_error *err = tracer_capture(schedule->tracer);
    if (err)
        return err;
    tracer_check_probes(schedule->tracer);
    tracer_add_sample(schedule->tracer, now);
    uint64_t cost = own_cpu() - cpu;
    schedule->sampling_cpu += cost;
    schedule->sample_cost = average_in(schedule->sample_cost, cost);
    plan_sample(schedule, now);
    return NULL;
}

static struct ascope_error *tick(struct schedule *schedule, uint64_t cpu)
{
    struct tracer *tracer = schedule->tracer;
    const struct ascope_trace_options *options = tracer->options;
    uint64_t now = clock_now(), written = tracer->recorder.written;
    uint64_t elapsed = now - schedule->last_tick, lost = tracer->recorder.lost;
    bool was_exact = tracer->baseline;
    schedule->last_tick = now;
    tracer_check(tracer, recorder_drain(&tracer->recorder, &tracer->follower.pending));
    tracer_tend_probes(tracer, now);
    follower_advance(tracer, now);
    schedule->tick_cost = average_in(schedule->tick_cost, own_cpu() - cpu);

    // Soon enough to find the rings no more than half full, and a slow poll still under way.
    written = tracer->recorder.written - written;
    uint64_t wanted =
        MIN(tracer->is_attached || tracer->recorder.rings.count ? LONGEST_TICK : LONGEST_SLEEP,
            elapsed * (ASCOPE_RING_EVENTS / 2) / (written + 1));
    if (options->slow_poll_ns)
        wanted = MIN(wanted, options->slow_poll_ns / 3);
    // Probes that have just gone on may be hit at any rate.
    if (tracer->is_attached)
        wanted = MIN(wanted, MAX(SHORTEST_INTERVAL, now - tracer->last_change));
    bool is_overrun =
        tracer->recorder.lost != lost && !options->slow_poll_ns && !options->format->needs_timeline;
    uint64_t affordable =
        (uint64_t)(schedule->tick_cost /
                   ((is_overrun ? OVERRUN_TICK_SHARE : TICK_SHARE) * options->budget));
    schedule->next_tick =
        now + MAX(wanted, tracer->is_attached  ? MIN(affordable, LONGEST_TICK)
                          : tracer->cpu.period ? MIN(affordable, 2 * LONGEST_SLEEP)
                                               : affordable);

    if (was_exact && !tracer->baseline)
        schedule->next_sample = now;

    // Such a snapshot is no fair sample. It may borrow from the next seconds' budget.
    double allowance = options->budget * (double)(now - tracer->trace->start + 2 * SECOND);
    return follower_wants_stack(tracer, now) && (double)spent(schedule) < allowance
               ? tracer_capture(tracer)
               : NULL;
}

static bool has_ended(struct ascope_target *target)
{
    struct ascope_error *err = target->motion->check_alive(target);
    ascope_error_destroy(err);
    return err;
}

static struct ascope_error *follow(struct schedule *schedule)
{
    struct tracer *tracer = schedule->tracer;
    struct ascope_trace *trace = tracer->trace;
    plan_sample(schedule, trace->end = trace->start);
    while (!trace->wall.arena.failed) {
        uint64_t cpu = own_cpu(), now = clock_now();
        uint64_t next_tick =
            trace->event_source || tracer->probes ? schedule->next_tick : UINT64_MAX;
        uint64_t next_sample = tracer_needs_samples(tracer) ? schedule->next_sample : UINT64_MAX;
        uint64_t next = MIN(MIN(next_tick, next_sample), schedule->deadline);
        if (next > now)
            clock_sleep(MIN(next - now, LONGEST_SLEEP));
        now = clock_now();
        if ((trace->has_target_ended = has_ended(tracer->recapture.target))) {
            trace->end += (now - trace->end) / 2;
            break;
        }
        trace->end = now;
        bool is_over = now >= schedule->deadline || *tracer->options->is_stopped;
        struct ascope_error *err = NULL;
        if (is_over)
            tracer_check(tracer, recorder_drain(&tracer->recorder, &tracer->follower.pending));
        else if (now >= MIN(next_sample, next_tick))
            err = next_sample < next_tick ? sample(schedule, cpu) : tick(schedule, cpu);
        // A process that is on its way out fails to be read in many ways.
        if (err && err->code != ASCOPE_NOT_FOUND && !has_ended(tracer->recapture.target))
            return err;
        trace->has_target_ended = err;
        ascope_error_destroy(err);
        if (is_over || trace->has_target_ended)
            break;
    }
    return NULL;
}

static struct ascope_error *run(struct tracer *tracer)
{
    struct ascope_trace *trace = tracer->trace;
    uint64_t seed = clock_now();
    struct schedule schedule = {tracer, .seed = {seed, seed >> 16, seed >> 32}};
    struct ascope_error *err = begin(&schedule);
    if (err) {
        tracer->follower.pending.count = 0;
        tracer_stop_probes(tracer, trace->end = trace->start);
        return err;
    }
    tracer->options->started(tracer->options->context);
    err = follow(&schedule);
    trace->cost_ns = spent(&schedule);
    tracer_stop_probes(tracer, trace->end);
    tracer_end_samples(tracer, trace->end);
    trace->lost_events += tracer->recorder.lost - schedule.lost_before;
    trace->wall.duration_ns = trace->cpu.duration_ns = trace->end - trace->start;
    stack_profile_finish(&trace->wall);
    stack_profile_finish(&trace->cpu);
    return !err && (trace->wall.arena.failed || trace->cpu.arena.failed) ? error_no_memory() : err;
}

struct ascope_error *ascope_trace_run(struct ascope_target *target,
                                      const struct ascope_trace_options *options,
                                      struct ascope_trace **result)
{
    if (!target->motion)
        return error_format(ASCOPE_BAD_INPUT, "give the id of a running process",
                            "%s does not run, so there is nothing to trace", target->label);
    struct ascope_error *err = format_check(options->format, ASCOPE_CONTENT_TRACE);
    if (err)
        return err;
    struct ascope_trace *trace = calloc(1, sizeof *trace);
    if (!trace)
        return error_no_memory();
    trace->options = options;
    trace->wall.unit = PROFILE_WALL_TIME;
    trace->cpu.unit = PROFILE_CPU_TIME;
    trace->wall.keeps_libraries = trace->cpu.keeps_libraries = options->full;
    struct tracer tracer = {trace, options};
    recapture_init(&tracer.recapture, target,
                   (struct ascope_capture_options){options->profiles, .is_sample = true});
    err = run(&tracer);
    follower_deinit(&tracer.follower);
    accounts_deinit(&tracer.accounts);
    recorder_deinit(&tracer.recorder);
    recapture_deinit(&tracer.recapture);
    free(tracer.last_census.items);
    word_map_deinit(&tracer.warnings);
    word_map_deinit(&tracer.thread_cpu);
    if (err)
        ascope_trace_destroy(trace);
    *result = err ? NULL : trace;
    return err;
}
