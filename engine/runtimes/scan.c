#include "runtimes/scan.h"

#include "base/error.h"
#include "runtimes/allocators/heap.h"
#include "runtimes/memory_scan.h"

enum {
    TYPICAL_FRAME = 48,
    MOST_RESERVED = 8 << 20,
};

struct PER_JOB scan_job {
    struct frame_table *table;
    struct frame_decoder *decoder;
    frame_list frames;
};

static void take_frame(struct scan_job *job, uint64_t address, const uint64_t *words, size_t size)
{
    const struct signature *signature = catalog_match(job->table->catalog, words[0], words[1]);
    uint64_t slots[MAX_SLOTS];
    struct frame_state *state = signature ? frame_decode(job->decoder, signature, address,
                                                         (const uint8_t *)words, size, slots)
                                          : NULL;
    if (!state)
        return;
    struct arena *arena = &job->decoder->words;
    uint64_t *kept = arena_allocate(arena, state->slot_count * sizeof *slots);
    struct found_frame *frame = kept ? vector_append(&job->frames) : NULL;
    if (!arena_check(arena, frame))
        return;
    for (uint32_t i = 0; i < state->slot_count; i++)
        kept[i] = slots[i];
    frame->address = address;
    frame->state = state;
    frame->words = kept;
    frame->parent = ASCOPE_NONE;
    frame->is_elided = signature->is_elided;
}

static void take_frames(void *jobs, size_t index, const struct sifted_read *sifted)
{
    struct scan_job *job = (struct scan_job *)jobs + index;
    const struct read_request *read = sifted->read;
    size_t earlier = job->frames.count;
    for (size_t i = 0; i < sifted->place_count; i++) {
        size_t place = sifted->places[i];
        take_frame(job, read->address + place * WORD_SIZE, (const uint64_t *)read->buffer + place,
                   read->size - place * WORD_SIZE);
    }
    heap_sift(job->table, index, read, sifted->own, &job->frames, earlier);
}

struct ascope_error *scan_for_frames(struct frame_table *table,
                                     const struct ascope_capture_options *options)
{
    struct ascope_target *target = table->catalog->program->target;
    heap_identify(table);
    uint64_t bytes = memory_scan_size(target);
    size_t count = parallel_job_count(bytes);
    struct scan_job jobs[MAX_JOBS] = {0};
    for (size_t i = 0; i < count; i++) {
        jobs[i] = (struct scan_job){table, &table->decoders[i]};
        // Room that is not used costs nothing, and moving a large array breaks up its huge pages.
        // The first job's array takes in the others' in the end.
        if (!vector_reserve(&jobs[i].frames,
                            MIN((i ? bytes / count : bytes) / TYPICAL_FRAME, MOST_RESERVED)))
            jobs[i].frames = (frame_list){0};
    }
    bool fits = memory_scan_run(
        &(struct memory_scan){target, options, &table->catalog->signatures, 1, take_frames, jobs});

    table->frames = jobs[0].frames;
    for (size_t i = 1; i < count; i++) {
        const frame_list *more = &jobs[i].frames;
        fits = fits && vector_reserve(&table->frames, table->frames.count + more->count);
        if (fits && more->count) {
            memcpy(table->frames.items + table->frames.count, more->items,
                   more->count * sizeof *more->items);
            table->frames.count += more->count;
        }
        free(more->items);
    }
    // Frames are linked by 32-bit indices.
    fits &= table->frames.count < ASCOPE_NONE / 2;
    return fits && !frame_table_has_failed(table) ? NULL : error_no_memory();
}
