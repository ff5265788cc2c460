/// What each coroutine waits for. Every object that can be waited for lists its waiters, so they
/// are gone through, and a waiter counts if it is the innermost part of a task.
#include "jvm/reader.h"

enum { NANOSECONDS_IN_MS = 1000000 };

struct java_wait {
    uint64_t task; ///< an index
    enum ascope_wait_kind kind;
    bool is_one_of_all;
    int64_t value; ///< an object, a task's id or the time left
};

struct wait_finder {
    struct jvm_reader *reader;
    struct heap *heap;
    VECTOR(struct java_wait) found;
    int64_t now;              ///< the latest System.nanoTime() that the library has noted
    struct word_map timers;   ///< from a scope with a timeout to its timer
    struct word_map timeouts; ///< from a job to the scope that will cancel it first, or STALE
    size_t steps_left;        ///< in case a damaged dump has cycles, or one array many times
};

static bool take_step(struct wait_finder *finder)
{
    return finder->steps_left && finder->steps_left--;
}

/// The id of the task that a waiter stands for, or 0. Libraries wrap continuations in many ways.
static uint32_t task_of_waiter(const struct wait_finder *finder, uint32_t waiter)
{
    enum { DEEPEST_WRAPPING = 5 };
    static const enum member_name contents[] = {MEMBER_cont,   MEMBER_continuation, MEMBER_waiter,
                                                MEMBER_select, MEMBER_state,        MEMBER_value};
    struct heap *heap = finder->heap;
    for (int depth = 0; waiter && depth < DEEPEST_WRAPPING && !is_job(heap, waiter); depth++) {
        if (role_of(heap, waiter) == ROLE_CANCELLABLE)
            return owner_of(finder->reader, waiter);
        struct java_value content = {0};
        for (size_t i = 0; i < COUNT_OF(contents) && !content.bytes; i++)
            content = member_value(heap, waiter, contents[i]);
        waiter = value_object(heap, content);
    }
    return 0;
}

static void add_wait(struct wait_finder *finder, uint32_t task, struct java_wait wait)
{
    wait.task = task - 1;
    if (task && finder->reader->coroutines.items[wait.task].state == ASCOPE_TASK_WAITING)
        reader_check(finder->reader, vector_push(&finder->found, wait));
}

static void add_waiter(struct wait_finder *finder, uint32_t waiter, enum ascope_wait_kind kind,
                       int64_t value)
{
    add_wait(finder, task_of_waiter(finder, waiter), (struct java_wait){0, kind, .value = value});
}

static void add_waiters(struct wait_finder *finder, uint32_t array, enum ascope_wait_kind kind,
                        uint32_t object)
{
    struct java_array cells = object_elements(finder->heap, array);
    for (size_t i = 0; i < cells.count && take_step(finder); i++)
        add_waiter(finder, array_object(finder->heap, cells, i), kind, object);
}

/// Goes round a circular list. A `kind` of 0 stands for a channel's.
static void add_linked_waiters(struct wait_finder *finder, uint32_t head,
                               enum ascope_wait_kind kind, uint32_t object)
{
    struct heap *heap = finder->heap;
    for (uint32_t node = head;
         (node = MEMBER(heap, node, next)) && node != head && take_step(finder);)
        add_waiter(finder, node,
                   kind ? kind
                   : class_extends(class_of(heap, node), "kotlinx/coroutines/channels/Send")
                       ? ASCOPE_WAIT_SEND
                       : ASCOPE_WAIT_RECEIVE,
                   object);
}

static void find_channel_waits(struct wait_finder *finder)
{
    struct heap *heap = finder->heap;
    VECTOR_EACH (segment, &heap->listed[ROLE_CHANNEL_SEGMENT]) {
        uint32_t channel = MEMBER(heap, *segment, channel);
        // Each cell is an element and a state. Receivers have taken the cells below their count.
        struct java_array data = object_elements(heap, MEMBER(heap, *segment, data));
        uint64_t first = (uint64_t)NUMBER(heap, *segment, id) * (data.count / 2),
                 receivers = NUMBER(heap, channel, receivers);
        for (size_t i = 0; channel && i < data.count / 2 && take_step(finder); i++)
            add_waiter(finder, array_object(heap, data, 2 * i + 1),
                       first + i < receivers ? ASCOPE_WAIT_RECEIVE : ASCOPE_WAIT_SEND, channel);
    }
    VECTOR_EACH (channel, &heap->listed[ROLE_LINKED_CHANNEL])
        add_linked_waiters(finder, MEMBER(heap, *channel, queue), 0, *channel);
    VECTOR_EACH (flow, &heap->listed[ROLE_SHARED_FLOW])
        add_waiters(finder, MEMBER(heap, *flow, slots), ASCOPE_WAIT_EVENT, *flow);
    VECTOR_EACH (emitter, &heap->listed[ROLE_EMITTER])
        add_waiter(finder, *emitter, ASCOPE_WAIT_SEND, MEMBER(heap, *emitter, flow));
}

