/// `parked_tasks COUNT`: COUNT tasks three frames deep, as a lowering lays them out.
#include "stage.h"

#include <awaitscope/executor.h>
#include <stdlib.h>

struct level {
    uint32_t state;
    int key;
};

struct leaf {
    struct level level;
    struct ascope_event_wait wait;
};

struct middle {
    struct level level;
    struct leaf leaf;
};

struct root {
    struct level level;
    struct middle middle;
};

static struct ascope_event never;

/// Says whether the frame was new, and moves it to its one await.
static bool enter(struct level *level)
{
    bool is_new = level->state == 0;
    level->state = 1;
    return is_new;
}

enum ascope_step leaf_resume(void *frame, struct ascope_run *run);
enum ascope_step leaf_resume(void *frame, struct ascope_run *run)
{
    struct leaf *f = frame;
    if (enter(&f->level))
        f->wait = ascope_event_wait(&never);
    return ascope_event_wait_poll(&f->wait, run) ? ASCOPE_RETURNED : ASCOPE_SUSPENDED;
}

enum ascope_step middle_resume(void *frame, struct ascope_run *run);
enum ascope_step middle_resume(void *frame, struct ascope_run *run)
{
    struct middle *f = frame;
    if (enter(&f->level))
        f->leaf.level = (struct level){0, f->level.key};
    return leaf_resume(&f->leaf, run);
}

static enum ascope_step root_resume(void *frame, struct ascope_run *run)
{
    struct root *f = frame;
    if (enter(&f->level))
        f->middle.level = (struct level){0, f->level.key};
    return middle_resume(&f->middle, run);
}

const struct ascope_coroutine root_type = {root_resume, NULL, sizeof(struct root),
                                           _Alignof(struct root)};

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    for (int key = atoi(argv[1]); key > 0; key--)
        ascope_spawn_detached(NULL, ascope_call_copy(&root_type, &(struct root){{0, key}}),
                              ASCOPE_HERE);
    ascope_block_on(NULL, ascope_yield_call(ascope_yield()), NULL, NULL);
    hold_still();
}
