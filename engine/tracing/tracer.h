/// The work of one trace, which the files of this folder share.
#ifndef ENGINE_TRACING_TRACER_H
#define ENGINE_TRACING_TRACER_H

#include "base/clock.h"
#include "export/trace.h"
#include "runtimes/recorder.h"
#include "snapshot/recapture.h"
#include "tracing/cpu_samples.h"
#include "tracing/probe_plan.h"

/// How many branches of a snapshot were at one entry of the wall profile.
struct census_row {
    uint32_t entry;
    uint32_t count;
};

typedef VECTOR(struct census_row) census;

/// What the events have shown of a task. Times that are not known are 0.
struct followed_task {
    uint64_t key;    ///< what events call it
    uint64_t id;     ///< what a snapshot does
    bool has_number; ///< else that is an address
    const char *function;
    uint64_t type;
    uint64_t suspended, ready, running; ///< since when
    uint64_t waker;
    bool is_woken; ///< during its present run
    uint8_t wait;
    int thread;
    uint32_t stack;      ///< seen in its present run, or ASCOPE_NONE
    uint32_t sighting;   ///< a later one, which is of that run only if the run outlasts it
    uint64_t stack_time; ///< by when that had been read; 0 if nobody has looked
};

struct followed_thread {
    struct followed_task *task; ///< the one that it last ran
    uint64_t whole_since;       ///< none of its later events is lost
};

struct follower {
    /// By key. A task that takes another's place only costs that one a measurement.
    struct followed_task *tasks;
    VECTOR(struct followed_thread) threads;
    struct word_map thread_index, latency_index, wake_index, slow_index; ///< each plus one
    struct word_map functions;                                           ///< by a task's type
    uint64_t whole_since; ///< no later event of any thread is lost
    uint64_t advanced_to;
    event_list pending;
    size_t held; ///< of those, from the last round
};

/// A task of the baseline.
struct resting_task {
    uint64_t signature;
    uint64_t until; ///< 0 while it has not moved
    uint64_t last_seen;
};

struct accounts {
    VECTOR(struct resting_task) resting;
    struct word_map resting_index; ///< by key, plus one
    struct word_map states;        ///< by key
};

struct tracer {
    struct ascope_trace *trace;
    const struct ascope_trace_options *options;
    struct recapture recapture;

    // samples.c
    census last_census;
    uint64_t last_sample;       ///< when that was taken
    bool has_census;            ///< else the next one also stands for all time since `last_sample`
    uint64_t last_capture;      ///< when the snapshot was begun
    struct word_map thread_cpu; ///< by id, how much of its CPU time has been counted, plus one
    struct word_map warnings;

    struct recorder recorder;
    struct follower follower;
    struct accounts accounts;
    struct cpu_samples cpu;

    // probing.c
    const struct ascope_probe_operations *operations;
    struct ascope_probes *probes;
    struct probe_plan plan;
    bool is_attached;
    bool has_seen_strange_links; ///< in the last snapshot
    uint64_t last_change;        ///< of that
    struct ascope_probe_counts counted;
    uint64_t last_tended;
    int64_t probe_debt;               ///< what the probes have cost beyond the budget
    struct ascope_snapshot *baseline; ///< the tasks as the kernel began to add up their times
};

static inline bool tracer_check(struct tracer *tracer, bool allocated)
{
    return arena_check(&tracer->trace->wall.arena, allocated);
}

/// What events call a task.
static inline uint64_t tracer_key_of(const struct tracer *tracer, const struct ascope_task *task)
{
    return tracer->trace->has_addresses && task->details ? task->details->record : task->id;
}

/// Whether all that will be written is the CPU profile.
static inline bool tracer_needs_only_cpu(const struct tracer *tracer)
{
    return tracer->options->cpu && trace_is_one_profile(tracer->options);
}

