/// A model of the runtime of Continuation Passing C. A thread is a stack of functions, each above
/// its arguments, and it moves when it grows. With CPC_ECPC, values are returned through a pointer.
#ifndef EXAMPLES_CPC_CPC_H
#define EXAMPLES_CPC_CPC_H

#include <stddef.h>

enum { CPC_ALIGNMENT = 16, CPC_DESCRIPTORS = 64 };

typedef struct cpc_continuation {
    struct cpc_continuation *next;
    unsigned length, size;
#ifdef CPC_ECPC
    void *retval;
#endif
    _Alignas(CPC_ALIGNMENT) char c[];
} cpc_continuation;

/// Returns the continuation to go on with, or NULL if the scheduler has taken it.
typedef cpc_continuation *cpc_function(cpc_continuation *);

typedef struct cpc_queue {
    cpc_continuation *head, *tail;
} cpc_queue, cpc_condvar;

/// These put a block of arguments on the stack, and take one off. A block ends on a multiple of the
/// alignment. The continuation may be NULL, for a new one.
void *cpc_alloc(cpc_continuation **continuation, size_t size);
void *cpc_dealloc(cpc_continuation *continuation, size_t size);

cpc_continuation *cpc_continuation_push(cpc_continuation *continuation, cpc_function *function);

/// Returns a value to the function on top: in the last aligned slot of its arguments, or else at
/// `retval`.
void cpc_continuation_patch(cpc_continuation *continuation, size_t size, const void *value);

/// Pops and calls functions until none is left, or one gives the continuation away.
void cpc_invoke_continuation(cpc_continuation *continuation);

void cpc_prim_spawn(cpc_continuation *continuation);

/// Each takes the continuation, and returns NULL.
cpc_continuation *cpc_yield(cpc_continuation *continuation);
cpc_continuation *cpc_sleep(cpc_continuation *continuation, long milliseconds);
cpc_continuation *cpc_wait(cpc_continuation *continuation, cpc_condvar *condition);
cpc_continuation *cpc_io_wait(cpc_continuation *continuation, int descriptor);

void cpc_signal_all(cpc_condvar *condition);

/// Returns once no thread is ready, asleep or waiting for input. `on_idle`, unless NULL, is called
/// whenever none is ready.
void cpc_main_loop(void (*on_idle)(void));

#endif
