/// Who waits for which file descriptor, in all executors.
#ifndef EXECUTOR_DESCRIPTORS_H
#define EXECUTOR_DESCRIPTORS_H

#include <awaitscope/executor/io.h>
#include <awaitscope/executor/tasks.h>

static inline bool io_is_output(const struct ascope_io *io)
{
    return io->kind >= ASCOPE_IO_WRITABLE;
}

#pragma GCC visibility push(hidden)
/// Has the task woken once the descriptor may be ready. Returns 0 or a negative error number.
int ascope_descriptor_begin_wait(struct ascope_io *io, struct ascope_job *job);

/// Ends the wait if the descriptor was ready or closed, or else if `is_forced`. Says if it did.
bool ascope_descriptor_end_wait(struct ascope_io *io, bool is_forced);

/// Passes on what the executor's epoll has reported.
void ascope_descriptor_dispatch(struct ascope_executor *executor, int descriptor, uint32_t events);
#pragma GCC visibility pop

#endif
