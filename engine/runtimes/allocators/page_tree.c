#include "runtimes/allocators/page_tree.h"

enum {
    NODE_ALIGNMENT = 8,
    MOST_CANDIDATES = 1 << 18,
    MOST_STALE_ENTRIES = 4,
    WITNESSES = 2,
    LONGEST_LOOK_BACK = 1 << 20, // pages
};

struct search {
    struct page_tree *tree;
    const struct tree_shape *shapes;
    size_t shape_count;
    size_t candidates;
};

/// The first word of a range with a bit of `mask`, or the range's end. Only touched memory is read.
static uint64_t skip_zeros(const struct heap_view *view, struct range range, uint64_t mask)
{
    const struct ascope_target *target = view->program->target;
    const struct extent *extent = vector_floor(&target->extents, range.start);
    for (extent = extent ? extent : target->extents.items;
         extent <= vector_last(&target->extents) && extent->range.start < range.end; extent++) {
        uint64_t words[64], end = MIN(range.end, extent->range.end);
        for (uint64_t at = MAX(range.start, extent->range.start), size; at < end; at += size) {
            size = MIN(sizeof words - at % sizeof words, end - at);
            if (!value_reader_read(view->reader, at, words, size))
                return range.end;
            for (size_t i = 0; i < size / WORD_SIZE; i++)
                if (words[i] & mask)
                    return at + i * WORD_SIZE;
        }
    }
    return range.end;
}

/// If a node is a leaf, the number of a page that it has an entry for; else 0.
static uint64_t page_in_leaf(const struct page_tree *tree, uint64_t leaf)
{
    const struct tree_shape *shape = &tree->shape;
    uint64_t end = leaf + ((uint64_t)shape->entry_size << shape->leaf_bits), known = 0;
    if (!heap_may_hold(tree->view, end - 1))
        return 0;
    // Where jemalloc has merged or unmapped runs, their entries keep a size class and no record.
    for (uint64_t at = leaf, misses = 0, witnesses = 0;
         misses < MOST_STALE_ENTRIES &&
         (at = skip_zeros(tree->view, (struct range){at, end}, shape->record_mask)) < end;
         at += WORD_SIZE) {
        if ((at - leaf) % shape->entry_size)
            continue;
        struct range run = tree->claim(tree, heap_word(tree->view, at) & shape->record_mask);
        uint64_t first = run.start >> shape->page_bits;
        uint64_t page = first + low_bits((at - leaf) / shape->entry_size - first, shape->leaf_bits);
        // The first page of a run is always entered, so the first entry for one is that.
        if (run.start < run.end && page == first &&
            (!known || known >> shape->leaf_bits == page >> shape->leaf_bits)) {
            known = page;
            if (++witnesses == WITNESSES)
                return known;
        } else {
            misses += page << shape->page_bits >= run.end;
        }
    }
    return 0;
}

/// Likewise for what the root points at.
static uint64_t page_below(const struct page_tree *tree, uint64_t node)
{
    const struct tree_shape *shape = &tree->shape;
    if (!shape->middle_bits)
        return page_in_leaf(tree, node);
    uint64_t end = node + ((uint64_t)WORD_SIZE << shape->middle_bits);
    uint64_t slot = skip_zeros(tree->view, (struct range){node, end}, UINT64_MAX);
    uint64_t page = slot < end ? page_in_leaf(tree, heap_word(tree->view, slot)) : 0;
    return low_bits(page >> shape->leaf_bits, shape->middle_bits) == (slot - node) / WORD_SIZE
               ? page
               : 0;
}

static bool is_in_root(void *context, uint64_t address, uint64_t word)
{
    struct search *search = context;
    struct page_tree *tree = search->tree;
    if (word % NODE_ALIGNMENT || !heap_may_hold(tree->view, word) ||
        range_contains(tree->view->module->range, word) || ++search->candidates > MOST_CANDIDATES)
        return false;
    for (size_t i = 0; i < search->shape_count; i++) {
        tree->shape = search->shapes[i];
        uint64_t page = page_below(tree, word);
        tree->first_page = page << tree->shape.page_bits;
        tree->root =
            address - (page >> (tree->shape.middle_bits + tree->shape.leaf_bits)) * WORD_SIZE;
        if (page && range_contains(tree->view->module->range, tree->root))
            return true;
    }
    return false;
}

bool page_tree_find(struct page_tree *tree, const struct tree_shape *shapes, size_t count)
{
    return heap_search_variables(tree->view, is_in_root, &(struct search){tree, shapes, count});
}

static bool read_slot(const struct page_tree *tree, uint64_t node, uint64_t offset, uint64_t *word)
{
    *word = 0;
    return !node || value_reader_read(tree->view->reader, node + offset, word, sizeof *word);
}

static bool read_entry(const struct page_tree *tree, uint64_t page, uint64_t *leaf,
                       uint64_t *record)
{
    const struct tree_shape *shape = &tree->shape;
    uint64_t upper = page >> shape->leaf_bits;
    bool is_read =
        read_slot(tree, tree->root, (upper >> shape->middle_bits) * WORD_SIZE, leaf) &&
        (!shape->middle_bits ||
         read_slot(tree, *leaf, low_bits(upper, shape->middle_bits) * WORD_SIZE, leaf)) &&
        read_slot(tree, *leaf, low_bits(page, shape->leaf_bits) * shape->entry_size, record);
    *record = is_read ? *record & shape->record_mask : 0;
    return is_read;
}

uint64_t page_tree_entry(const struct page_tree *tree, uint64_t address)
{
    uint64_t leaf, record;
    read_entry(tree, address >> tree->shape.page_bits, &leaf, &record);
    return record;
}

bool page_tree_look_up(struct page_tree *tree, uint64_t address, struct page_run *run)
{
    *run = tree->last;
    if (range_contains(run->range, address))
        return true;
    unsigned bits = tree->shape.page_bits;
    uint64_t own = address >> bits, page = own;
    const struct mapping *mapping = target_mapping_at(tree->view->program->target, address);
    uint64_t lowest =
        MAX(mapping ? mapping->range.start >> bits : own, own - MIN(own, LONGEST_LOOK_BACK));
    for (;; page--) {
        uint64_t leaf, record;
        if (!read_entry(tree, page, &leaf, &record))
            return false;
        struct range claimed = record ? tree->claim(tree, record) : (struct range){0};
        if (range_contains(claimed, address)) {
            *run = tree->last = (struct page_run){claimed, record};
            return true;
        }
        // Runs do not overlap, so none that starts before this one reaches the address.
        if (page <= lowest || !leaf || range_contains(claimed, page << bits) ||
            range_contains(tree->last.range, page << bits))
            break;
    }
    *run = tree->last = (struct page_run){{own << bits, (own + 1) << bits}};
    return true;
}
