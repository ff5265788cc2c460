/// Shares the tasks of an unmodified program between the kernel and the snapshots, so that each
/// moment of each is counted once. The kernel has a task while its account is open. One that has
/// not moved since the trace began is where the baseline has it. All others are sampled.
#include "tracing/tracer.h"

enum { CLOSED = 1, OPEN };

/// Of where a task stands, and the same in all snapshots.
static uint64_t signature_of(const struct ascope_snapshot *snapshot, const struct ascope_task *task)
{
    uint64_t signature = task->id;
    for (uint32_t i = task->frames.first; i < task->frames.first + task->frames.count; i++)
        signature = mix_hash(signature + snapshot->frames[i].address,
                             snapshot->sites[snapshot->frames[i].site].line);
    return signature;
}

static struct resting_task *find_resting(const struct accounts *accounts, uint64_t key)
{
    uint64_t known = word_map_get(&accounts->resting_index, key);
    return known ? &accounts->resting.items[known - 1] : NULL;
}

void accounts_begin(struct tracer *tracer)
{
    struct accounts *accounts = &tracer->accounts;
    const struct ascope_snapshot *snapshot = tracer->recapture.snapshot;
    for (const struct ascope_task *task = snapshot->tasks;
         task < snapshot->tasks + snapshot->task_count; task++)
        tracer_check(tracer, vector_push(&accounts->resting, {signature_of(snapshot, task)}) &&
                                 word_map_set(&accounts->resting_index, tracer_key_of(tracer, task),
                                              accounts->resting.count));
}

void accounts_note(struct tracer *tracer, const struct ascope_ring_event *event)
{
    struct resting_task *resting = find_resting(&tracer->accounts, event->task);
    if (resting && !resting->until)
        resting->until = event->ticks;
    tracer_check(tracer, word_map_set(&tracer->accounts.states, event->task,
                                      event->kind == ASCOPE_EVENT_ACCOUNT_OPENED ? OPEN : CLOSED));
}

void accounts_leave_sampled(struct tracer *tracer, task_list *tasks, uint64_t now)
{
    struct accounts *accounts = &tracer->accounts;
    size_t kept = 0;
    VECTOR_EACH (task, tasks) {
        uint64_t key = tracer_key_of(tracer, *task);
        struct resting_task *resting = find_resting(accounts, key);
        if (resting && !resting->until &&
            resting->signature == signature_of(tracer->recapture.snapshot, *task))
            resting->last_seen = now;
        else if (word_map_get(&accounts->states, key) != OPEN)
            tasks->items[kept++] = *task;
    }
    tasks->count = kept;
    // The optimizer may have inlined the call that resumed or destroyed it.
    VECTOR_EACH (resting, &accounts->resting)
        if (!resting->until && resting->last_seen != now)
            resting->until = now - (now - tracer->last_sample) / 2;
}

uint64_t accounts_rest_until(const struct tracer *tracer, const struct ascope_task *task)
{
    const struct resting_task *resting =
        find_resting(&tracer->accounts, tracer_key_of(tracer, task));
    return resting ? resting->until : tracer->trace->start;
}

void accounts_deinit(struct accounts *accounts)
{
    free(accounts->resting.items);
    word_map_deinit(&accounts->resting_index);
    word_map_deinit(&accounts->states);
    *accounts = (struct accounts){0};
}
