#include "runtimes/allocators/pools.h"

#include "runtimes/allocators/release_trial.h"

enum {
    MOST_STEPS = 1 << 19,
    MOST_TRIALS = 1 << 13, // each copies a few pages
    FIRST_TRIALS = 16,     // of one kind, before its frames are taken to fare alike
    MOST_FAILURES = 16,    // of one state, if none succeeds
    WIDEST_GAP = 64 << 10, // between frames that are taken to be in one piece of a pool
    LONGEST_LIST = 1 << 25,
};

/// What is known of all frames in one state.
struct state_notes {
    bool has_selector;
    int32_t selector_offset;
    uint32_t failures, successes;
};

/// Frames in one state, and with one selector.
struct kind {
    struct release_outcome outcome;
    uint32_t trials;
    bool is_mixed;
    uint64_t last_address;
    uint8_t last_block;
};

typedef VECTOR(uint64_t) block_list;

struct pools {
    struct release_trials trials;
    struct program *program;
    struct value_reader *reader;
    struct arena arena;
    struct word_map states, kinds, lists;
    size_t trial_count;
};

/// Makes a zeroed one for a new key. NULL if out of memory.
static void *entry_for(struct pools *pools, struct word_map *map, uint64_t key, size_t size)
{
    void *entry = word_map_get_pointer(map, key);
    if (entry)
        return entry;
    entry = arena_allocate(&pools->arena, size);
    return arena_check(&pools->arena, entry && word_map_set(map, key, (uintptr_t)entry)) ? entry
                                                                                         : NULL;
}

/// NULL for a kind that has had no trial, unless it `creates` it.
static struct kind *kind_of(struct pools *pools, const struct state_notes *notes,
                            const struct found_frame *frame, bool creates)
{
    uint64_t selector = 0;
    if (notes->has_selector &&
        !value_reader_read(pools->reader, frame->address + notes->selector_offset, &selector,
                           sizeof selector))
        return NULL;
    uint64_t key = mix_hash(mix_hash((uintptr_t)notes, notes->has_selector), selector);
    return creates ? entry_for(pools, &pools->kinds, key, sizeof(struct kind))
                   : word_map_get_pointer(&pools->kinds, key);
}

static bool covers(const struct kind *kind, const struct found_frame *frame)
{
    return kind && !kind->is_mixed &&
           (kind->outcome.sign != SIGN_CLEARS_BIT ||
            range_contains(kind->outcome.blocks, frame->address));
}

static bool is_routine(const struct kind *kind, const struct found_frame *frame)
{
    return covers(kind, frame) &&
           (kind->outcome.sign == SIGN_CLEARS_BIT ||
            (kind->trials >= FIRST_TRIALS && kind->last_block == frame->block &&
             frame->address - kind->last_address <= WIDEST_GAP));
}

static struct kind *try_frame(struct pools *pools, struct state_notes *notes,
                              const struct found_frame *frame)
{
    pools->trial_count++;
    struct release_outcome outcome = release_trial(&pools->trials, frame);
    notes->failures += !outcome.sign;
    if (!outcome.sign)
        return NULL;
    notes->successes++;
    if (outcome.has_selector && !notes->has_selector) {
        notes->has_selector = true;
        notes->selector_offset = outcome.selector_offset;
    }
    struct kind *kind = kind_of(pools, notes, frame, true);
    if (!kind)
        return NULL;
    kind->is_mixed |= (outcome.has_selector && outcome.selector_offset != notes->selector_offset) ||
                      (kind->trials++ && (outcome.sign != kind->outcome.sign ||
                                          outcome.vector != kind->outcome.vector));
    kind->outcome = outcome;
    return kind;
}

/// NULL if it is not known.
static const struct release_outcome *outcome_for(struct pools *pools,
                                                 const struct found_frame *frame)
{
    struct state_notes *notes =
        entry_for(pools, &pools->states, (uintptr_t)frame->state, sizeof *notes);
    if (!notes || (!notes->successes && notes->failures >= MOST_FAILURES))
        return NULL;
    struct kind *kind = kind_of(pools, notes, frame, false);
    bool has_time = pools->trials.steps < MOST_STEPS && pools->trial_count < MOST_TRIALS;
    if (has_time ? !is_routine(kind, frame) : !covers(kind, frame))
        kind = has_time ? try_frame(pools, notes, frame) : NULL;
    if (!kind)
        return NULL;
    kind->last_address = frame->address;
    kind->last_block = frame->block;
    return &kind->outcome;
}

