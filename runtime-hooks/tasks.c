/// A task's life. Each hook writes only what the present state ignores, or a single word, and then
/// publishes the status. So a record is whole at every instruction.
#include "labels.h"
#include "recorder.h"
#include "tables.h"

#include <time.h>

enum { IDS_A_BATCH = 16 };

static inline void enter(struct ascope_task_record *task, enum ascope_record_state state)
{
    publish(&task->status,
            (status_advance(task->status) & ~(uint64_t)ASCOPE_STATUS_STATE_MASK) | state);
}

/// Reading even the coarse clock costs more than a park and a wake together, so only a spawn and a
/// run do it.
static inline void enter_and_date(struct ascope_task_record *task, enum ascope_record_state state)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    uint64_t tick = (uint64_t)now.tv_sec << ASCOPE_TICK_SECONDS_SHIFT |
                    (uint64_t)now.tv_nsec >> ASCOPE_TICK_NANOSECONDS_SHIFT;
    const uint64_t kept = ((1 << ASCOPE_STATUS_TICK_SHIFT) - 1) & ~ASCOPE_STATUS_STATE_MASK;
    publish(&task->status,
            ((task->status + SEQUENCE_STEP) & kept) | state | tick << ASCOPE_STATUS_TICK_SHIFT);
}

static inline void end_run(const struct ascope_task_record *task)
{
    if (ascope_tables_thread.task == task)
        ascope_tables_thread.task =
            state_of(task) == ASCOPE_RECORD_RUNNING ? interrupted_by(task) : NULL;
}

struct ascope_task_record *ascope_hook_current_task(void)
{
    struct ascope_task_record *task = ascope_tables_thread.task;
    return runs_on(task, ascope_tables_thread.id) ? task : NULL;
}

__attribute__((always_inline)) static inline struct ascope_ring_event
probe_wake(const struct ascope_task_record *task)
{
    const struct ascope_task_record *waker = ascope_hook_current_task();
    return PROBE_EVENT(wake, ASCOPE_EVENT_WAKE, task, waker ? waker->id : 0);
}

static uint64_t next_id(void)
{
    static uint64_t ids_given;
    uint64_t *next = &ascope_tables_thread.next_task_id;
    if (*next % IDS_A_BATCH == 0)
        *next = __atomic_fetch_add(&ids_given, IDS_A_BATCH, __ATOMIC_RELAXED);
    return ++*next;
}

struct ascope_task_record *ascope_hook_spawn(const void *frame, const void *type,
                                             const struct ascope_place *site)
{
    struct ascope_task_record *task = ascope_tables_take(ASCOPE_TABLE_TASKS);
    if (!task)
        return NULL;
    const struct ascope_task_record *spawner = ascope_hook_current_task();
    task->id = next_id();
    task->is_woken = false;
    task->frames[0] = (struct ascope_frame_reference){(uintptr_t)frame, (uintptr_t)type};
    task->spawner = spawner ? spawner->id : 0;
    task->site = (uintptr_t)site;
    task->name = 0;
    task->context = spawner ? ascope_labels_share(spawner->context) : 0;
    task->spare_wait_list = 0;
    record_event(PROBE_EVENT(spawn, ASCOPE_EVENT_SPAWN, task, (uintptr_t)type));
    enter_and_date(task, ASCOPE_RECORD_NEW);
    return task;
}

static inline void enter_queue(struct ascope_task_record *task, uint64_t queued)
{
    task->queued = queued;
    enter(task, ASCOPE_RECORD_QUEUED);
}

/// With no wake before it, an enqueue is itself the event.
__attribute__((noinline)) static void enter_queue_unwoken(struct ascope_task_record *task,
                                                          uint64_t queued)
{
    struct ascope_ring_event event = state_of(task) == ASCOPE_RECORD_RUNNING
                                         ? PROBE_EVENT(yield, ASCOPE_EVENT_YIELD, task, queued)
                                         : probe_wake(task);
    end_run(task);
    enter_queue(task, queued);
    record_event(event);
}

void ascope_hook_enqueue(struct ascope_task_record *task, struct ascope_queue_record *queue,
                         int64_t order)
{
    if (!task)
        return;
    if (queue && order == ASCOPE_QUEUE_BACK)
        order = __atomic_fetch_add(&queue->back, 1, __ATOMIC_RELAXED);
    else if (queue && order == ASCOPE_QUEUE_FRONT)
        order = __atomic_sub_fetch(&queue->front, 1, __ATOMIC_RELAXED);
    uint64_t queued = (queue ? queue->number << ASCOPE_QUEUE_NUMBER_SHIFT : 0) |
                      (order & ((UINT64_C(1) << ASCOPE_QUEUE_NUMBER_SHIFT) - 1));
    if (state_of(task) == ASCOPE_RECORD_RUNNING ||
        (state_of(task) == ASCOPE_RECORD_PARKED &&
         !__atomic_load_n(&task->is_woken, __ATOMIC_RELAXED)))
        enter_queue_unwoken(task, queued);
    else
        enter_queue(task, queued);
}

