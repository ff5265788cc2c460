/// The tcmalloc of gperftools. Every list of free small blocks runs through their first words, in
/// the threads' caches too, so a frame that has been freed no longer looks suspended. A larger
/// block has a span of pages to itself, whose record says whether it is in use.
#include "debuginfo/symbols.h"
#include "runtimes/allocators/page_tree.h"

enum { MOST_CLASSES = 256, FEWEST_CLASSES = 32, SMALLEST_LARGEST_CLASS = 32 << 10 };

struct span {
    uint64_t first_page, page_count;
    uint64_t next, previous, free_blocks;
    uint16_t used_count;
    uint8_t size_class;   ///< 0 for a span that is one block
    uint8_t location : 2; ///< 0 unless it is on a list of free spans
};

/// For each size of page that it can be built with, and with its smaller tree.
static const struct tree_shape shapes[] = {
    {13, 0, 18, 8, UINT64_MAX}, {15, 0, 17, 8, UINT64_MAX},  {16, 0, 16, 8, UINT64_MAX},
    {14, 0, 17, 8, UINT64_MAX}, {13, 17, 17, 8, UINT64_MAX}, {13, 12, 11, 8, UINT64_MAX},
    {12, 0, 18, 8, UINT64_MAX}, {17, 0, 16, 8, UINT64_MAX},  {18, 0, 15, 8, UINT64_MAX},
};

struct tcmalloc {
    struct page_tree tree;
    uint32_t sizes[MOST_CLASSES];
    size_t class_count;
};

static bool is_in(const struct module *module)
{
    struct symbol symbol;
    // The debugging variant puts a header before each block.
    return module_has_symbol_with(module, "tc_malloc") &&
           module_find_symbol(module, "tc_malloc", &symbol) &&
           !module_has_symbol_with(module, "MallocBlock");
}

static struct range claim(const struct page_tree *tree, uint64_t record)
{
    uint64_t pages[2];
    unsigned bits = tree->shape.page_bits;
    // The record of a span that is gone starts with a link, which is too large for a page.
    if (!heap_may_hold(tree->view, record) ||
        !value_reader_read(tree->view->reader, record, pages, sizeof pages) ||
        (pages[0] | pages[1]) >> (57 - bits) || !heap_may_hold(tree->view, pages[0] << bits))
        return (struct range){0};
    return (struct range){pages[0] << bits, (pages[0] + pages[1]) << bits};
}

/// The table of sizes starts 0, 8, 16, and goes on rising.
static bool takes_sizes(void *context, uint64_t address, uint64_t word)
{
    struct tcmalloc *heap = context;
    uint64_t table = word == UINT64_C(8) << 32          ? address
                     : word == (UINT64_C(16) << 32 | 8) ? address - sizeof(uint32_t)
                                                        : 0;
    if (!table ||
        !value_reader_read(heap->tree.view->reader, table, heap->sizes, sizeof heap->sizes))
        return false;
    size_t count = 1;
    while (count < MOST_CLASSES && heap->sizes[count] > heap->sizes[count - 1] &&
           heap->sizes[count] % WORD_SIZE == 0)
        count++;
    heap->class_count = count;
    return count >= FEWEST_CLASSES && heap->sizes[count - 1] >= SMALLEST_LARGEST_CLASS;
}

static bool open_heap(struct heap_view *view)
{
    struct tcmalloc *heap = view->own = arena_allocate(&view->arena, sizeof *heap);
    if (!heap)
        return false;
    heap->tree = (struct page_tree){view, claim};
    return heap_search_variables(view, takes_sizes, heap) &&
           page_tree_find(&heap->tree, shapes, COUNT_OF(shapes));
}

static struct heap_place locate(struct heap_view *view, uint64_t address)
{
    struct tcmalloc *heap = view->own;
    struct page_run run;
    struct span span = {0};
    if (!page_tree_look_up(&heap->tree, address, &run) ||
        (run.record && !value_reader_read(view->reader, run.record, &span, sizeof span)) ||
        span.size_class >= heap->class_count)
        return (struct heap_place){BLOCK_UNKNOWN};
    if (!run.record || span.location)
        return (struct heap_place){run.record ? BLOCK_FREE : BLOCK_OUTSIDE};
    uint64_t bytes = run.range.end - run.range.start, size = heap->sizes[span.size_class];
    if (!span.size_class)
        return (struct heap_place){BLOCK_INSIDE, run.range.start,
                                   bytes - (UINT64_C(1) << heap->tree.shape.page_bits) + 1, bytes};
    return (struct heap_place){BLOCK_INSIDE, address - (address - run.range.start) % size,
                               heap->sizes[span.size_class - 1] + 1, size,
                               .is_told_by_first_word = true};
}

const struct allocator tcmalloc_allocator = {is_in, .open = open_heap, .locate = locate};