/// Sorted; NULL if it cannot be read.
static const block_list *read_list(struct pools *pools, uint64_t vector)
{
    struct ascope_target *target = pools->program->target;
    struct {
        block_list blocks;
        bool is_tried, is_read;
    } *list = entry_for(pools, &pools->lists, vector, sizeof *list);
    if (list && !list->is_tried) {
        list->is_tried = true;
        struct range range, again;
        if (!target_read(target, vector, &range, sizeof range) ||
            range.end - range.start > (uint64_t)LONGEST_LIST * WORD_SIZE)
            return NULL;
        size_t count = list->blocks.count = (range.end - range.start) / WORD_SIZE;
        uint64_t *items = list->blocks.items =
            arena_allocate(&pools->arena, (count + 1) * WORD_SIZE);
        list->is_read = items && target_read(target, range.start, items, count * WORD_SIZE) &&
                        target_read(target, vector, &again, sizeof again) &&
                        again.start == range.start &&
                        arena_check(&pools->arena, vector_sort_by_key(&list->blocks));
    }
    return list && list->is_read ? &list->blocks : NULL;
}

/// BLOCK_OWN if the pool has given the frame's block out and not had it back.
static enum block_status ask_pool(struct pools *pools, const struct release_outcome *outcome,
                                  const struct found_frame *frame)
{
    uint64_t block = frame->address - outcome->lead;
    switch (outcome->sign) {
    case SIGN_OVERWRITES:
        return BLOCK_OWN;
    case SIGN_FREES:
        return frame->block;
    case SIGN_LISTS: {
        const block_list *list = read_list(pools, outcome->vector);
        const uint64_t *listed = list ? vector_floor(list, block) : NULL;
        return !list ? BLOCK_UNKNOWN : listed && *listed == block ? BLOCK_FREE : BLOCK_OWN;
    }
    case SIGN_CLEARS_BIT: {
        uint64_t offset = block - outcome->blocks.start, index = offset / outcome->block_size;
        uint8_t bits;
        if (offset % outcome->block_size || !range_contains(outcome->blocks, block) ||
            !value_reader_read(pools->reader, outcome->blocks.end + index / 8, &bits, sizeof bits))
            return BLOCK_UNKNOWN;
        return bits >> index % 8 & 1 ? BLOCK_OWN : BLOCK_FREE;
    }
    default:
        return BLOCK_UNKNOWN;
    }
}

static void classify(struct pools *pools, struct found_frame *frame)
{
    const struct release_outcome *outcome = outcome_for(pools, frame);
    enum block_status status = outcome ? ask_pool(pools, outcome, frame) : BLOCK_UNKNOWN;
    // A pool that passes some frames on to free() vouches only for those that the heap does too.
    frame->is_vouched =
        status == BLOCK_OWN && (!frame->state->type->may_be_freed || frame->block == BLOCK_OWN);
    if (status == BLOCK_FREE || status == BLOCK_INSIDE)
        frame->block = BLOCK_FREE;
}

static bool needs_pool(const struct frame_type *type)
{
    return type->is_described && !type->is_keyed && type->release == RELEASE_UNKNOWN &&
           !type->marks_its_end;
}

void pools_classify_frames(struct frame_table *table)
{
    bool is_needed = false;
    VECTOR_EACH (type, &table->catalog->types)
        is_needed |= needs_pool(*type);
    if (!is_needed)
        return;
    struct pools pools = {.program = table->catalog->program};
    release_trials_init(&pools.trials, table->catalog);
    pools.reader = value_reader_create(pools.program);
    VECTOR_EACH (frame, &table->frames)
        if (pools.reader && needs_pool(frame->state->type) && frame_is_active(frame) &&
            !frame->is_elided && frame->block != BLOCK_FREE)
            classify(&pools, frame);
    arena_check(&pools.program->arena, pools.reader && !pools.arena.failed);
    free(pools.reader);
    word_map_deinit(&pools.states);
    word_map_deinit(&pools.kinds);
    word_map_deinit(&pools.lists);
    arena_deinit(&pools.arena);
    release_trials_deinit(&pools.trials);
}