void ascope_hook_run(struct ascope_task_record *task)
{
    if (!task)
        return;
    record_event(PROBE_EVENT(run, ASCOPE_EVENT_RUN, task,
                             task->frames[!!(task->status & ASCOPE_STATUS_SECOND_FRAME)].type));
    end_run(task);
    task->thread = thread_id();
    task->resumed = 0;
    enter_and_date(task, ASCOPE_RECORD_RUNNING);
    __atomic_store_n(&task->is_woken, false, __ATOMIC_RELAXED);
    task->queued = (uintptr_t)ascope_tables_thread.task;
    ascope_tables_thread.task = task;
}

void ascope_hook_resume(struct ascope_task_record *task, const void *frame)
{
    if (task)
        publish(&task->resumed, (uintptr_t)frame);
}

static inline void park(struct ascope_task_record *task, uint64_t wait)
{
    struct ascope_ring_event event = PROBE_EVENT(park, ASCOPE_EVENT_PARK, task, wait);
    end_run(task);
    publish(&task->wait, wait);
    enter(task, ASCOPE_RECORD_PARKED);
    record_event(event);
}

void ascope_hook_park(struct ascope_task_record *task, enum ascope_wait_kind kind, uint64_t value)
{
    if (task)
        park(task, wait_word(kind, value));
}

static void park_on_list(struct ascope_task_record *task, unsigned mode,
                         const struct ascope_wait_item *waits, size_t count)
{
    if (!task || count < 2) {
        ascope_hook_park(task, count ? waits->kind : ASCOPE_WAIT_UNKNOWN, count ? waits->value : 0);
        return;
    }
    uint64_t spare = task->spare_wait_list;
    struct ascope_wait_list *list = (struct ascope_wait_list *)(uintptr_t)spare;
    // While the task is parked, a reader may be looking at the list that it has.
    if (!list || list->capacity < count || state_of(task) == ASCOPE_RECORD_PARKED) {
        list = ascope_tables_allocate(sizeof *list + count * sizeof(uint64_t));
        if (!list) {
            park(task, wait_word(ASCOPE_WAIT_UNKNOWN, 0));
            return;
        }
        list->capacity = count;
        task->spare_wait_list = (uintptr_t)list;
    }
    list->count = count;
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)(list + 1))[i] = wait_word(waits[i].kind, waits[i].value);
    park(task, wait_word(mode, (uintptr_t)list));
    if (spare != (uintptr_t)list)
        ascope_tables_free(spare);
}

void ascope_hook_park_any(struct ascope_task_record *task, const struct ascope_wait_item *waits,
                          size_t count)
{
    park_on_list(task, ASCOPE_WAIT_ANY_OF, waits, count);
}

void ascope_hook_park_all(struct ascope_task_record *task, const struct ascope_wait_item *waits,
                          size_t count)
{
    park_on_list(task, ASCOPE_WAIT_ALL_OF, waits, count);
}

void ascope_hook_wake(struct ascope_task_record *task)
{
    if (!task)
        return;
    struct ascope_ring_event event = probe_wake(task);
    __atomic_store_n(&task->is_woken, true, __ATOMIC_RELAXED);
    record_event(event);
}

void ascope_hook_finish(struct ascope_task_record *task)
{
    if (!task)
        return;
    record_event(PROBE_EVENT(finish, ASCOPE_EVENT_FINISH, task, 0));
    end_run(task);
    enter(task, ASCOPE_RECORD_FINISHED);
}

void ascope_hook_release(struct ascope_task_record *task)
{
    if (!task)
        return;
    if (state_of(task) != ASCOPE_RECORD_FINISHED)
        record_event(PROBE_EVENT(finish, ASCOPE_EVENT_FINISH, task, 0));
    end_run(task);
    uint64_t name = task->name, context = task->context, wait_list = task->spare_wait_list;
    ascope_tables_give(ASCOPE_TABLE_TASKS, task);
    ascope_labels_release(name);
    ascope_labels_release(context);
    if (wait_list)
        ascope_tables_free(wait_list);
}

void ascope_hook_move(struct ascope_task_record *task, const void *frame, const void *type)
{
    if (!task)
        return;
    task->frames[!(task->status & ASCOPE_STATUS_SECOND_FRAME)] =
        (struct ascope_frame_reference){(uintptr_t)frame, (uintptr_t)type};
    publish(&task->resumed, 0);
    publish(&task->status, status_advance(task->status) ^ ASCOPE_STATUS_SECOND_FRAME);
}

static void replace_labels(struct ascope_task_record *task, uint64_t *member, uint64_t block)
{
    uint64_t old = *member;
    publish(member, block);
    // The next block may get the old one's address, and a reader must still see a change.
    publish(&task->status, status_advance(task->status));
    ascope_labels_release(old);
}

void ascope_hook_set_name(struct ascope_task_record *task, const char *name)
{
    if (task)
        replace_labels(task, &task->name, ascope_labels_name(name));
}

void ascope_hook_set_context(struct ascope_task_record *task, const char *key, const char *value)
{
    if (!task || !key)
        return;
    uint64_t context = task->context;
    // The old value would be a wrong one.
    replace_labels(task, &task->context, ascope_labels_change(&context, key, value) ? context : 0);
}

uint64_t ascope_hook_task_id(const struct ascope_task_record *task)
{
    return task ? task->id : 0;
}
