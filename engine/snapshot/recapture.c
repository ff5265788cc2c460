#include "snapshot/recapture.h"

#include "base/clock.h"
#include "base/error.h"

#include <malloc.h>

/// Each capture leaves a little in the program's arena, so it is loaded afresh now and then.
enum { MOST_USES = 2000 };

/// Or sooner, for one who keeps asking, if what is left between two weighings is not a little.
enum { USES_BETWEEN_WEIGHINGS = 64, TOLERATED_BYTES = 32 << 10, TOLERATED_SHARE = 4 };

void recapture_init(struct recapture *recapture, struct ascope_target *target,
                    struct ascope_capture_options options)
{
    *recapture = (struct recapture){target, options, .opened = target->arena};
}

void recapture_deinit(struct recapture *recapture)
{
    walker_destroy(recapture->walker);
    ascope_snapshot_destroy(recapture->snapshot);
}

static uint64_t hash_files(const struct ascope_target *target)
{
    uint64_t hash = 0;
    VECTOR_EACH (mapping, &target->mappings)
        if (mapping->path && !mapping->file_offset && !mapping->shared && !mapping->writable)
            hash = mix_hash(hash, mapping->range.start);
    return hash;
}

/// Frees what a capture has put in the target's arena: its mappings' paths and its threads' stacks.
static void rewind_arena(struct arena *arena, const struct arena *earlier)
{
    while (arena->blocks.count > earlier->blocks.count)
        free(arena->blocks.items[--arena->blocks.count]);
    arena->block_count = earlier->block_count;
    arena->left = 0;
}

/// A state remembers its site in the last snapshot.
static void forget_sites(const struct catalog *catalog)
{
    VECTOR_EACH (type, &catalog->types)
        for (size_t i = 0; i < (*type)->states.capacity; i++)
            if ((*type)->states.entries[i].value)
                ((struct frame_state *)(uintptr_t)(*type)->states.entries[i].value)->site =
                    ASCOPE_NONE;
}

static bool has_same_files(const struct recapture *recapture)
{
    return recapture->is_pinned || hash_files(recapture->target) == recapture->files;
}

static struct ascope_error *take(struct recapture *recapture, bool is_kept)
{
    struct ascope_target *target = recapture->target;
    struct walker *walker = recapture->walker;
    if (is_kept) {
        walker_forget(walker);
        forget_sites(&walker->catalog);
    } else {
        if (!(walker = walker_create()))
            return error_no_memory();
        walker_destroy(recapture->walker);
        recapture->walker = walker;
    }
    rewind_arena(&target->arena, is_kept ? &recapture->loaded : &recapture->opened);
    ascope_snapshot_destroy(recapture->snapshot);
    struct stored_snapshot *stored = calloc(1, sizeof *stored);
    recapture->snapshot = (struct ascope_snapshot *)stored;
    if (!stored)
        return error_no_memory();
    struct ascope_error *err =
        target_blame_exit(target, walker_capture(walker, target, &recapture->options, stored));
    if (!is_kept) {
        recapture->uses = 0;
        recapture->files = hash_files(target);
        recapture->loaded = target->arena;
    }
    return err;
}

struct ascope_error *recapture_take(struct recapture *recapture)
{
    bool is_kept = recapture->walker && (recapture->is_pinned || recapture->is_loaded) &&
                   (++recapture->uses < MOST_USES || recapture->is_pinned);
    struct ascope_error *err = take(recapture, is_kept);
    // Only a capture lists the mappings, and so shows that a library has come or gone.
    if (is_kept && !has_same_files(recapture)) {
        ascope_error_destroy(err);
        err = take(recapture, false);
    }
    recapture->is_loaded = !err;
    return err;
}

/// The first weighing comes once the program's busy types have been described.
static bool has_outgrown_program(struct recapture *recapture)
{
    if (!recapture->is_loaded || recapture->uses < recapture->weighed_at)
        recapture->weighed_at = recapture->first_weight = 0;
    if (!recapture->is_loaded || recapture->uses < recapture->weighed_at + USES_BETWEEN_WEIGHINGS)
        return false;
    const struct arena *arena = &recapture->walker->program.arena;
    size_t weight = 0;
    VECTOR_EACH (block, &arena->blocks)
        weight += malloc_usable_size(*block);
    weight -= arena->left;
    recapture->weighed_at = recapture->uses;
    recapture->first_weight = recapture->first_weight ? recapture->first_weight : weight;
    return weight > recapture->first_weight +
                        MAX(TOLERATED_BYTES, recapture->first_weight / TOLERATED_SHARE);
}

struct ascope_error *recapture_hand_over(struct recapture *recapture,
                                         struct ascope_snapshot **snapshot)
{
    uint64_t start = clock_now();
    if (recapture->walker && has_outgrown_program(recapture))
        recapture->is_loaded = false;
    struct ascope_error *err =
        recapture->options.causes ? recapture_inquire(recapture) : recapture_take(recapture);
    if (err)
        return err;
    struct stored_snapshot *stored = (struct stored_snapshot *)recapture->snapshot;
    recapture->snapshot = NULL;
    stored->snapshot.read_ns = clock_now() - start;
    if (recapture->options.keep_program) {
        stored->walker = recapture->walker;
        stored->walker->options = NULL;
        recapture->walker = NULL;
    } else {
        stored->origins = NULL;
    }
    *snapshot = &stored->snapshot;
    return NULL;
}

struct ascope_error *ascope_capture(struct ascope_target *target,
                                    const struct ascope_capture_options *options,
                                    struct ascope_snapshot **snapshot)
{
    CLEANUP(recapture_deinit) struct recapture recapture;
    recapture_init(&recapture, target, *options);
    return recapture_hand_over(&recapture, snapshot);
}
