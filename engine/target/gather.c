#include "target/gather.h"

#include "base/error.h"

enum {
    BATCH_BYTES = 128 << 10, // stays in the processor's cache
    BATCH_RUNS = MAX_PIECES,
    // Copying this much that is not needed costs about as much as starting another run.
    WIDEST_GAP = 2 << 10,
};

/// Runs of neighbouring objects, read together.
struct batch {
    struct read_request runs[BATCH_RUNS];
    size_t ends[BATCH_RUNS]; ///< the index after each run's last object
    size_t run_count;
    size_t bytes;
};

static void plan(struct batch *batch, const struct gather *gather, size_t index)
{
    batch->run_count = 0;
    batch->bytes = 0;
    for (; index < gather->count; index++) {
        struct range object = gather->locate(gather->context, index);
        struct read_request *run = batch->run_count ? &batch->runs[batch->run_count - 1] : NULL;
        bool joins = run && object.start >= run->address &&
                     object.start - run->address <= run->size + WIDEST_GAP;
        size_t growth = joins ? MAX(object.end - run->address, run->size) - run->size
                              : object.end - object.start;
        if (run &&
            (batch->bytes + growth > BATCH_BYTES || (!joins && batch->run_count == BATCH_RUNS)))
            return;
        if (!joins) {
            run = &batch->runs[batch->run_count++];
            *run = (struct read_request){.address = object.start};
        }
        run->size += growth;
        batch->bytes += growth;
        batch->ends[batch->run_count - 1] = index + 1;
    }
}

struct ascope_error *target_gather(struct ascope_target *target, const struct gather *gather)
{
    AUTO_VECTOR VECTOR(uint8_t) buffer = {0};
    struct batch batch;
    for (size_t index = 0; index < gather->count;) {
        plan(&batch, gather, index);
        if (!vector_reserve(&buffer, batch.bytes + 1))
            return error_no_memory();
        for (size_t i = 0, offset = 0; i < batch.run_count; offset += batch.runs[i++].size)
            batch.runs[i].buffer = buffer.items + offset;
        target_read_many(target, batch.runs, batch.run_count);

        for (size_t i = 0; i < batch.run_count; i++) {
            const struct read_request *run = &batch.runs[i];
            for (; index < batch.ends[i]; index++) {
                if (gather->visit_run && !run->failed) {
                    gather->visit_run(gather->context, index,
                                      (struct range){run->address, run->address + run->size},
                                      run->buffer);
                    continue;
                }
                struct range object = gather->locate(gather->context, index);
                uint8_t *bytes = (uint8_t *)run->buffer + (object.start - run->address);
                bool readable = !run->failed ||
                                target_read(target, object.start, bytes, object.end - object.start);
                if (gather->visit_run)
                    gather->visit_run(gather->context, index, object, readable ? bytes : NULL);
                else
                    gather->visit(gather->context, index, readable ? bytes : NULL);
            }
        }
    }
    return NULL;
}
