/// A model of Nova's executor: one for each thread, with no wakers. A future is a poll function and
/// an object of word slots. docs/models/nova.md has the layouts.
#ifndef EXAMPLES_NOVA_NOVA_H
#define EXAMPLES_NOVA_NOVA_H

#include <stddef.h>
#include <stdint.h>

enum nova_status { POLL_PENDING, POLL_READY };
enum { STATE_SLOT_TAG, STATE_SLOT_OUTPUT, STATE_SLOT_TEMPS };
enum { TIMEOUT_STATUS_COMPLETED, TIMEOUT_STATUS_ELAPSED };

#define TEMP(number) state[STATE_SLOT_TEMPS + (number)]

typedef enum nova_status nova_poll(int64_t *state);

struct nova_future {
    nova_poll *poll_code;
    int64_t *state;
};

/// Its first two temporaries are the arguments. A slot holds a future as this number.
int64_t nova_future(nova_poll *poll, size_t temps, int64_t first, int64_t second);

/// Polls the future in a slot. Once that is ready, its output takes its place.
enum nova_status nova_await(int64_t *slot);

int64_t nova_sleep_future(int64_t nanoseconds);
int64_t nova_join_future(int64_t task);
int64_t nova_timeout_future(int64_t nanoseconds, int64_t future);
int64_t nova_yield_future(void);

/// Returns the task's id.
int64_t nova_spawn(int64_t future);

/// Runs this thread's tasks until the future's is done. `on_idle`, unless NULL, is called whenever
/// none is ready.
int64_t nova_block_on(int64_t future, void (*on_idle)(void));

#endif
