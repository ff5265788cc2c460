#include "nova.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NONE INT64_C(-1)
#define SECOND INT64_C(1000000000)

struct task {
    struct nova_future *future; ///< NULL once it is done
    int64_t output;
};

/// Either of the last two may be NONE.
struct park {
    int64_t task, deadline, joined;
};

struct vector {
    void *items;
    size_t capacity, length;
    size_t head; ///< of a queue
};

_Thread_local struct vector NOVA_TASKS, NOVA_QUEUE, NOVA_PARKED;
_Thread_local int64_t NOVA_CURRENT = NONE;
static _Thread_local struct park staged;

static void *allocate(size_t size)
{
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

static void push(struct vector *vector, const void *item, size_t size)
{
    if (vector->length == vector->capacity) {
        size_t capacity = vector->capacity ? 2 * vector->capacity : 4;
        char *old = vector->items, *items = allocate(capacity * size);
        for (size_t i = 0; i < vector->length; i++)
            memcpy(items + i * size, old + (vector->head + i) % vector->capacity * size, size);
        *vector = (struct vector){items, capacity, vector->length};
        free(old);
    }
    memcpy((char *)vector->items + (vector->head + vector->length) % vector->capacity * size, item,
           size);
    vector->length++;
}

static struct task *task_of(int64_t id)
{
    return (struct task *)NOVA_TASKS.items + id;
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t nova_future(nova_poll *poll, size_t temps, int64_t first, int64_t second)
{
    struct nova_future *future = allocate(sizeof *future);
    int64_t *state = allocate((STATE_SLOT_TEMPS + (temps < 2 ? 2 : temps)) * sizeof *state);
    TEMP(0) = first;
    TEMP(1) = second;
    *future = (struct nova_future){poll, state};
    return (intptr_t)future;
}

enum nova_status nova_await(int64_t *slot)
{
    struct nova_future *future = (struct nova_future *)*slot;
    if (future->poll_code(future->state) == POLL_PENDING)
        return POLL_PENDING;
    *slot = future->state[STATE_SLOT_OUTPUT];
    free(future->state);
    free(future);
    return POLL_READY;
}

/// The first temporary is a duration, and from the first poll on a deadline.
static bool is_due(int64_t *state)
{
    if (!state[STATE_SLOT_TAG])
        TEMP(0) += now();
    state[STATE_SLOT_TAG] = 1;
    if (now() >= TEMP(0))
        return true;
    if (staged.deadline == NONE || TEMP(0) < staged.deadline)
        staged.deadline = TEMP(0);
    return false;
}

nova_poll nova_poll_sleep, nova_poll_join, nova_poll_timeout, nova_poll_yield;

enum nova_status nova_poll_sleep(int64_t *state)
{
    return is_due(state) ? POLL_READY : POLL_PENDING;
}

enum nova_status nova_poll_join(int64_t *state)
{
    state[STATE_SLOT_TAG] = 1;
    state[STATE_SLOT_OUTPUT] = task_of(TEMP(0))->output;
    if (!task_of(TEMP(0))->future)
        return POLL_READY;
    staged.joined = TEMP(0);
    return POLL_PENDING;
}

/// Nova leaves a future that has timed out to its collector, which this model does without.
enum nova_status nova_poll_timeout(int64_t *state)
{
    bool is_done = nova_await(&TEMP(1)) == POLL_READY;
    state[STATE_SLOT_OUTPUT] = is_done ? TIMEOUT_STATUS_COMPLETED : TIMEOUT_STATUS_ELAPSED;
    if (is_done || !is_due(state))
        return is_done ? POLL_READY : POLL_PENDING;
    staged.deadline = staged.joined = NONE;
    return POLL_READY;
}

enum nova_status nova_poll_yield(int64_t *state)
{
    return state[STATE_SLOT_TAG]++ ? POLL_READY : POLL_PENDING;
}

int64_t nova_sleep_future(int64_t nanoseconds)
{
    return nova_future(nova_poll_sleep, 1, nanoseconds, 0);
}

int64_t nova_join_future(int64_t task)
{
    return nova_future(nova_poll_join, 1, task, 0);
}

int64_t nova_timeout_future(int64_t nanoseconds, int64_t future)
{
    return nova_future(nova_poll_timeout, 2, nanoseconds, future);
}

int64_t nova_yield_future(void)
{
    return nova_future(nova_poll_yield, 0, 0, 0);
}

int64_t nova_spawn(int64_t future)
{
    int64_t id = (int64_t)NOVA_TASKS.length;
    push(&NOVA_TASKS, &(struct task){(struct nova_future *)future}, sizeof(struct task));
    push(&NOVA_QUEUE, &id, sizeof id);
    return id;
}

static void run_next(void)
{
    int64_t id = NOVA_CURRENT = ((int64_t *)NOVA_QUEUE.items)[NOVA_QUEUE.head];
    NOVA_QUEUE.head = (NOVA_QUEUE.head + 1) % NOVA_QUEUE.capacity;
    NOVA_QUEUE.length--;
    staged = (struct park){id, NONE, NONE};
    int64_t slot = (intptr_t)task_of(id)->future;
    if (nova_await(&slot) == POLL_READY)
        *task_of(id) = (struct task){NULL, slot};
    else if (staged.deadline != NONE || staged.joined != NONE)
        push(&NOVA_PARKED, &staged, sizeof staged);
    else
        push(&NOVA_QUEUE, &id, sizeof id);
    NOVA_CURRENT = NONE;
}

/// Returns the next deadline, or NONE.
static int64_t wake_parked(void)
{
    struct park *parks = NOVA_PARKED.items;
    int64_t time = now(), next = NONE;
    for (size_t i = NOVA_PARKED.length; i--;) {
        struct park park = parks[i];
        if ((park.deadline != NONE && park.deadline <= time) ||
            (park.joined != NONE && !task_of(park.joined)->future)) {
            parks[i] = parks[--NOVA_PARKED.length];
            push(&NOVA_QUEUE, &park.task, sizeof park.task);
        } else if (park.deadline != NONE && (next == NONE || park.deadline < next)) {
            next = park.deadline;
        }
    }
    return next;
}

int64_t nova_block_on(int64_t future, void (*on_idle)(void))
{
    int64_t id = nova_spawn(future);
    for (;;) {
        for (size_t turns = NOVA_QUEUE.length; turns--;)
            run_next();
        if (!task_of(id)->future)
            return task_of(id)->output;
        int64_t next = wake_parked();
        if (NOVA_QUEUE.length)
            continue;
        if (on_idle)
            on_idle();
        next = next == NONE ? INT64_MAX : next;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){next / SECOND, next % SECOND}, NULL);
    }
}
