/// `machines MODE`: state machines in each kind of collection, with damaged links, or in motion.
#include "../hand_lowered/stage.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { MOVERS = 6, RESTERS = 100, DEPTH = 200000 };

struct frame {
    volatile int line;
    unsigned flag : 1;
    int number : 9;
    struct frame *child, *parent, *other;
    struct frame *volatile next;
};

/// What a runtime knows of a frame that has more to it.
typedef struct {
    struct frame header;
    int amount;
} payment;

payment *due;
struct frame table[4], *pointers[3], *tree, *leaf, *stack[3], *damaged;
struct frame *volatile lists[2], *volatile current;
struct {
    struct frame *slots[4];
    unsigned char head, tail;
} ring;
unsigned long wild_count = 1UL << 60;
_Thread_local struct frame *own_tasks;
static pthread_barrier_t started;

#define STOP(frame) ((frame)->line = __LINE__)

__attribute__((noinline)) void step(struct frame *frame, int stop);
void step(struct frame *frame, int stop)
{
    // With no `running_if`, only an address on the stack tells which task this is.
    struct frame *volatile kept = frame;
    if (stop == 0)
        STOP(frame); // @first
    else if (stop == 1)
        STOP(frame); // @second
    else
        hold_still(); // @blocks
    (void)kept;
}

static struct frame *make(int number, struct frame *child)
{
    struct frame *frame = calloc(1, sizeof *frame);
    if (!frame)
        abort();
    frame->number = number;
    frame->child = child;
    if (child)
        child->parent = frame;
    step(frame, child != NULL);
    return frame;
}

/// Each thread numbers its two tasks 1 and 2.
static void *keep_own_tasks(void *unused)
{
    own_tasks = make(1, NULL);
    own_tasks->next = make(2, NULL);
    pthread_barrier_wait(&started);
    pause();
    return unused;
}

static void fill_collections(void)
{
    table[1] = *make(11, NULL);
    table[3] = *make(-13, NULL);
    table[3].flag = true;
    pointers[0] = make(20, NULL);
    pointers[2] = make(22, NULL);
    for (int i = 0; i < 4; i++)
        ring.slots[i] = make(30 + i, NULL);
    ring.head = 255;
    ring.tail = 2;
    tree = make(40, NULL);
    tree->next = make(41, NULL);
    tree->other = make(42, NULL);
    tree->other->other = make(43, NULL);
    leaf = make(50, make(51, make(52, NULL)))->child->child;
    static payment pending;
    pending = (payment){*make(70, make(71, NULL)), 250};
    due = &pending;
    stack[0] = make(60, NULL);
    stack[1] = make(61, NULL);
    pthread_barrier_init(&started, NULL, 3);
    for (int i = 0; i < 2; i++)
        pthread_create(&(pthread_t){0}, NULL, keep_own_tasks, NULL);
    pthread_barrier_wait(&started);
}

/// The list runs into a cycle. Task 1 awaits itself in two steps, and task 2 nowhere.
static void damage(void)
{
    damaged = make(1, make(0, NULL));
    damaged->child->child = damaged;
    damaged->next = make(2, NULL);
    damaged->next->child = (struct frame *)0xdead0000;
    struct frame *deep = NULL;
    for (int i = 0; i < DEPTH; i++)
        deep = make(3, deep);
    damaged->next->next = deep;
    deep->next = damaged->next;
    report("depth", DEPTH);
}

/// Between its runs, a task and its child are at the same stop.
static void *move(void *unused)
{
    for (unsigned turn = 0;; turn++) {
        int from = turn / MOVERS % 2;
        struct frame *task = current = lists[from];
        lists[from] = task->next;
        step(task, from);
        step(task->child, from);
        task->next = lists[!from];
        lists[!from] = task;
        current = NULL;
    }
    return unused;
}

static void start_moving(void)
{
    for (int number = 1; number <= MOVERS + RESTERS; number++) {
        struct frame *task = make(number, make(0, NULL));
        struct frame *volatile *list = number <= MOVERS ? &lists[0] : &damaged;
        step(task->child, 1);
        task->next = *list;
        *list = task;
    }
    report("movers", MOVERS);
    report("resters", RESTERS);
    pthread_create(&(pthread_t){0}, NULL, move, NULL);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "damaged"))
        damage();
    else if (!strcmp(mode, "moving"))
        start_moving();
    else
        fill_collections();
    if (!strcmp(mode, "blocked"))
        step(current = pointers[2], 2);
    hold_still();
}
