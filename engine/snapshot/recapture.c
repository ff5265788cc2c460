#include "snapshot/recapture.h"

#include "base/error.h"

/// Each capture leaves a little in the program's arena, so it is loaded afresh now and then.
enum { MOST_USES = 2000 };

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

struct ascope_error *recapture_take(struct recapture *recapture)
{
    struct ascope_target *target = recapture->target;
    struct walker *walker = recapture->walker;
    bool is_kept = walker && (recapture->is_pinned || (++recapture->uses < MOST_USES &&
                                                       hash_files(target) == recapture->files));
    if (is_kept) {
        walker_forget(walker);
        forget_sites(&walker->catalog);
        *walker = (struct walker){.program = walker->program, .catalog = walker->catalog};
    } else {
        walker_destroy(walker);
        walker = recapture->walker = aligned_alloc(_Alignof(struct walker), sizeof *walker);
        if (!walker)
            return error_no_memory();
        *walker = (struct walker){0};
    }
    rewind_arena(&target->arena, is_kept ? &recapture->loaded : &recapture->opened);
    ascope_snapshot_destroy(recapture->snapshot);
    struct stored_snapshot *stored = calloc(1, sizeof *stored);
    recapture->snapshot = (struct ascope_snapshot *)stored;
    if (!stored)
        return error_no_memory();
    struct ascope_error *err = walker_capture(walker, target, &recapture->options, stored);
    if (!is_kept) {
        recapture->uses = 0;
        recapture->files = hash_files(target);
        recapture->loaded = target->arena;
    }
    return err;
}
