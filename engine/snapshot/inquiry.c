/// Capturing until the findings are established. What is read from a running process is not of one
/// instant, and tasks that pass messages can seem to wait for each other. So a cause must be seen
/// again, and its tasks must lie still in between.
#include "base/clock.h"
#include "base/error.h"
#include "diagnosis/diagnosis.h"
#include "snapshot/recapture.h"

#define GAP (125 * MILLISECOND)
#define WATCH_STEP (2 * MILLISECOND)

enum {
    MOST_CAPTURES = 6,
    MOST_WATCHED_TASKS = 64,
    MOST_WATCHED_FRAMES = 8, // the innermost of a task
    MOST_WATCHED_BYTES = 1024,
    TOLERATED_CHANGES = 2, // others write to a waiter when they queue up behind it
};

static uint64_t hash_frames(struct ascope_target *target, const struct stored_snapshot *stored,
                            uint32_t index)
{
    struct ascope_frame_tree tree = stored->snapshot.tasks[index].frames;
    uint64_t hash = 0, words[MOST_WATCHED_BYTES / WORD_SIZE];
    for (uint32_t i = tree.first + tree.count - MIN(tree.count, MOST_WATCHED_FRAMES);
         i < tree.first + tree.count; i++) {
        const struct frame_state *state = stored->origins[i].state;
        uint64_t address = stored->snapshot.frames[i].address;
        size_t size =
            state ? target_readable(target, address, MIN(state->type->extent, sizeof words)).end -
                        address
                  : 0;
        for (size_t j = size && target_read(target, address, words, size) ? size / WORD_SIZE : 0;
             j--;)
            hash = mix_hash(hash, words[j]);
    }
    return hash;
}

/// Lets the gap between two captures pass, and notes the suspects that lie still throughout.
static bool watch_suspects(struct ascope_target *target, const struct stored_snapshot *stored,
                           struct inquiry *inquiry)
{
    struct {
        uint64_t hash;
        unsigned changes;
    } watches[MOST_WATCHED_TASKS] = {0};
    for (uint64_t end = clock_now() + GAP, round = 0;
         round <= TOLERATED_CHANGES + 1 || clock_now() < end; round++) {
        for (size_t i = 0; i < MIN(inquiry->suspects.count, COUNT_OF(watches)); i++) {
            uint32_t task = inquiry->suspects.items[i].task;
            if (task == ASCOPE_NONE || stored->snapshot.tasks[task].state == ASCOPE_TASK_RUNNING)
                continue;
            uint64_t hash = hash_frames(target, stored, task);
            watches[i].changes += round && hash != watches[i].hash;
            watches[i].hash = hash;
        }
        clock_sleep(WATCH_STEP);
    }
    word_map_deinit(&inquiry->sightings);
    for (size_t i = 0; i < inquiry->suspects.count; i++) {
        const struct suspect *suspect = &inquiry->suspects.items[i];
        if ((i >= COUNT_OF(watches) || watches[i].changes <= TOLERATED_CHANGES) &&
            !word_map_set(&inquiry->sightings, suspect->identity, suspect->sightings))
            return false;
    }
    return true;
}

/// Whether a cause that is not established has been there in every capture so far.
static bool is_open(const struct inquiry *inquiry, uint32_t captures)
{
    VECTOR_EACH (suspect, &inquiry->suspects)
        if (!suspect->is_established && suspect->sightings >= captures)
            return inquiry->can_look_again && captures < MOST_CAPTURES;
    return false;
}

struct ascope_error *recapture_inquire(struct recapture *recapture)
{
    struct inquiry inquiry = {.can_look_again = recapture->target->motion};
    struct ascope_error *err = NULL;
    uint64_t first_end = 0;
    for (uint32_t captures = 1; !err; captures++) {
        inquiry.elapsed_ms = first_end ? (int64_t)((clock_now() - first_end) / MILLISECOND) : 0;
        if ((err = recapture_take(recapture)))
            break;
        struct stored_snapshot *stored = (struct stored_snapshot *)recapture->snapshot;
        first_end = first_end ? first_end : clock_now();
        inquiry.suspects.count = 0;
        bool fits = diagnose(&stored->snapshot, &stored->arena, &inquiry);
        if (fits && !is_open(&inquiry, captures))
            break;
        if (!fits || !watch_suspects(recapture->target, stored, &inquiry))
            err = error_no_memory();
    }
    word_map_deinit(&inquiry.sightings);
    free(inquiry.suspects.items);
    return err;
}
