/// The kernel tells one tree of a Rust task from another, but cannot say what either means. So it
/// keeps what its first walk of each has read, and the engine's own walk is run on that.
#include "base/error.h"
#include "base/pages.h"
#include "snapshot/descent.h"
#include "snapshot/polled/polled.h"
#include "tracing/tracer.h"

/// Memory of zeros, but for one reading.
struct replay {
    struct ascope_target target;
    const struct ascope_probed_tree *tree;
};

static void read_pieces(struct ascope_target *target, const struct piece *pieces, size_t count)
{
    const struct ascope_probed_tree *tree = ((struct replay *)target)->tree;
    for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
        uint8_t *bytes = memset(piece->buffer, 0, piece->size);
        for (const struct ascope_probed_read *read = tree->reads; read < tree->reads + tree->count;
             read++) {
            uint64_t offset = low_bits(read->place, ASCOPE_READ_SIZE_SHIFT) - piece->address;
            for (size_t i = 0; i < read->place >> ASCOPE_READ_SIZE_SHIFT; i++)
                if (offset + i < piece->size)
                    bytes[offset + i] = read->value >> 8 * i;
        }
    }
}

static void walk_again(struct tracer *tracer, const struct ascope_probed_tree *tree, uint64_t hash)
{
    static const struct target_operations operations = {read_pieces};
    struct walker *walker = tracer->recapture.walker;
    const struct task_kind *kind =
        word_map_get_pointer(&walker->catalog.task_kinds, tree->root_key);
    if (!kind || !kind->root)
        return;
    struct mapping mapping = {{PAGE_BYTES, UINT64_C(1) << ASCOPE_READ_SIZE_SHIFT}};
    struct extent extent = {mapping.range};
    struct replay replay = {{&operations, .architecture = walker->target->architecture,
                             .mappings = {&mapping, 1}, .extents = {&extent, 1}},
                            tree};
    struct task_walk walk = {tree->address, kind->root};
    walker->target = &replay.target;
    walker_descend(walker, &walk);
    walker->target = tracer->recapture.target;
    walker_check(walker, vector_push(&walker->polled->tasks,
                                     {tree->address, kind, kind->root, hash, .root = walk.root,
                                      .waits = walk.waits, .thread = ASCOPE_NONE,
                                      .state = HEADER_WAITING, .is_ambiguous = walk.is_ambiguous}));
}

static void take_reading(void *tracer, const void *hash, const void *value)
{
    const struct ascope_probed_tree *tree = value;
    if (tree->kind == ASCOPE_TREE_READING)
        walk_again(tracer, tree, load_word(hash));
}

struct ascope_snapshot *tracer_replay_readings(struct tracer *tracer)
{
    struct walker *walker = tracer->recapture.walker;
    struct stored_snapshot *stored = calloc(1, sizeof *stored);
    if (!tracer_check(tracer, stored))
        return NULL;
    walker->table.frames.count = walker->waits.count = 0;
    walker->polled->tasks.count = walker->polled->header_count = 0;
    walker->polled->details = NULL;
    tracer->operations->read_map(tracer->probes, ASCOPE_MAP_TREES, take_reading, tracer);
    // A state remembers its site in the last snapshot.
    VECTOR_EACH (frame, &walker->table.frames)
        frame->state->site = ASCOPE_NONE;
    struct ascope_error *err = snapshot_build(walker, stored);
    if (tracer_check(tracer, !err)) {
        snapshot_pool_unnamed_resources(&stored->snapshot);
        return &stored->snapshot;
    }
    ascope_error_destroy(err);
    ascope_snapshot_destroy(&stored->snapshot);
    return NULL;
}
