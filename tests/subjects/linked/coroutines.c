#include "coroutines.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

volatile int progress;

__attribute__((noinline)) void hold_still(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("READY");
    fflush(stdout);
    progress = getchar();
}

// The description has this function's name and line, and only the descriptor as a key.
#line 100
__attribute__((noinline)) static void wrapped(struct frame *frame)
{
    hold_still();
    frame->state++;
}

static void wrapped_resume(struct frame *frame)
{
    wrapped(frame);
}

// GCC splits off all but the test, so that it can inline that.
#line 200
void split_resume(struct frame *frame)
{
    if (__builtin_expect(frame->state != 1, 1))
        return;
    hold_still();
    for (int i = 0; i < progress; i++)
        printf("%d of %d\n", i, progress);
    frame->state++;
}

const struct descriptor wrapped_descriptor = {wrapped_resume}, split_descriptor = {split_resume};

static struct ascope_task_record *spawn(struct frame *frame, const struct descriptor *descriptor,
                                        const void *key)
{
    *frame = (struct frame){descriptor, 1};
    return ascope_hook_spawn(frame, key, ASCOPE_HERE);
}

void park_task(const struct descriptor *descriptor, const void *key)
{
    static struct frame frames[8], *next = frames;
    ascope_hook_park(spawn(next++, descriptor, key), ASCOPE_WAIT_UNKNOWN, 0);
}

void run_task(const struct descriptor *descriptor)
{
    struct frame frame;
    ascope_hook_hold(NULL, ASCOPE_WAIT_MUTEX, &frame, 1, ASCOPE_HERE);
    ascope_hook_run(spawn(&frame, descriptor, descriptor));
    descriptor->resume(&frame);
    exit(0);
}
