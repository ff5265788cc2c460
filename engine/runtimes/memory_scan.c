#include "runtimes/memory_scan.h"

enum {
    BATCH_BYTES = 128 << 10, // stays in the processor's cache
    OVERLAP = 1 << 10,       // so that an object at the end of a read seldom needs another
    STRIDE_WORDS = 32,
};

/// Two ranges that hold every key: one for the program and one for its libraries,
/// as a rule, with the heap between them.
struct sieve {
    uint64_t starts[2];
    uint64_t sizes[2];
};

struct PER_JOB scan_job {
    const struct memory_scan *scan;
    size_t index;
    struct sieve sieve;
    struct range share; ///< of the writable bytes, counted from the first
    uint32_t *places;
    bool has_failed;
};

static bool make_sieve(const struct word_map *map, struct sieve *sieve)
{
    AUTO_VECTOR VECTOR(uint64_t) keys = {0};
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value && !vector_push(&keys, map->entries[i].key))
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
VECTORIZED static uint32_t sift(const struct sieve *sieve, const uint64_t *words)
{
    uint64_t passed = 0;
    for (uint64_t i = 0; i < STRIDE_WORDS; i++)
        passed |= (uint64_t)((words[i] - sieve->starts[0] <= sieve->sizes[0]) |
                             (words[i] - sieve->starts[1] <= sieve->sizes[1]))
                  << i;
    return passed;
}

/// Looks for places that start in the first `own` bytes of a read.
static void scan_read(struct scan_job *job, const struct read_request *read, size_t own)
{
    const struct memory_scan *scan = job->scan;
    const uint64_t *keys = (const uint64_t *)read->buffer + scan->key_position;
    size_t count = MIN(own / WORD_SIZE, read->size / WORD_SIZE - scan->key_position), found = 0;
    for (size_t first = 0; first < count; first += STRIDE_WORDS) {
        for (uint32_t passed = sift(&job->sieve, keys + first); passed; passed &= passed - 1) {
            size_t i = first + __builtin_ctz(passed);
            if (i < count)
                job->places[found++] = i;
        }
    }
    scan->visit(scan->context, job->index, &(struct sifted_read){read, own, job->places, found});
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
    struct ascope_target *target = job->scan->target;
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
    const struct ascope_target *target = job->scan->target;
    const struct ascope_capture_options *options = job->scan->options;
    // sift() looks past the end of the last read. The kernel copies fastest to aligned memory.
    AUTO_FREE uint8_t *buffer = aligned_alloc(PAGE_BYTES, BATCH_BYTES + PAGE_BYTES);
    AUTO_FREE uint32_t *places = malloc(BATCH_BYTES / WORD_SIZE * sizeof *places);
    job->places = places;
    job->has_failed = !buffer || !places;
    if (job->has_failed)
        return NULL;
    struct batch batch = {.buffer = memset(buffer, 0, BATCH_BYTES + PAGE_BYTES)};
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
            if (!job->index && options->progress)
                options->progress(options->progress_context, "scanning memory",
                                  (double)at / (double)job->share.end);
        }
        offset = end;
    }
    scan_batch(job, &batch);
    return NULL;
}

uint64_t memory_scan_size(const struct ascope_target *target)
{
    uint64_t bytes = 0;
    VECTOR_EACH (extent, &target->extents)
        bytes += scanned_size(extent);
    return bytes;
}

bool memory_scan_run(const struct memory_scan *scan)
{
    struct sieve sieve;
    if (!make_sieve(scan->keys, &sieve))
        return false;
    uint64_t bytes = memory_scan_size(scan->target);
    size_t count = parallel_job_count(bytes);
    uint64_t share = roundup(bytes / count + 1, PAGE_BYTES);
    struct scan_job jobs[MAX_JOBS] = {0};
    for (size_t i = 0; i < count; i++)
        jobs[i] = (struct scan_job){scan, i, sieve, {share * i, share * (i + 1)}};
    parallel_run(run_job, jobs, sizeof *jobs, count);
    bool has_failed = false;
    for (size_t i = 0; i < count; i++)
        has_failed |= jobs[i].has_failed;
    return !has_failed;
}
