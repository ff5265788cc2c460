// The frames that links.frames.yaml describes.
#pragma once

#include <awaitscope/hooks.h>
#include <cstdint>

extern "C" {
char leaf_key, middle_key, twins_key;
// As after identical-code folding.
extern char folded_key __attribute__((alias("twins_key")));
}

struct Leaf {
    enum State : int8_t { STARTS, WAITS, YIELDS, IS_DONE = -1 };
    const void *key = &leaf_key;
    State state = WAITS;
    uint8_t level = 13 << 2;
    int number = 7;
};

struct Middle {
    enum State {
        EMBEDS = 1,
        POINTS,
        HAS_FUTURE,
        POINTS_AT_ANY,
        POINTS_AT_COLLECTED,
        HAS_ARRAY,
        HAS_SLICE,
        HAS_LIST,
        RACES,
        OWNS,
        HAS_PARENT,
        WAITS
    };
    const void *key = &middle_key;
    State state;
    union {
        const void *words[2];
        Leaf leaf;
    };

    explicit Middle(State state, const void *first = nullptr, const void *second = nullptr)
        : state(state), words{first, second}
    {
    }
    Middle(State state, Leaf leaf) : state(state), leaf(leaf) {}
};

template <class Frame>
ascope_task_record *spawn(Frame *frame)
{
    return ascope_hook_spawn(frame, frame->key, ASCOPE_HERE);
}

template <class Frame>
ascope_task_record *spawn_parked(Frame *frame)
{
    ascope_task_record *task = spawn(frame);
    ascope_hook_park(task, ASCOPE_WAIT_UNKNOWN, 0);
    return task;
}
