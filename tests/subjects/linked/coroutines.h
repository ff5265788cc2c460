// A runtime whose frames start with a descriptor, and that can be built as a shared library.
#pragma once

#include <awaitscope/hooks.h>

struct frame {
    const struct descriptor *descriptor;
    int state;
};

struct descriptor {
    void (*resume)(struct frame *frame);
};

extern const struct descriptor wrapped_descriptor, split_descriptor;

void split_resume(struct frame *frame);

/// Records a task that is parked in state 1.
void park_task(const struct descriptor *descriptor, const void *key);

/// Runs a task on this thread, which holds a lock meanwhile. It never returns.
void run_task(const struct descriptor *descriptor);
