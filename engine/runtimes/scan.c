#include "runtimes/scan.h"

#include "base/error.h"

enum {
    BATCH_BYTES = 128 << 10, // stays in the processor's cache
    OVERLAP = 1 << 10,       // so that a frame at the end of a read seldom needs another
    STRIDE_WORDS = 32,
    CHUNKS_FOR_A_FRAME = 8, // bounds the trail in a heap that is mostly other things
    TYPICAL_FRAME = 48,
    MOST_RESERVED = 8 << 20,
};

/// Two ranges that hold every destroy function: one for the program and one for its libraries,
/// as a rule, with the heap between them.
struct sieve {
    uint64_t starts[2];
    uint64_t sizes[2];
};

struct PER_JOB scan_job {
    const struct frame_table *table;
    struct frame_decoder *decoder;
    struct chunk_trail *trail;
    const struct ascope_capture_options *options; ///< only for the job that reports progress
    struct sieve sieve;
    struct range share; ///< of the writable bytes, counted from the first
    uint64_t total;
    frame_list frames;
};

static bool make_sieve(const struct catalog *catalog, struct sieve *sieve)
{
    AUTO_VECTOR VECTOR(uint64_t) keys = {0};
    for (size_t i = 0; i < catalog->signatures.capacity; i++)
        if (catalog->signatures.entries[i].value &&
            !vector_push(&keys, catalog->signatures.entries[i].key))
            return false;
    if (!keys.count)
        return false;
    vector_sort(&keys, keyed_compare);
    size_t split = 0;
    for (size_t i = 1; i < keys.count; i++)
        if (!split || keys.items[i] - keys.items[i - 1] > keys.items[split] - keys.items[split - 1])
            split = i;
    *sieve = (struct sieve){{keys.items[0], keys.items[split]},
                            {keys.items[split ? split - 1 : 0] - keys.items[0],
                             *vector_last(&keys) - keys.items[split]}};
    return true;
}

/// A bit for each of STRIDE_WORDS words that passes.
__attribute__((target_clones("avx2", "default"))) static uint32_t sift(const struct sieve *sieve,
                                                                       const uint64_t *words)
{
    uint64_t passed = 0;
    for (uint64_t i = 0; i < STRIDE_WORDS; i++)
        passed |= (uint64_t)((words[i] - sieve->starts[0] <= sieve->sizes[0]) |
                             (words[i] - sieve->starts[1] <= sieve->sizes[1]))
                  << i;
    return passed;
}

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

/// Looks for frames that start in the first `own` bytes of a read.
static void scan_read(struct scan_job *job, const struct read_request *read, size_t own)
{
    const uint64_t *words = read->buffer;
    size_t earlier = job->frames.count;
    size_t count = MIN(own / WORD_SIZE, read->size / WORD_SIZE - 1);
    for (size_t first = 0; first < count; first += STRIDE_WORDS) {
        for (uint32_t passed = sift(&job->sieve, words + first + 1); passed; passed &= passed - 1) {
            size_t i = first + __builtin_ctz(passed);
            if (i < count)
                take_frame(job, read->address + i * WORD_SIZE, words + i,
                           read->size - i * WORD_SIZE);
        }
    }
    uint64_t first_frame = job->frames.count > earlier ? job->frames.items[earlier].address : 0;
    chunk_trail_follow(job->trail, read, own, first_frame, CHUNKS_FOR_A_FRAME * job->frames.count);
}

/// Small extents are read together.
struct batch {
    struct read_request reads[MAX_PIECES];
    size_t own[MAX_PIECES];
    size_t count;
    size_t bytes;
    uint8_t *buffer;
};

