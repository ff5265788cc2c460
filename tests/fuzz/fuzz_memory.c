/// The walker, locals and `why` over spoilt memory. The core decides which runtime is walked.
#include "diagnosis/diagnosis.h"
#include "snapshot/recapture.h"
#include "specimen.h"

enum {
    AROUND_A_FRAME = 256,
    LARGE_EXTENT = 1 << 20,
    SMALL_READ = 16 << 10, // larger ones are the scan's, and say nothing of what matters
};

/// Words that are worth editing.
enum { IN_FRAMES, IN_SMALL_READS, NOT_ZERO, REGION_COUNT };

static VECTOR(uint64_t) regions[REGION_COUNT];
static struct ascope_target *target;
static struct target_operations core_operations, spoiling_operations;
static struct recapture recapture;
static bool is_learning = true;
static struct {
    uint64_t address, word;
} changes[MOST_EDITS];
static size_t change_count;

static void note_words(int region, uint64_t address, size_t size)
{
    for (uint64_t at = address & -(uint64_t)WORD_SIZE; at < address + size; at += WORD_SIZE)
        require(vector_push(&regions[region], at), "out of memory");
}

static void read_spoilt(struct ascope_target *core, const struct piece *pieces, size_t count)
{
    core_operations.read(core, pieces, count);
    for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
        if (is_learning && piece->size <= SMALL_READ && piece->extent->writable)
            note_words(IN_SMALL_READS, piece->address, piece->size);
        for (size_t i = 0; i < change_count; i++)
            for (uint64_t byte = 0; byte < WORD_SIZE; byte++)
                if (changes[i].address + byte - piece->address < piece->size)
                    ((uint8_t *)piece->buffer)[changes[i].address + byte - piece->address] =
                        changes[i].word >> 8 * byte;
    }
}

static uint64_t original_word(uint64_t address)
{
    uint64_t word = 0;
    return target_read(target, address, &word, sizeof word) ? word : 0;
}

/// Trims the long stretches of zeros at its ends too, as of a stack, which would take most of the
/// time.
static void note_all_but_zeros(struct extent *extent)
{
    size_t earlier = regions[NOT_ZERO].count;
    uint64_t words[PAGE_BYTES / WORD_SIZE];
    for (uint64_t at = extent->range.start; extent->writable && at < extent->range.end;
         at += sizeof words)
        for (size_t i = target_read(target, at, words, sizeof words) ? COUNT_OF(words) : 0; i--;)
            if (words[i])
                note_words(NOT_ZERO, at + i * WORD_SIZE, WORD_SIZE);
    if (!extent->writable || extent->range.end - extent->range.start < LARGE_EXTENT)
        return;
    bool is_empty = regions[NOT_ZERO].count == earlier;
    uint64_t first = is_empty ? extent->range.start : regions[NOT_ZERO].items[earlier];
    uint64_t last = is_empty ? first : *vector_last(&regions[NOT_ZERO]);
    first = MAX(extent->range.start, first & -(uint64_t)PAGE_BYTES);
    extent->source += first - extent->range.start;
    extent->range = (struct range){first, MIN(extent->range.end, roundup(last + 1, PAGE_BYTES))};
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    use_one_job();
    target = specimen_open();
    VECTOR_EACH (extent, &target->extents)
        note_all_but_zeros(extent);
    spoiling_operations = core_operations = *target->operations;
    spoiling_operations.read = read_spoilt;
    target->operations = &spoiling_operations;
    struct ascope_capture_options options = specimen_options();
    options.keep_program = true;
    recapture_init(&recapture, target, options);
    require_success(recapture_take(&recapture));
    is_learning = false;
    const struct ascope_snapshot *snapshot = recapture.snapshot;
    require(snapshot->task_count, "the core has no tasks");
    CLEANUP(word_map_deinit) struct word_map sites = {0};
    for (const struct ascope_frame *frame = snapshot->frames;
         frame < snapshot->frames + snapshot->frame_count; frame++) {
        // A crowd would take the edits from the few frames that differ.
        uint64_t seen = word_map_get(&sites, frame->site);
        if (seen < 3 && word_map_set(&sites, frame->site, seen + 1))
            note_words(IN_FRAMES, frame->address - AROUND_A_FRAME / 4, AROUND_A_FRAME);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct edit edits[MOST_EDITS];
    size_t count = edits_parse(data, size, edits);
    change_count = 0;
    for (size_t i = 0; i < count; i++) {
        typeof(*regions) *region = &regions[edits[i].region % REGION_COUNT];
        uint64_t other = region->items[edits[i].value % region->count];
        changes[i].address = region->items[edits[i].place % region->count];
        changes[i].word = edit_apply(edits[i], original_word(changes[i].address),
                                     edits[i].small % 2 ? other : original_word(other));
    }
    change_count = count;

    struct ascope_error *err = recapture_take(&recapture);
    if (err) {
        ascope_error_destroy(err);
        return 0;
    }
    struct stored_snapshot *stored = (struct stored_snapshot *)recapture.snapshot;
    struct inquiry inquiry = {0};
    require(diagnose(&stored->snapshot, &stored->arena, &inquiry), "out of memory");
    free(inquiry.suspects.items);
    check_reports(&stored->snapshot);
    return 0;
}