static void find_lock_waits(struct wait_finder *finder, enum role role, enum ascope_wait_kind kind)
{
    struct heap *heap = finder->heap;
    VECTOR_EACH (lock, &heap->listed[role]) {
        for (uint32_t segment = MEMBER(heap, *lock, head); segment && take_step(finder);
             segment = MEMBER(heap, segment, next))
            add_waiters(finder, MEMBER(heap, segment, acquirers), kind, *lock);
        add_linked_waiters(finder, MEMBER(heap, *lock, state), kind, *lock);
    }
}

static void add_join(struct wait_finder *finder, uint32_t task, uint32_t job, bool is_one_of_all)
{
    uint32_t joined = owner_of(finder->reader, job);
    if (task && state_is_incomplete(finder->heap, MEMBER(finder->heap, job, state)))
        add_wait(finder, task,
                 (struct java_wait){0, joined ? ASCOPE_WAIT_TASK : ASCOPE_WAIT_EVENT, is_one_of_all,
                                    joined ? joined : job});
}

static void find_joins(struct wait_finder *finder)
{
    struct heap *heap = finder->heap;
    VECTOR_EACH (node, &heap->listed[ROLE_JOB_NODE]) {
        uint32_t task = task_of_waiter(finder, *node);
        if (task)
            add_join(finder, task, MEMBER(heap, *node, job), !HAS_MEMBER(heap, *node, select));
    }
    bool has_parents = false;
    VECTOR_EACH (coroutine, &finder->reader->coroutines)
        has_parents |= is_job(heap, coroutine->leaf);
    for (enum role role = ROLE_COROUTINE; has_parents && role <= ROLE_JOB; role++) {
        VECTOR_EACH (child, &heap->listed[role]) {
            uint32_t parent = job_parent(heap, *child), task = owner_of(finder->reader, parent);
            if (task && finder->reader->coroutines.items[task - 1].leaf == parent)
                add_join(finder, task, *child, true);
        }
    }
}

static int64_t time_left(const struct wait_finder *finder, uint32_t timer)
{
    int64_t left;
    return finder->now == INT64_MIN || !HAS_MEMBER(finder->heap, timer, nanoTime) ||
                   __builtin_sub_overflow(NUMBER(finder->heap, timer, nanoTime), finder->now, &left)
               ? ASCOPE_NO_TIME
               : left / NANOSECONDS_IN_MS;
}

static void find_timers(struct wait_finder *finder)
{
    struct heap *heap = finder->heap;
    VECTOR_EACH (queue, &heap->listed[ROLE_TIMER_QUEUE])
        finder->now = MAX(finder->now, NUMBER(heap, *queue, timeNow));
    VECTOR_EACH (timer, &heap->listed[ROLE_TIMER]) {
        uint32_t block = MEMBER(heap, *timer, block);
        if (role_of(heap, block) == ROLE_TIMEOUT)
            reader_check(finder->reader, word_map_set(&finder->timers, block, *timer));
        else
            add_waiter(finder, *timer, ASCOPE_WAIT_TIMER, time_left(finder, *timer));
    }
    VECTOR_EACH (select, &heap->listed[ROLE_SELECT]) {
        struct java_array clauses = object_elements(heap, MEMBER(heap, *select, clauses));
        for (size_t i = 0; i < clauses.count && take_step(finder); i++) {
            uint32_t clause = array_object(heap, clauses, i);
            if (class_name_is(class_of(heap, MEMBER(heap, clause, clauseObject))->name,
                              "kotlinx/coroutines/selects/OnTimeout"))
                add_waiter(finder, *select, ASCOPE_WAIT_TIMER,
                           time_left(finder, MEMBER(heap, clause, disposableHandleOrSegment)));
        }
    }
    VECTOR_EACH (handler, &heap->listed[ROLE_FUTURE_HANDLER])
        add_waiter(finder, *handler, ASCOPE_WAIT_REASON, (intptr_t) "future");
}

static int64_t scope_time_left(const struct wait_finder *finder, uint32_t scope)
{
    return time_left(finder, word_map_get(&finder->timers, scope));
}

/// The scope whose timeout will cancel a job first, or 0. `path` is only there to be reused.
static uint32_t find_timeout(struct wait_finder *finder, uint32_t job, object_list *path)
{
    uint32_t first = 0;
    for (path->count = 0; job && !(first = word_map_get(&finder->timeouts, job));
         job = job_parent(finder->heap, job))
        if (!reader_check(finder->reader,
                          vector_push(path, job) && word_map_set(&finder->timeouts, job, STALE)))
            return 0;
    first = first == STALE ? 0 : first;
    while (path->count) {
        job = path->items[--path->count];
        if (role_of(finder->heap, job) == ROLE_TIMEOUT &&
            (!first || scope_time_left(finder, job) < scope_time_left(finder, first)))
            first = job;
        if (first)
            reader_check(finder->reader, word_map_set(&finder->timeouts, job, first));
    }
    return first;
}