static void scan_batch(struct scan_job *job, struct batch *batch)
{
    struct ascope_target *target = job->table->catalog->program->target;
    target_read_many(target, batch->reads, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        const struct read_request *read = &batch->reads[i];
        if (!read->failed) {
            scan_read(job, read, batch->own[i]);
            continue;
        }
        // The target has unmapped some of it since it was listed.
        for (size_t done = 0; done < batch->own[i]; done += PAGE_BYTES) {
            struct read_request page = {read->address + done, MIN(PAGE_BYTES, read->size - done),
                                        read->buffer};
            if (page.size >= WORD_SIZE && target_read(target, page.address, page.buffer, page.size))
                scan_read(job, &page, page.size);
        }
    }
    batch->count = batch->bytes = 0;
}

static void add_to_batch(struct scan_job *job, struct batch *batch, uint64_t address, size_t own,
                         size_t size)
{
    if (batch->count == MAX_PIECES || batch->bytes + size > BATCH_BYTES + OVERLAP)
        scan_batch(job, batch);
    batch->reads[batch->count] = (struct read_request){address, size, batch->buffer + batch->bytes};
    batch->own[batch->count++] = own;
    batch->bytes += size;
}

static uint64_t scanned_size(const struct extent *extent)
{
    bool is_aligned = extent->range.start % WORD_SIZE == 0;
    return extent->writable && is_aligned ? (extent->range.end - extent->range.start) & -WORD_SIZE
                                          : 0;
}

static void *run_job(void *argument)
{
    struct scan_job *job = argument;
    const struct ascope_target *target = job->table->catalog->program->target;
    // sift() looks past the end of the last read.
    AUTO_FREE uint8_t *buffer = calloc(1, BATCH_BYTES + OVERLAP + (STRIDE_WORDS + 1) * WORD_SIZE);
    if (!arena_check(&job->decoder->words, buffer))
        return NULL;
    // Room that is not used costs nothing, and moving a large array breaks up its huge pages.
    // The first job's array takes in the others' in the end.
    uint64_t bytes = job->options ? job->total : job->share.end - job->share.start;
    if (!vector_reserve(&job->frames, MIN(bytes / TYPICAL_FRAME, MOST_RESERVED)))
        job->frames = (frame_list){0};
    struct batch batch = {.buffer = buffer};
    uint64_t offset = 0;
    VECTOR_EACH (extent, &target->extents) {
        uint64_t end = offset + scanned_size(extent);
        uint64_t own_end = MIN(end, job->share.end);
        bool is_continued =
            extent != vector_last(&target->extents) && extent[1].range.start == extent->range.end;
        for (uint64_t at = MAX(offset, job->share.start); at < own_end; at += BATCH_BYTES) {
            size_t own = MIN(own_end - at, BATCH_BYTES);
            add_to_batch(job, &batch, extent->range.start + (at - offset), own,
                         is_continued ? own + OVERLAP : MIN(own + OVERLAP, end - at));
            if (job->options && job->options->progress)
                job->options->progress(job->options->progress_context, "scanning memory",
                                       (double)at / (double)job->share.end);
        }
        offset = end;
    }
    scan_batch(job, &batch);
    return NULL;
}

struct ascope_error *scan_for_frames(struct frame_table *table,
                                     const struct ascope_capture_options *options)
{
    uint64_t bytes = 0;
    VECTOR_EACH (extent, &table->catalog->program->target->extents)
        bytes += scanned_size(extent);
    struct sieve sieve;
    if (!make_sieve(table->catalog, &sieve))
        return error_no_memory();

    size_t count = parallel_job_count(bytes);
    uint64_t share = roundup(bytes / count + 1, PAGE_BYTES);
    struct scan_job jobs[MAX_JOBS] = {0};
    for (size_t i = 0; i < count; i++)
        jobs[i] = (struct scan_job){table,
                                    &table->decoders[i],
                                    &table->trails[i],
                                    i ? NULL : options,
                                    sieve,
                                    {share * i, share * (i + 1)},
                                    bytes};
    parallel_run(run_job, jobs, sizeof *jobs, count);

    table->frames = jobs[0].frames;
    bool fits = true;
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
