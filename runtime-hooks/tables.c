#include "tables.h"

#include "recorder.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = (1 << 20) - 64, // with the allocator's header, a whole number of pages
    BATCH = 32,                   // records that pass between a thread and the table at a time
};

struct free_record {
    uint64_t status;
    struct free_record *next;
};

__attribute__((used, visibility("hidden"))) struct ascope_registry ascope_tables_registry = {
    .magic = ASCOPE_REGISTRY_MAGIC,
    .version = ASCOPE_ABI_VERSION,
    .table_count = ASCOPE_TABLE_COUNT,
    .tables = {[ASCOPE_TABLE_TASKS].record_size = sizeof(struct ascope_task_record),
               [ASCOPE_TABLE_QUEUES].record_size = sizeof(struct ascope_queue_record),
               [ASCOPE_TABLE_RESOURCES].record_size = sizeof(struct ascope_resource_record),
               [ASCOPE_TABLE_HOLDS].record_size = sizeof(struct ascope_hold_record)},
};

DEFINE_NOTE(ASCOPE_NOTE_REGISTRY, ascope_tables_registry);

_Thread_local struct hooks_thread ascope_tables_thread;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct record_cache spares[ASCOPE_TABLE_COUNT];
static pthread_key_t exit_key;
static bool has_exit_key;

void ascope_tables_count_drop(void)
{
    __atomic_fetch_add(&ascope_tables_registry.dropped, 1, __ATOMIC_RELAXED);
}

uint64_t ascope_hook_dropped(void)
{
    return __atomic_load_n(&ascope_tables_registry.dropped, __ATOMIC_RELAXED);
}

void *ascope_tables_allocate(size_t size)
{
    int saved = errno;
    void *block = calloc(1, size);
    errno = saved;
    if (!block)
        ascope_tables_count_drop();
    return block;
}

void ascope_tables_free(uint64_t address)
{
    int saved = errno;
    free((void *)(uintptr_t)address);
    errno = saved;
}

static void push(struct record_cache *cache, struct free_record *record)
{
    record->next = cache->first;
    cache->first = record;
    cache->count++;
}

static struct free_record *pop(struct record_cache *cache)
{
    struct free_record *record = cache->first;
    cache->first = record->next;
    cache->count--;
    return record;
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void transfer(struct record_cache *from, struct record_cache *to, uint32_t most)
{
    take_lock();
    while (most-- && from->count)
        push(to, pop(from));
    release_lock();
}

static void leave(void *thread)
{
    struct hooks_thread *self = thread;
    for (size_t kind = 0; kind < ASCOPE_TABLE_COUNT; kind++)
        transfer(&self->caches[kind], &spares[kind], UINT32_MAX);
    ascope_recorder_leave();
    // A later destructor of this thread may still call a hook.
    self->id = 0;
}

static void continue_in_child(void)
{
    release_lock();
    struct hooks_thread *self = &ascope_tables_thread;
    if (!self->id)
        return;
    uint32_t old_id = self->id;
    self->id = syscall(SYS_gettid);
    // The first process of a new pid namespace may have the id that its parent has in the old one.
    for (struct ascope_task_record *task = self->task; self->id != old_id && runs_on(task, old_id);
         task = interrupted_by(task))
        task->thread = self->id;
}

static void start_up(void)
{
    has_exit_key = !pthread_key_create(&exit_key, leave);
    pthread_atfork(take_lock, release_lock, continue_in_child);
}

/// Threads that outlive a dlclose() must not call into the code that it removed.
__attribute__((destructor)) static void shut_down(void)
{
    if (__atomic_exchange_n(&has_exit_key, false, __ATOMIC_RELAXED))
        pthread_key_delete(exit_key);
}

void ascope_tables_enrol(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved = errno;
    pthread_once(&once, start_up);
    ascope_tables_thread.id = syscall(SYS_gettid);
    if (__atomic_load_n(&has_exit_key, __ATOMIC_RELAXED))
        pthread_setspecific(exit_key, &ascope_tables_thread);
    errno = saved;
}

/// Takes records that have never been used. `fresh`, unless NULL, becomes the newest chunk if the
/// present one is full. Returns whether it did.
static bool carve(struct ascope_table *table, struct ascope_chunk *fresh,
                  struct record_cache *cache)
{
    take_lock();
    struct ascope_chunk *chunk = (struct ascope_chunk *)(uintptr_t)table->newest;
    bool is_added = fresh && (!chunk || chunk->used == chunk->capacity);
    if (is_added) {
        chunk = fresh;
        chunk->older = table->newest;
        chunk->capacity = (CHUNK_BYTES - sizeof *chunk) / table->record_size;
        publish(&table->newest, (uintptr_t)chunk);
    }
    if (chunk) {
        uint32_t first = chunk->used;
        chunk->used = chunk->capacity - first < BATCH ? chunk->capacity : first + BATCH;
        for (uint32_t i = chunk->used; i-- > first;)
            push(cache, (struct free_record *)((char *)(chunk + 1) + i * table->record_size));
    }
    release_lock();
    return is_added;
}

__attribute__((noinline)) static void refill(enum ascope_table_kind kind,
                                             struct record_cache *cache)
{
    struct ascope_table *table = &ascope_tables_registry.tables[kind];
    thread_id();
    transfer(&spares[kind], cache, BATCH);
    if (!cache->count)
        carve(table, NULL, cache);
    // An allocator may lock itself for a fork() before we do, so it is not called under our lock.
    struct ascope_chunk *fresh = cache->count ? NULL : ascope_tables_allocate(CHUNK_BYTES);
    if (fresh && !carve(table, fresh, cache))
        ascope_tables_free((uintptr_t)fresh);
}

void *ascope_tables_take(enum ascope_table_kind kind)
{
    struct record_cache *cache = &ascope_tables_thread.caches[kind];
    if (!cache->count)
        refill(kind, cache);
    return cache->count ? pop(cache) : NULL;
}

void ascope_tables_give(enum ascope_table_kind kind, void *record)
{
    struct free_record *freed = record;
    publish(&freed->status, status_advance(freed->status) & ~(uint64_t)(SEQUENCE_STEP - 1));
    thread_id();
    struct record_cache *cache = &ascope_tables_thread.caches[kind];
    push(cache, freed);
    if (cache->count > 2 * BATCH)
        transfer(cache, &spares[kind], BATCH);
}
