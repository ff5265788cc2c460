/// `crowd COUNT`: tasks of two functions on a list. Each holds a lock of its own, and awaits a
/// frame that lies elsewhere and wants the lock of the task before.
#include "../hand_lowered/stage.h"

#include <stdlib.h>

struct frame {
    int (*function)(struct frame *frame);
    int line;
    struct frame *child;
    int *lock;
};

struct task {
    struct task *next;
    unsigned long id;
    struct frame frame;
    int lock;
} * tasks;

int acquire(struct frame *frame)
{
    return frame->line = __LINE__; // @acquire
}

int odd(struct frame *frame)
{
    return frame->line = __LINE__; // @odd
}

int even(struct frame *frame)
{
    return frame->line = __LINE__; // @even
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 0;
    struct frame *children = calloc(count + 1, sizeof *children);
    for (int id = 1; id <= count; id++) {
        struct task *task = malloc(sizeof *task);
        if (!task || !children)
            abort();
        children[id] = (struct frame){acquire, .lock = tasks ? &tasks->lock : NULL};
        *task = (struct task){tasks, id, {id % 2 ? odd : even, 0, &children[id], &task->lock}};
        task->frame.function(&task->frame);
        acquire(&children[id]);
        tasks = task;
    }
    hold_still();
}
