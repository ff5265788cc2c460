/// Tasks that are ready, first in and first out. The caller keeps threads apart.
#ifndef EXECUTOR_RUN_QUEUE_H
#define EXECUTOR_RUN_QUEUE_H

#include "job.h"

struct run_queue {
    struct ascope_job *first;
    struct ascope_job *last;
    int64_t next_order;
    int64_t order_at_last_look; ///< by a peer that wanted work
    struct ascope_queue_record *record;
    struct ascope_latch latch;
};

/// Needs no latch, as a hint.
static inline bool run_queue_is_empty(const struct run_queue *queue)
{
    return !PEEK(&queue->first);
}

static inline void run_queue_push(struct run_queue *queue, struct ascope_job *job)
{
    ascope_hook_enqueue(job->record, queue->record, queue->next_order++);
    job->next = NULL;
    if (queue->first)
        queue->last->next = job;
    else
        POKE(&queue->first, job);
    queue->last = job;
}

static inline struct ascope_job *run_queue_pop(struct run_queue *queue)
{
    struct ascope_job *job = queue->first;
    if (!job)
        return NULL;
    POKE(&queue->first, job->next);
    // Orders start again, so that they never outgrow the 47 bits that the hooks keep.
    if (!job->next && queue->next_order >> 40)
        queue->next_order = 0;
    return job;
}

#endif
