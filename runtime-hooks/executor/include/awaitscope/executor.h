/// An executor for lowered C, which tells awaitscope all that it does. See
/// docs/reference/executor.md.
///
/// A function that returns a struct with a `_poll` function makes an operation, to be awaited.
/// Failures are negative error numbers, since `errno` belongs to a thread and not to a task.
#ifndef AWAITSCOPE_EXECUTOR_H
#define AWAITSCOPE_EXECUTOR_H

#include <awaitscope/coroutine.h>
#include <awaitscope/executor/channel.h>
#include <awaitscope/executor/event.h>
#include <awaitscope/executor/io.h>
#include <awaitscope/executor/locks.h>
#include <awaitscope/executor/select.h>
#include <awaitscope/executor/sleep.h>
#include <awaitscope/executor/tasks.h>

#endif
