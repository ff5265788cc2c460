/// Prints the nanoseconds that each common step of the executor takes, as "NAME VALUE" lines.
/// `executor_costs THREADS`; executor_costs.go takes the same steps with goroutines.
#include <awaitscope/executor.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 2000000, SPAWNS_A_WAVE = 100 };

/// Awaits a fresh operation for each step.
struct loop {
    long step;
    bool is_awaiting;
    int side;
    long message;
    union {
        struct ascope_yield ascope_yield;
        struct ascope_acquire ascope_acquire;
        struct ascope_transfer ascope_transfer;
    };
};

#define LOOP(name, steps, tag, operation, after)                                                   \
    static enum ascope_step name(void *frame, struct ascope_run *run)                              \
    {                                                                                              \
        for (struct loop *f = frame; f->step < (steps); f->step++) {                               \
            if (!f->is_awaiting)                                                                   \
                f->tag = operation;                                                                \
            f->is_awaiting = !tag##_poll(&f->tag, run);                                            \
            if (f->is_awaiting)                                                                    \
                return ASCOPE_SUSPENDED;                                                           \
            after;                                                                                 \
        }                                                                                          \
        return ASCOPE_RETURNED;                                                                    \
    }                                                                                              \
    static const struct ascope_coroutine name##_type = {name, NULL, sizeof(struct loop),           \
                                                        _Alignof(struct loop)}

static struct ascope_mutex mutex;
static struct ascope_semaphore ended;
static struct ascope_channel *channels[2];

static struct ascope_call start(const struct ascope_coroutine *type, int side)
{
    return ascope_call_copy(type, &(struct loop){.side = side});
}

static enum ascope_step child(void *frame, struct ascope_run *run)
{
    (void)frame;
    (void)run;
    ascope_semaphore_post(&ended, 1);
    return ASCOPE_RETURNED;
}
static const struct ascope_coroutine child_type = {child, NULL, 8, 8};

static struct ascope_acquire spawn_wave(void)
{
    for (int i = 0; i < SPAWNS_A_WAVE; i++)
        ascope_spawn_detached(NULL, ascope_call_create(&child_type), ASCOPE_HERE);
    return ascope_semaphore_acquire(&ended, SPAWNS_A_WAVE, NULL);
}

static struct ascope_transfer volley(struct loop *f)
{
    return (f->step + f->side) % 2 ? ascope_receive(channels[f->side], &f->message)
                                   : ascope_send(channels[!f->side], &f->message);
}

LOOP(yields, STEPS / 2, ascope_yield, ascope_yield(), (void)0);
LOOP(spawns, STEPS / SPAWNS_A_WAVE, ascope_acquire, spawn_wave(), (void)0);
LOOP(locks, STEPS, ascope_acquire, ascope_mutex_lock(&mutex), ascope_mutex_unlock(&mutex));
LOOP(volleys, STEPS, ascope_transfer, volley(f), (void)0);

static void time_tasks(const char *name, const struct ascope_coroutine *type, int count)
{
    struct ascope_job *jobs[2] = {0};
    uint64_t begun = ascope_now_ns();
    for (int side = 0; side < count; side++)
        jobs[side] = ascope_spawn(NULL, start(type, side), ASCOPE_HERE);
    ascope_block_on(NULL, ascope_wait_all_call(ascope_wait_all(jobs, 2)), NULL, NULL);
    printf("%s %.1f\n", name, (double)(ascope_now_ns() - begun) / STEPS);
    ascope_detach(&jobs[0]);
    ascope_detach(&jobs[1]);
}

int main(int argc, char **argv)
{
    channels[0] = ascope_channel_create(NULL, sizeof(long), 1);
    channels[1] = ascope_channel_create(NULL, sizeof(long), 1);
    if (argc < 2 || ascope_use_threads(atoi(argv[1])) != 0 || !channels[0] || !channels[1])
        return EXIT_FAILURE;
    time_tasks("yield", &yields_type, 2);
    time_tasks("spawn", &spawns_type, 1);
    time_tasks("lock", &locks_type, 1);
    time_tasks("message", &volleys_type, 2);
    return EXIT_SUCCESS;
}
