// `random_locking SEED` runs tasks that take locks and pass messages at random, until all are at
// rest. Some wait at a gate. For each byte of input it opens the gate and comes to rest again. Each
// time it reports how far each task that has not finished has come.
#include "../hand_lowered/stage.h"

#include <awaitscope/async.h>
#include <stdlib.h>

enum { MOST_TASKS = 8, MOST_STEPS = 8, LOCKS = 2, CHANNELS = 2 };

enum verb {
    LOCK,
    READ,
    WRITE,
    ACQUIRE,
    LOCK_OR_GATE,
    LET_GO,
    SEND,
    RECEIVE,
    RECEIVE_EITHER,
    JOIN,
    YIELD,
    GATE,
    VERB_COUNT
};

static struct script {
    struct ascope_job *job;
    uint64_t id;
    int length, done;
    bool is_over, is_joined;
    struct step {
        enum verb verb;
        int object, amount;
    } steps[MOST_STEPS];
    struct ascope_guard guards[MOST_STEPS], ends[2 * CHANNELS];
} scripts[MOST_TASKS];

static int task_count;
static long progress;
static struct ascope_mutex mutexes[LOCKS];
static struct ascope_rwlock rwlocks[LOCKS];
static struct ascope_semaphore semaphores[LOCKS] = {{.initial = 2}, {.initial = 3}};
static struct ascope_channel *channels[CHANNELS];
static struct ascope_event gate;

static async void take_step(struct script *self, struct step step, struct ascope_guard *guard)
{
    int message = 0, other = step.object % LOCKS;
    struct script *joined = &scripts[step.object % task_count];
    switch (step.verb) {
    case LOCK:
        await(ascope_mutex_guard(&mutexes[other], guard));
        break;
    case READ:
        await(ascope_read_lock(&rwlocks[other], guard));
        break;
    case WRITE:
        await(ascope_write_lock(&rwlocks[other], guard));
        break;
    case ACQUIRE:
        await(ascope_semaphore_acquire(&semaphores[other], step.amount, guard));
        break;
    case LOCK_OR_GATE:
        if (step.amount == 1)
            await(ascope_select(ascope_case(ascope_write_lock(&rwlocks[other], guard), NULL),
                                ascope_case(ascope_event_wait(&gate), NULL)));
        else
            await(ascope_select(
                ascope_case(ascope_semaphore_acquire(&semaphores[other], 2, guard), NULL),
                ascope_case(ascope_event_wait(&gate), NULL)));
        break;
    case LET_GO:
        ascope_release(&self->guards[step.object % MOST_STEPS]);
        break;
    case SEND:
        await(ascope_send(channels[other], &message));
        break;
    case RECEIVE:
        await(ascope_receive(channels[other], &message));
        break;
    case RECEIVE_EITHER:
        await(ascope_select(ascope_case(ascope_receive(channels[0], &message), NULL),
                            ascope_case(ascope_receive(channels[1], &message), NULL)));
        break;
    case JOIN:
        if (!joined->is_joined) {
            joined->is_joined = true;
            await(ascope_join(&joined->job, NULL));
        }
        break;
    case GATE:
        await(ascope_event_wait(&gate));
        break;
    default:
        await(ascope_yield());
    }
}

static bool uses(const struct script *script, enum verb verb, int channel)
{
    for (const struct step *step = script->steps; step < script->steps + script->length; step++)
        if ((step->verb == verb && step->object % CHANNELS == channel) ||
            (verb == RECEIVE && step->verb == RECEIVE_EITHER))
            return true;
    return false;
}

static async void play(struct script *self)
{
    self->id = ascope_hook_task_id(ascope_hook_current_task());
    // The first task has every end, so that each channel is closed in the end.
    for (int channel = 0; channel < CHANNELS; channel++) {
        if (self == scripts || uses(self, SEND, channel))
            ascope_hold_sender(channels[channel], &self->ends[2 * channel]);
        if (self == scripts || uses(self, RECEIVE, channel))
            ascope_hold_receiver(channels[channel], &self->ends[2 * channel + 1]);
    }
    await(ascope_yield());
    for (; self->done < self->length; self->done++, progress++)
        await(take_step(self, self->steps[self->done], &self->guards[self->done]));
    for (int i = 0; i < MOST_STEPS; i++)
        ascope_release(&self->guards[i]);
    for (int i = 0; i < 2 * CHANNELS; i++)
        ascope_release(&self->ends[i]);
    self->is_over = true;
    progress++;
}

static async void come_to_rest(void)
{
    for (long before = -1; before != progress;) {
        before = progress;
        for (int turn = 0; turn < 4; turn++)
            await(ascope_yield());
    }
}

int main(int argc, char **argv)
{
    srand48(atol(argv[argc - 1]));
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (int i = 0; i < CHANNELS; i++)
        channels[i] = ascope_channel_create(NULL, sizeof(int), 1);
    task_count = 2 + lrand48() % (MOST_TASKS - 1);
    for (struct script *script = scripts; script < scripts + task_count; script++) {
        script->length = 1 + lrand48() % (1 + lrand48() % MOST_STEPS);
        for (int i = 0; i < script->length; i++) {
            script->steps[i].verb = lrand48() % VERB_COUNT;
            script->steps[i].object = lrand48() % 64;
            script->steps[i].amount = 1 + lrand48() % 2;
        }
        script->job = spawn(play(script));
    }
    do {
        block_on(come_to_rest());
        printf("rest");
        for (const struct script *script = scripts; script < scripts + task_count; script++)
            if (!script->is_over)
                printf(" %lu:%d", script->id, script->done);
        puts("\nREADY");
        fflush(stdout);
    } while (getchar() != EOF && (ascope_event_set(&gate), true));
}
