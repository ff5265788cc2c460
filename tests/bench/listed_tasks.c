/// `listed_tasks COUNT`: the tasks of hand_lowered/parked_tasks.c, on a list that only a profile
/// knows.
#include "../subjects/hand_lowered/stage.h"

#include <stdlib.h>

struct level {
    unsigned state;
    int key;
};

struct leaf {
    struct level level;
    void *event, *wait[3];
};

struct middle {
    struct level level;
    struct leaf leaf;
};

struct root {
    struct level level;
    struct middle middle;
};

struct task {
    struct task *next;
    unsigned long id;
    struct root root;
} * tasks;

int never;

int main(int argc, char **argv)
{
    // The newest task comes first, against the order of both addresses and ids.
    for (int key = 1, count = argc > 1 ? atoi(argv[1]) : 0; key <= count; key++) {
        struct task *task = malloc(sizeof *task);
        if (!task)
            abort();
        *task = (struct task){tasks, key, {{1, key}, {{1, key}, {{1, key}, &never}}}};
        tasks = task;
    }
    hold_still();
}
