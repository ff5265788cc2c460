#include "cpc.h"

#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

struct cpc_timer {
    long time; ///< in milliseconds
    cpc_continuation *continuation;
};

struct {
    cpc_continuation *volatile current;
    cpc_queue ready;
    cpc_queue fd_queues[CPC_DESCRIPTORS];
    struct {
        struct cpc_timer *heap;
        size_t length, size;
    } sleeping;
} cpc_scheduler;

static void *resize(void *block, size_t size)
{
    if (!(block = realloc(block, size)))
        abort();
    return block;
}

void *cpc_alloc(cpc_continuation **continuation, size_t size)
{
    cpc_continuation *own = *continuation;
    size = roundup(size, CPC_ALIGNMENT);
    if (!own || own->length + size > own->size) {
        bool is_new = !own, is_current = own && own == cpc_scheduler.current;
        unsigned room = 2 * (is_new ? size : own->length + size);
        own = *continuation = resize(own, sizeof *own + room);
        if (is_new)
            *own = (cpc_continuation){0};
        if (is_current)
            cpc_scheduler.current = own;
        own->size = room;
    }
    own->length += size;
    return own->c + own->length - size;
}

void *cpc_dealloc(cpc_continuation *continuation, size_t size)
{
    continuation->length -= roundup(size, CPC_ALIGNMENT);
    return continuation->c + continuation->length;
}

cpc_continuation *cpc_continuation_push(cpc_continuation *continuation, cpc_function *function)
{
    *(cpc_function **)cpc_alloc(&continuation, sizeof function) = function;
    return continuation;
}

void cpc_continuation_patch(cpc_continuation *continuation, size_t size, const void *value)
{
#ifdef CPC_ECPC
    memcpy(continuation->retval, value, size);
#else
    size_t below_top = CPC_ALIGNMENT + roundup(size, CPC_ALIGNMENT);
    memcpy(continuation->c + continuation->length - below_top, value, size);
#endif
}

void cpc_invoke_continuation(cpc_continuation *continuation)
{
    while ((cpc_scheduler.current = continuation) && continuation->length) {
        cpc_function **function = cpc_dealloc(continuation, sizeof *function);
        continuation = (*function)(continuation);
    }
    cpc_scheduler.current = NULL;
    free(continuation);
}

static cpc_continuation *enqueue(cpc_queue *queue, cpc_continuation *continuation)
{
    continuation->next = NULL;
    *(queue->head ? &queue->tail->next : &queue->head) = continuation;
    queue->tail = continuation;
    return NULL;
}

static cpc_continuation *dequeue(cpc_queue *queue)
{
    cpc_continuation *first = queue->head;
    if (first)
        queue->head = first->next;
    return first;
}

void cpc_prim_spawn(cpc_continuation *continuation)
{
    enqueue(&cpc_scheduler.ready, continuation);
}

cpc_continuation *cpc_yield(cpc_continuation *continuation)
{
    return enqueue(&cpc_scheduler.ready, continuation);
}

cpc_continuation *cpc_wait(cpc_continuation *continuation, cpc_condvar *condition)
{
    return enqueue(condition, continuation);
}

cpc_continuation *cpc_io_wait(cpc_continuation *continuation, int descriptor)
{
    if (descriptor < 0 || descriptor >= CPC_DESCRIPTORS)
        abort();
    return enqueue(&cpc_scheduler.fd_queues[descriptor], continuation);
}

void cpc_signal_all(cpc_condvar *condition)
{
    for (cpc_continuation *waiter; (waiter = dequeue(condition));)
        cpc_prim_spawn(waiter);
}

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

cpc_continuation *cpc_sleep(cpc_continuation *continuation, long milliseconds)
{
    typeof(cpc_scheduler.sleeping) *own = &cpc_scheduler.sleeping;
    if (own->length == own->size)
        own->heap = resize(own->heap, (own->size = 2 * own->size + 4) * sizeof *own->heap);
    struct cpc_timer timer = {now() + milliseconds, continuation};
    size_t at = own->length;
    for (; at && own->heap[(at - 1) / 2].time > timer.time; at = (at - 1) / 2)
        own->heap[at] = own->heap[(at - 1) / 2];
    own->heap[at] = timer;
    own->length++;
    return NULL;
}

static void wake_first_sleeper(void)
{
    struct cpc_timer *heap = cpc_scheduler.sleeping.heap;
    cpc_prim_spawn(heap->continuation);
    size_t last = --cpc_scheduler.sleeping.length, at = 0;
    for (size_t child; (child = 2 * at + 1) < last; at = child) {
        child += child + 1 < last && heap[child + 1].time < heap[child].time;
        if (heap[child].time >= heap[last].time)
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[last];
}

/// False if there is nothing to wait for.
static bool take_events(void (*on_idle)(void))
{
    struct pollfd polls[CPC_DESCRIPTORS];
    nfds_t count = 0;
    for (int descriptor = 0; descriptor < CPC_DESCRIPTORS; descriptor++)
        if (cpc_scheduler.fd_queues[descriptor].head)
            polls[count++] = (struct pollfd){descriptor, POLLIN};
    typeof(cpc_scheduler.sleeping) *sleeping = &cpc_scheduler.sleeping;
    bool is_idle = !cpc_scheduler.ready.head;
    if (!count && !sleeping->length)
        return !is_idle;
    if (is_idle && on_idle)
        on_idle();
    long left = sleeping->length ? sleeping->heap->time - now() : 0;
    poll(polls, count, !is_idle ? 0 : sleeping->length ? (int)MAX(left, 0) : -1);
    while (count--)
        if (polls[count].revents)
            cpc_signal_all(&cpc_scheduler.fd_queues[polls[count].fd]);
    while (sleeping->length && sleeping->heap->time <= now())
        wake_first_sleeper();
    return true;
}

void cpc_main_loop(void (*on_idle)(void))
{
    while (take_events(on_idle))
        cpc_invoke_continuation(dequeue(&cpc_scheduler.ready));
}
