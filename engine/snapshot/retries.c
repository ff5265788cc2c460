/// Tasks that moved while they were read are tried again in small batches, which take less time to
/// read than most tasks take to move.
#include "snapshot/walker.h"

enum { RETRY_BATCH = 256, ATTEMPTS = 4, ROUNDS = 4 };

static void retry_in_batches(struct walker *walker, const struct task_reader *reader,
                             index_vector *pending)
{
    size_t kept = 0;
    for (size_t first = 0; first < pending->count; first += RETRY_BATCH) {
        index_vector batch = {pending->items + first, MIN(RETRY_BATCH, pending->count - first)};
        reader->keep_unsteady(walker, &batch);
        for (int attempt = 0; attempt < ATTEMPTS && batch.count; attempt++) {
            reader->read(walker, &batch);
            reader->keep_unsteady(walker, &batch);
        }
        memmove(pending->items + kept, batch.items, batch.count * sizeof *batch.items);
        kept += batch.count;
    }
    pending->count = kept;
}

void walker_retry(struct walker *walker, const struct task_reader *reader, index_vector *pending)
{
    reader->keep_unsteady(walker, pending);
    for (int round = 0; round < ROUNDS && pending->count; round++) {
        bool has_missed = false;
        VECTOR_EACH (index, pending)
            has_missed |= reader->has_missed(walker, *index);
        if (has_missed) {
            walker->has_relisted = true;
            struct ascope_error *err = walker->target->motion->refresh(walker->target);
            if (err) {
                program_warn(&walker->program, err);
                return;
            }
            VECTOR_EACH (index, pending)
                reader->note_relisting(walker, *index);
        }
        retry_in_batches(walker, reader, pending);
    }
}