/// Whether snapshots have a part in the profiles for now.
static inline bool tracer_needs_samples(const struct tracer *tracer)
{
    if (tracer->trace->is_cpu_from_snapshots)
        return true;
    return !tracer_needs_only_cpu(tracer) && (!tracer->baseline || tracer->trace->has_addresses);
}

// All record a failed allocation in the wall profile's arena.

/// In samples.c: tells the user, once for each cause.
void tracer_warn(struct tracer *tracer, const struct ascope_error *warning);
/// Takes a snapshot, and learns the names of its tasks and the stacks of slow polls from it.
ASCOPE_MUST_CHECK struct ascope_error *tracer_capture(struct tracer *tracer);
/// Lets the snapshot stand for the time around `now`, in both profiles.
void tracer_add_sample(struct tracer *tracer, uint64_t now);
/// Lets the last sample stand for the time up to `end`, and for none after.
void tracer_end_samples(struct tracer *tracer, uint64_t end);
/// Adds a weight to the wall profile for each branch of one task, or of many.
void tracer_weigh_task(struct tracer *tracer, const struct ascope_snapshot *snapshot,
                       const struct ascope_task *task, uint64_t weight);
void tracer_weigh_tasks(struct tracer *tracer, const struct ascope_snapshot *snapshot,
                        const task_list *tasks, uint64_t weight, census *rows);
/// Makes labels go by a resource's name or else by its kind, and never by its address.
void snapshot_pool_unnamed_resources(const struct ascope_snapshot *snapshot);

/// In follower.c: takes in the pending events up to a time, and holds the rest back for a round.
void follower_advance(struct tracer *tracer, uint64_t until);
/// The outermost function of the tasks that have a type, or NULL.
const char *follower_name_type(struct tracer *tracer, uint64_t key);
void follower_learn_from_snapshot(struct tracer *tracer);
/// Whether a poll has gone on for long enough that its stack will probably be wanted.
bool follower_wants_stack(const struct tracer *tracer, uint64_t now);
/// Says that events up to a time are missing on every thread.
void follower_note_gap(struct follower *follower, uint64_t until);
void follower_finish(struct tracer *tracer);
void follower_deinit(struct follower *follower);

/// In probing.c. The first attaches probes where they are of use and can be had, and fails only if
/// the trace cannot do without them. `event_rate` is the recorder's, in events a second.
ASCOPE_MUST_CHECK struct ascope_error *tracer_start_probes(struct tracer *tracer,
                                                           double event_rate);
/// Collects their events, and takes them off or puts them back as the budget allows.
void tracer_tend_probes(struct tracer *tracer, uint64_t now);
/// Keeps them to the budget during work that may be long, and that does not use them.
ASCOPE_MUST_CHECK struct ascope_error *
tracer_guard_probes(struct tracer *tracer, struct ascope_error *(*work)(struct tracer *));
/// Brings the accounts up to date with the snapshot, and ends them if it shows links that the
/// kernel cannot follow.
void tracer_check_probes(struct tracer *tracer);
void tracer_stop_probes(struct tracer *tracer, uint64_t now);

/// In accounts.c. The first takes the snapshot for the baseline.
void accounts_begin(struct tracer *tracer);
void accounts_note(struct tracer *tracer, const struct ascope_ring_event *event);
/// Leaves those of the snapshot's tasks that it must stand for.
void accounts_leave_sampled(struct tracer *tracer, task_list *tasks, uint64_t now);
/// Up to when a task was where the baseline has it; 0 if it still is.
uint64_t accounts_rest_until(const struct tracer *tracer, const struct ascope_task *task);
void accounts_deinit(struct accounts *accounts);

/// In probe_readings.c: a task for each reading, with its hash for an id; or NULL if out of memory.
/// The walker loses the last capture's frames.
struct ascope_snapshot *tracer_replay_readings(struct tracer *tracer);

/// In probe_totals.c: adds what the kernel has counted up to `end` to the wall profile.
void tracer_add_probe_totals(struct tracer *tracer, uint64_t end);

#endif
