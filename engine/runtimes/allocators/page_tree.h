/// The radix tree in which jemalloc and tcmalloc look up the record of the run of pages that an
/// address is in. Its root is an array among the allocator's variables, and has no symbol. It is
/// found as the one that leads from some page to a record which claims that same page.
#ifndef ENGINE_RUNTIMES_ALLOCATORS_PAGE_TREE_H
#define ENGINE_RUNTIMES_ALLOCATORS_PAGE_TREE_H

#include "runtimes/allocators/allocator.h"

struct tree_shape {
    uint8_t page_bits;
    uint8_t middle_bits; ///< 0 in a tree of two levels
    uint8_t leaf_bits;
    uint8_t entry_size;   ///< in a leaf
    uint64_t record_mask; ///< of the bits of an entry's first word that are an address
};

struct page_run {
    struct range range;
    uint64_t record; ///< 0 if there is no run
};

struct page_tree {
    struct heap_view *view;
    /// The pages that a record is of, or an empty range.
    struct range (*claim)(const struct page_tree *tree, uint64_t record);
    struct tree_shape shape;
    uint64_t root;
    uint64_t first_page;  ///< the address of one that is known to be in the tree
    struct page_run last; ///< the last answer; with no record, pages that were searched in vain
};

/// Sets `shape` to one of `shapes`, and the rest. False if no tree is found.
bool page_tree_find(struct page_tree *tree, const struct tree_shape *shapes, size_t count);

/// Looks back from the address's page, since a large run is entered only at its ends. False if the
/// tree cannot be read.
bool page_tree_look_up(struct page_tree *tree, uint64_t address, struct page_run *run);

/// The record that is entered for the address's own page, which may be stale; or 0.
uint64_t page_tree_entry(const struct page_tree *tree, uint64_t address);

#endif
