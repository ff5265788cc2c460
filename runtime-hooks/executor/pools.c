#include "pools.h"

#include "failure.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    JOBS_A_BATCH = 64,
    JOBS_A_SLAB = 16 * JOBS_A_BATCH,
    FRAME_CACHE_ROOM = (256 << 10) / 16,
};

struct slab {
    _Alignas(64) struct ascope_job jobs[JOBS_A_SLAB];
    struct slab *older;
};

/// Threads trade free tasks in batches. The first of each has their count in `state`, and the next
/// batch in `frame`.
static struct {
    struct ascope_latch latch;
    struct ascope_job *batches;
    struct slab *newest;
} pool;

static __thread struct {
    struct ascope_job *first;
    uint32_t count;
    struct ascope_job *full_batch;
    bool is_enrolled;
} spare_jobs;

__thread struct ascope_frame_cache ascope_frame_cache;

static pthread_key_t thread_exit_key;
static bool has_thread_exit_key;

static void shelve_batch(struct ascope_job *first, uint32_t count)
{
    if (!first)
        return;
    HOLD(&pool.latch);
    first->state = count;
    first->frame = pool.batches;
    pool.batches = first;
}

static void empty_thread_caches(void *unused)
{
    (void)unused;
    shelve_batch(spare_jobs.first, spare_jobs.count);
    shelve_batch(spare_jobs.full_batch, JOBS_A_BATCH);
    memset(&spare_jobs, 0, sizeof spare_jobs);
    for (size_t i = 0; i < ASCOPE_FRAME_CLASSES; i++) {
        for (void *block = ascope_frame_cache.blocks[i], *next; block; block = next) {
            memcpy(&next, block, sizeof next);
            free(block);
        }
    }
    memset(&ascope_frame_cache, 0, sizeof ascope_frame_cache);
}

static void take_pool_latch(void)
{
    latch_take(&pool.latch);
}

static void drop_pool_latch(void)
{
    latch_drop(&pool.latch);
}

static void set_up_pools(void)
{
    int error = pthread_key_create(&thread_exit_key, empty_thread_caches);
    if (!error)
        error = pthread_atfork(take_pool_latch, drop_pool_latch, drop_pool_latch);
    if (error)
        ascope_executor_fail("cannot set up its memory pools: %s", strerror(error));
    POKE(&has_thread_exit_key, true);
}

/// A thread that ends after a dlclose() must not call into the code that has gone.
static __attribute__((destructor)) void delete_thread_exit_key(void)
{
    if (PEEK(&has_thread_exit_key))
        pthread_key_delete(thread_exit_key);
}

static __attribute__((noinline)) void enrol_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_pools);
    if (pthread_setspecific(thread_exit_key, &pool) == ENOMEM)
        ascope_executor_fail("out of memory for a thread's caches");
    spare_jobs.is_enrolled = true;
    ascope_frame_cache.room = FRAME_CACHE_ROOM;
}

static void add_slab(void)
{
    struct slab *slab = aligned_alloc(_Alignof(struct slab), sizeof *slab);
    if (!slab)
        ascope_executor_fail("out of memory for a task");
    for (size_t i = JOBS_A_SLAB; i-- > 0;) {
        struct ascope_job *job = &slab->jobs[i];
        *job = (struct ascope_job){.next = (i + 1) % JOBS_A_BATCH ? job + 1 : NULL};
        if (i % JOBS_A_BATCH == 0) {
            job->state = JOBS_A_BATCH;
            job->frame = pool.batches;
            pool.batches = job;
        }
    }
    slab->older = pool.newest;
    __atomic_store_n(&pool.newest, slab, __ATOMIC_RELEASE);
}

static __attribute__((noinline)) void refill_spare_jobs(void)
{
    if (spare_jobs.full_batch) {
        spare_jobs.first = spare_jobs.full_batch;
        spare_jobs.count = JOBS_A_BATCH;
        spare_jobs.full_batch = NULL;
        return;
    }
    if (!spare_jobs.is_enrolled)
        enrol_thread();
    HOLD(&pool.latch);
    if (!pool.batches)
        add_slab();
    spare_jobs.first = pool.batches;
    spare_jobs.count = pool.batches->state;
    pool.batches = pool.batches->frame;
}

struct ascope_job *ascope_pool_take(void)
{
    if (!spare_jobs.first)
        refill_spare_jobs();
    struct ascope_job *job = spare_jobs.first;
    spare_jobs.first = job->next;
    spare_jobs.count--;
    return job;
}

void ascope_pool_give(struct ascope_job *job)
{
    if (!spare_jobs.is_enrolled)
        enrol_thread();
    if (spare_jobs.count == JOBS_A_BATCH) {
        shelve_batch(spare_jobs.full_batch, JOBS_A_BATCH);
        spare_jobs.full_batch = spare_jobs.first;
        spare_jobs.first = NULL;
        spare_jobs.count = 0;
    }
    job->next = spare_jobs.first;
    spare_jobs.first = job;
    spare_jobs.count++;
}

size_t ascope_pool_cancel_tasks_of(const struct ascope_executor *executor)
{
    size_t count = 0;
    for (struct slab *slab = __atomic_load_n(&pool.newest, __ATOMIC_ACQUIRE); slab;
         slab = slab->older) {
        for (struct ascope_job *job = slab->jobs; job < slab->jobs + JOBS_A_SLAB; job++) {
            if (PEEK(&job->executor) == executor) {
                ascope_cancel(job);
                count++;
            }
        }
    }
    return count;
}

void *ascope_frame_allocate_uncached(const struct ascope_coroutine *type)
{
    // Every frame of a class must fit, and glibc's blocks have these sizes anyway.
    size_t size = ascope_frame_class(type) * 16 + 8;
    void *frame = NULL;
    if (type->alignment <= 16)
        frame = malloc(size < 16 ? 16 : size);
    else if (posix_memalign(&frame, type->alignment, size) != 0)
        frame = NULL;
    if (!frame)
        ascope_executor_fail("out of memory for a frame of %zu bytes", type->size);
    return frame;
}

void ascope_frame_free_uncached(void *frame, bool wants_cache)
{
    free(frame);
    if (wants_cache && !spare_jobs.is_enrolled)
        enrol_thread();
}
