/// A copy of all that a program can write, with what is known of which parts of it are in use.
#ifndef ENGINE_SNAPSHOT_CPP_MEMORY_IMAGE_H
#define ENGINE_SNAPSHOT_CPP_MEMORY_IMAGE_H

#include "snapshot/walker.h"

/// One of malloc's blocks.
struct image_block {
    struct range range;
    bool is_free;
    bool is_sole_share; ///< a std::make_shared object with just one owner
    /// For the storage of a std::vector or a std::deque: where that is, and the part that has its
    /// elements. Stale copies of a container can disagree, so there is a widest and a narrowest.
    uint64_t container;
    uint64_t lowest_container;
    uint64_t storage_end;
    struct range maybe_filled, filled;
};

struct memory_image {
    struct walker *walker;
    VECTOR(struct image_part {
        struct range range;
        uint64_t *words;
    })
    parts;
    VECTOR(struct image_block) blocks; ///< empty unless the allocator is glibc's
    VECTOR(struct range) used;         ///< all but free blocks and dead stack, by address
    uint64_t *words;
};

/// False if the memory is too large, or cannot all be read. Deinitialize the image in any case.
bool memory_image_init(struct memory_image *image, struct walker *walker);
void memory_image_deinit(struct memory_image *image);

/// 0 where the image has no such word.
uint64_t memory_image_word(const struct memory_image *image, uint64_t address);

/// May be NULL.
struct image_block *memory_image_block(const struct memory_image *image, uint64_t address);

#endif