static void emit(struct wait_finder *finder, enum ascope_wait_kind kind, int64_t value)
{
    builder_add_wait(&finder->reader->builder,
                     (struct ascope_wait){kind, .frame = ASCOPE_NONE, .time_left_ms = value},
                     kind >= ASCOPE_WAIT_MUTEX ? object_address(finder->heap, value) : 0);
}

static void emit_waits(struct wait_finder *finder, uint32_t index, const struct java_wait *waits,
                       size_t count, object_list *path)
{
    struct heap *heap = finder->heap;
    const struct coroutine *coroutine = &finder->reader->coroutines.items[index];
    struct ascope_task_details *details = &finder->reader->details[index];
    bool is_cancellable = role_of(heap, coroutine->leaf) == ROLE_CANCELLABLE;
    uint32_t timeout = is_cancellable && heap->listed[ROLE_TIMEOUT].count
                           ? find_timeout(finder, coroutine->inner_job, path)
                           : 0;
    // "All of these, or the timer" cannot be said. "This one, or the timer" is true as well.
    count = timeout && count && waits->is_one_of_all ? 1 : count;
    details->waits_for_all = count > 1 && waits->is_one_of_all;
    details->waits.first = finder->reader->builder.waits.count;
    for (size_t i = 0; i < count; i++)
        emit(finder, waits[i].kind, waits[i].value);
    uint32_t handler = is_cancellable && heap->listed[ROLE_SELECT].count
                           ? MEMBER(heap, coroutine->leaf, state)
                           : 0;
    if (!count || (role_of(heap, handler) == ROLE_SELECT &&
                   object_elements(heap, MEMBER(heap, handler, clauses)).count > count))
        emit(finder, ASCOPE_WAIT_REASON,
             (intptr_t)(is_job(heap, coroutine->leaf) ? "children" : "callback"));
    if (timeout)
        emit(finder, ASCOPE_WAIT_TIMER, scope_time_left(finder, timeout));
    details->waits.count = finder->reader->builder.waits.count - details->waits.first;
}

/// A job that is active, is on no thread's stack, and to which no frame would return.
static void find_lost_continuations(struct jvm_reader *reader)
{
    struct heap *heap = reader->heap;
    CLEANUP(word_map_deinit) struct word_map in_use = {0};
    VECTOR_EACH (root, &heap->stack_roots)
        reader_check(reader, word_map_set(&in_use, root->id, true));
    VECTOR_EACH (coroutine, &reader->coroutines) {
        if (coroutine->state != ASCOPE_TASK_SUSPENDED || !is_job(heap, coroutine->leaf))
            continue;
        uint32_t index = coroutine - reader->coroutines.items;
        struct ascope_frame_tree frames = reader->builder.tasks.items[index].frames;
        reader->builder.frames.items[frames.first].marks |= ASCOPE_MARK_INCOMPLETE;
        bool is_starting = word_map_get(&in_use, object_address(heap, coroutine->leaf)) &&
                           !reader->details[index].blocked_thread;
        // A lazy one keeps what it is to run, and the program's own kinds may have no code.
        const struct heap_class *class = class_of(heap, coroutine->leaf);
        if (is_starting || !class->is_library || strstr(class->name, "/Lazy"))
            continue;
        reader_check(
            reader, vector_push(&reader->builder.symptoms,
                                {ASCOPE_FINDING_LOST_WAKEUP, true, frames.first + frames.count - 1,
                                 ASCOPE_NONE, "a coroutine's continuation was dropped unresumed",
                                 "its job is active, but nothing refers to its innermost frames"}));
    }
}

void reader_add_waits(struct jvm_reader *reader)
{
    struct wait_finder finder = {reader, reader->heap, .now = INT64_MIN,
                                 .steps_left = reader->heap->size};
    reader_check(reader, vector_reserve(&finder.found, reader->coroutines.count + 1));
    find_channel_waits(&finder);
    find_lock_waits(&finder, ROLE_MUTEX, ASCOPE_WAIT_MUTEX);
    find_lock_waits(&finder, ROLE_SEMAPHORE, ASCOPE_WAIT_SEMAPHORE);
    find_joins(&finder);
    find_timers(&finder);
    reader->builder.is_time_estimated = finder.now != INT64_MIN;

    AUTO_VECTOR object_list path = {0};
    // The last item is of no task, and ends the search below.
    if (reader_check(reader, vector_push(&finder.found, {reader->coroutines.count}) &&
                                 vector_sort_by_key(&finder.found) &&
                                 vector_reserve(&reader->builder.waits, finder.found.count))) {
        const struct java_wait *next = finder.found.items;
        for (uint32_t i = 0; i < reader->coroutines.count; i++) {
            const struct java_wait *first = next;
            while (next->task == i)
                next++;
            if (reader->coroutines.items[i].state == ASCOPE_TASK_WAITING)
                emit_waits(&finder, i, first, next - first, &path);
        }
    }
    find_lost_continuations(reader);
    free(finder.found.items);
    word_map_deinit(&finder.timers);
    word_map_deinit(&finder.timeouts);
}
