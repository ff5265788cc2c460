/// What the allocators other than glibc's are asked. Each finds its own structures by their shape,
/// since they are installed stripped, and checks them against one another before it trusts them.
#ifndef ENGINE_RUNTIMES_ALLOCATORS_ALLOCATOR_H
#define ENGINE_RUNTIMES_ALLOCATORS_ALLOCATOR_H

#include "runtimes/frame_table.h"

/// One look at a target's heap.
struct heap_view {
    struct program *program;
    struct module *module; ///< the one that has the allocator
    struct frame_table *table;
    struct value_reader *reader;
    struct arena arena;
    void *own; ///< the allocator's
    /// It cannot tell all that it has given out, so what is outside may still be its.
    bool is_partial;
};

struct heap_place {
    /// BLOCK_INSIDE for any address in a block that is in use. The rest is set only then.
    enum block_status status;
    uint64_t start;
    uint64_t least, most; ///< of the sizes that are given such a block
    /// free() overwrites its first word, and that is all that shows whether it has been freed.
    bool is_told_by_first_word;
    /// An aligned allocation may start further in, where free() does not write.
    bool may_be_padded;
};

struct allocator {
    /// Whether a module that has malloc has this one.
    bool (*is_in)(const struct module *module);
    /// Notes what it will need of the memory that the scan has at hand. May be NULL.
    void (*sift)(struct heap_signs *signs, const struct read_request *read, size_t own);
    /// False if its structures are not found, or are not as expected. May be NULL.
    bool (*open)(struct heap_view *view);
    /// Is fastest with ascending addresses.
    struct heap_place (*locate)(struct heap_view *view, uint64_t address);
    /// Looks again at what may have moved while the frames were located. May be NULL.
    void (*confirm)(struct heap_view *view);
    bool leaves_freed_intact; ///< so a block that is in use again may still look like a frame
};

extern const struct allocator jemalloc_allocator, tcmalloc_allocator, mimalloc_allocator,
    musl_allocator;

/// 0 if it cannot be read.
static inline uint64_t heap_word(const struct heap_view *view, uint64_t address)
{
    uint64_t word;
    return value_reader_read(view->reader, address, &word, sizeof word) ? word : 0;
}

/// Whether an address is in writable memory of no file.
static inline bool heap_may_hold(const struct heap_view *view, uint64_t address)
{
    const struct mapping *mapping = target_mapping_at(view->program->target, address);
    return mapping && mapping->writable && !mapping->path;
}

/// Offers the address of each word of the allocator's module's variables that is not 0, until
/// `takes` returns true. Returns whether it did.
bool heap_search_variables(struct heap_view *view,
                           bool (*takes)(void *context, uint64_t address, uint64_t word),
                           void *context);

#endif
