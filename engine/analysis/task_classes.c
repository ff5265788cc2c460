#include "analysis/task_classes.h"

#include "base/bytes.h"
#include "base/parallel.h"
#include "base/word_map.h"

struct PER_JOB classifier {
    const struct wait_labeller *labeller;
    task_list tasks;
    class_list classes;
    bool has_failed;
};

static uint64_t hash_waits(uint64_t hash, const struct wait_labeller *labeller,
                           struct ascope_span waits, uint32_t first_frame)
{
    hash = mix_hash(hash, waits.count);
    for (uint32_t i = waits.first; i < waits.first + waits.count; i++) {
        const struct ascope_wait *wait = &labeller->snapshot->waits[i];
        uint64_t frame = wait->frame == ASCOPE_NONE ? ASCOPE_NONE : wait->frame - first_frame;
        hash = mix_hash(mix_hash(hash, frame << 32 | wait->kind), general_detail(labeller, wait));
    }
    return hash;
}

static uint64_t hash_task(const struct wait_labeller *labeller, const struct ascope_task *task)
{
    uint32_t first = task->frames.first;
    const struct ascope_frame *frames = &labeller->snapshot->frames[first];
    uint64_t hash = mix_hash(0, (uint64_t)task->frames.count << 32 | task->state);
    for (uint32_t i = 0; i < task->frames.count; i++) {
        uint64_t parent = i ? frames[i].parent - first : 0;
        hash = mix_hash(mix_hash(hash, parent << 32 | frames[i].site), frames[i].marks);
    }
    const struct ascope_task_details *details = task->details;
    if (!details)
        return hash;
    hash = mix_hash(hash, (uint64_t)details->spawn_site << 32 | details->is_woken << 1 |
                              details->waits_for_all);
    return hash_waits(hash_waits(hash, labeller, details->waits, first), labeller,
                      details->unawaited_waits, first);
}

static void *classify_share(void *job)
{
    enum { AHEAD = 12 };
    struct classifier *classifier = job;
    class_list *classes = &classifier->classes;
    const task_list *tasks = &classifier->tasks;
    CLEANUP(word_map_deinit) struct word_map class_by_hash = {0};
    for (size_t i = 0; i < tasks->count && !classifier->has_failed; i++) {
        // Details lie in the order of the runtime's records, which need not be that of the tasks.
        if (i + AHEAD < tasks->count && tasks->items[i + AHEAD]->details)
            __builtin_prefetch(&tasks->items[i + AHEAD]->details->waits);
        struct task_class own = class_of_one(tasks->items[i]);
        uint64_t hash = hash_task(classifier->labeller, own.task);
        uint64_t known = word_map_get(&class_by_hash, hash);
        if (known) {
            struct task_class *class = &classes->items[known - 1];
            class->count++;
            class->longest_age_ms = MAX(class->longest_age_ms, own.longest_age_ms);
        } else {
            classifier->has_failed =
                !vector_push(classes, own) || !word_map_set(&class_by_hash, hash, classes->count);
        }
    }
    return NULL;
}

bool classify_tasks(const struct wait_labeller *labeller, const task_list *tasks,
                    class_list *classes)
{
    enum { TYPICAL_TASK = 128 };
    struct classifier jobs[MAX_JOBS];
    size_t job_count = tasks->count ? parallel_job_count(tasks->count * TYPICAL_TASK) : 0;
    for (size_t i = 0; i < job_count; i++) {
        size_t first = tasks->count * i / job_count, end = tasks->count * (i + 1) / job_count;
        jobs[i] = (struct classifier){labeller, {tasks->items + first, end - first}};
    }
    parallel_run(classify_share, jobs, sizeof *jobs, job_count);
    bool fits = true;
    for (struct classifier *job = jobs; job < jobs + job_count; job++) {
        fits &= !job->has_failed;
        VECTOR_EACH (class, &job->classes)
            fits = fits && vector_push(classes, *class);
        free(job->classes.items);
    }
    return fits;
}
