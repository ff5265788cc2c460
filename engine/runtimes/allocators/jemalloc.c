/// jemalloc never writes to a block that it frees. A small block is in use if its slab's bitmap
/// says so and no thread's cache has it, and a large one if its extent is active and likewise.
#include "debuginfo/symbols.h"
#include "runtimes/allocators/jemalloc_caches.h"
#include "runtimes/allocators/page_tree.h"

enum {
    SLAB_FLAG = 1 << 12,
    CLASS_BITS = 8,
    MOST_BITMAP_WORDS = 128,
    SAMPLED_PAGES = 256,
    LARGEST_SLAB_CLASS = 80,
    LEAST_NO_CLASS = 224, // a freed extent has the number of classes for its class
};

/// The start of an extent's record.
struct extent_record {
    uint64_t bits, address;
    uint64_t size; ///< with a serial number below the size of a page
    uint64_t links[5];
};

#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

/// With 48 bits of address, an entry has the size class above its pointer and flags below.
static const struct tree_shape shapes[] = {
    {12, 0, 18, 8, ADDRESS_MASK & -32},
    {12, 15, 15, 16, UINT64_MAX},
    {16, 0, 16, 8, ADDRESS_MASK & -32},
    {14, 0, 17, 8, ADDRESS_MASK & -32},
};

/// Where `bits` has the size class. The state is just below it, and the count of free blocks above.
struct bit_layout {
    uint8_t class_shift;
    uint8_t state_bits;
    uint8_t quantum_bits; ///< the step between the smallest classes
};

static const struct bit_layout layouts[] = {{20, 3, 4}, {18, 2, 4}, {17, 2, 4},
                                            {20, 3, 3}, {18, 2, 3}, {17, 2, 3}};

struct extent_view {
    uint64_t record;
    struct heap_place place; ///< of its first block
    bool is_slab;
    uint64_t block_count;
    uint64_t free_bits[MOST_BITMAP_WORDS];
};

struct jemalloc {
    struct page_tree tree;
    struct bit_layout layout;
    struct extent_view extent;
    bool has_all_caches;
};

static bool is_in(const struct module *module)
{
    struct symbol symbol;
    // tcmalloc has nallocx too, but no control interface.
    return module_has_symbol_with(module, "mallctlbymib") &&
           module_find_symbol(module, "mallctlbymib", &symbol);
}

static struct range claim(const struct page_tree *tree, uint64_t address)
{
    struct extent_record record;
    uint64_t mask = -(UINT64_C(1) << tree->shape.page_bits);
    if (!heap_may_hold(tree->view, address) ||
        !value_reader_read(tree->view->reader, address, &record, sizeof record))
        return (struct range){0};
    return (struct range){record.address & mask, (record.address & mask) + (record.size & mask)};
}

/// Four classes to each doubling, after four multiples of the quantum and what is smaller still.
static uint64_t class_size(struct bit_layout layout, uint64_t index)
{
    uint64_t tiny_count = layout.quantum_bits - 3;
    if (index < tiny_count)
        return WORD_SIZE;
    uint64_t group = MIN((index - tiny_count) / 4, 48), step = (index - tiny_count) % 4 + 1;
    return (group ? (4 + step) << (group - 1) : step) << layout.quantum_bits;
}

/// Returns whether it is a slab whose size, class, count and bitmap all agree.
static bool read_extent(const struct jemalloc *heap, struct bit_layout layout, uint64_t address,
                        struct extent_view *extent)
{
    struct value_reader *reader = heap->tree.view->reader;
    struct extent_record record;
    extent->record = address;
    extent->is_slab = false;
    extent->place = (struct heap_place){BLOCK_UNKNOWN};
    if (!value_reader_read(reader, address, &record, sizeof record))
        return false;
    if (low_bits(record.bits >> (layout.class_shift - layout.state_bits), layout.state_bits)) {
        extent->place.status = BLOCK_FREE;
        return false;
    }
    uint64_t index = low_bits(record.bits >> layout.class_shift, CLASS_BITS);
    uint64_t size = class_size(layout, index), page = UINT64_C(1) << heap->tree.shape.page_bits;
    uint64_t bytes = record.size & -page;
    struct heap_place place = {BLOCK_INSIDE, record.address,
                               index ? class_size(layout, index - 1) + 1 : 0, size};
    if (!(record.bits & SLAB_FLAG)) {
        // A large block is only as large as it must be, if classes for them are turned off.
        place.most = MIN(size, bytes);
        if (place.least <= bytes && bytes <= size + page)
            extent->place = place;
        return false;
    }
    uint64_t count = bytes / size, words = howmany(count, 64), free_count = 0;
    if (index > LARGEST_SLAB_CLASS || !count || record.address % page ||
        words > MOST_BITMAP_WORDS ||
        !value_reader_read(reader, address + sizeof record, extent->free_bits, words * WORD_SIZE))
        return false;
    extent->is_slab = true;
    extent->block_count = count;
    extent->place = place;
    for (size_t i = 0; i < words; i++)
        free_count += __builtin_popcountll(extent->free_bits[i]);
    return bytes % size == 0 && bytes / page < 8 &&
           free_count == low_bits(record.bits >> (layout.class_shift + CLASS_BITS),
                                  heap->tree.shape.page_bits - 2);
}

/// For each layout, the slabs that make sense by it.
struct poll {
    unsigned slab_count;
    unsigned active[COUNT_OF(layouts)];
    unsigned freed[COUNT_OF(layouts)]; ///< these stay marked as slabs, and fit either quantum
};

static void ask_page(struct jemalloc *heap, struct poll *poll, uint64_t address)
{
    uint64_t record = page_tree_entry(&heap->tree, address);
    uint64_t bits =
        record && record != heap->extent.record ? heap_word(heap->tree.view, record) : 0;
    if (!(bits & SLAB_FLAG))
        return;
    poll->slab_count++;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        poll->active[i] += read_extent(heap, layouts[i], record, &heap->extent);
        poll->freed[i] += heap->extent.place.status == BLOCK_FREE &&
                          low_bits(bits >> layouts[i].class_shift, CLASS_BITS) >= LEAST_NO_CLASS;
    }
}

/// Returns whether no other layout explains as many slabs.
static bool find_leader(const struct poll *poll, size_t *leader)
{
    bool is_alone = true;
    *leader = 0;
    for (size_t i = 1; i < COUNT_OF(layouts); i++) {
        unsigned votes = poll->active[i] + poll->freed[i];
        unsigned most = poll->active[*leader] + poll->freed[*leader];
        is_alone = votes > most || (is_alone && votes < most);
        *leader = votes > most ? i : *leader;
    }
    return is_alone;
}

/// The layout is the one by which nearly all slabs make sense: a running target changes a few.
static bool learn_layout(struct jemalloc *heap)
{
    struct poll poll = {0};
    const frame_list *frames = &heap->tree.view->table->frames;
    for (uint64_t i = 0; i < SAMPLED_PAGES; i++) {
        ask_page(heap, &poll, heap->tree.first_page + (i << heap->tree.shape.page_bits));
        if (i % 8 == 0)
            ask_page(heap, &poll, frames->items[frames->count * i / SAMPLED_PAGES].address);
    }
    // After a burst, the sample may have only freed slabs. A tie is harmless if all frames are in
    // such slabs.
    size_t best;
    bool is_decided = find_leader(&poll, &best);
    for (size_t i = 0; i < frames->count && !is_decided; i++) {
        ask_page(heap, &poll, frames->items[i].address);
        is_decided = find_leader(&poll, &best);
    }
    heap->layout = layouts[best];
    heap->extent.record = 0;
    return (is_decided || !poll.active[best]) &&
           4 * (poll.active[best] + poll.freed[best]) > 3 * poll.slab_count;
}

static void drop_cached(struct heap_view *view, bool is_last)
{
    frame_list *frames = &view->table->frames;
    struct jemalloc *heap = view->own;
    AUTO_VECTOR address_list cached = {0};
    enum cache_style style = heap->layout.state_bits == 3 ? CACHE_WITH_HEAD : CACHE_WITH_COUNT;
    heap->has_all_caches &= jemalloc_list_cached(view, style, &cached);
    VECTOR_EACH (address, &cached) {
        struct found_frame *frame = vector_floor(frames, *address);
        if (frame && frame->address == *address)
            frame->is_cached = true;
    }
    for (size_t i = 0; is_last && i < frames->count; i++) {
        struct found_frame *frame = &frames->items[i];
        if (frame->is_cached)
            frame->block = BLOCK_FREE;
        else if (frame->block == BLOCK_OWN && !heap->has_all_caches)
            frame->block = BLOCK_UNKNOWN;
    }
}

static bool open_heap(struct heap_view *view)
{
    struct jemalloc *heap = view->own = arena_allocate(&view->arena, sizeof *heap);
    if (!heap)
        return false;
    heap->tree = (struct page_tree){view, claim};
    heap->has_all_caches = true;
    if (!page_tree_find(&heap->tree, shapes, COUNT_OF(shapes)) || !learn_layout(heap))
        return false;
    // A free block may move between its slab and a cache, either way, while they are read. So the
    // caches are read both before and after the slabs.
    if (view->program->target->motion) {
        drop_cached(view, false);
        free(view->reader);
        view->reader = value_reader_create(view->program);
    }
    return arena_check(&view->arena, view->reader);
}

static struct heap_place locate(struct heap_view *view, uint64_t address)
{
    struct jemalloc *heap = view->own;
    struct extent_view *extent = &heap->extent;
    struct page_run run;
    if (!page_tree_look_up(&heap->tree, address, &run))
        return (struct heap_place){BLOCK_UNKNOWN};
    if (!run.record)
        return (struct heap_place){BLOCK_OUTSIDE};
    if (run.record != extent->record)
        read_extent(heap, heap->layout, run.record, extent);
    struct heap_place place = extent->place;
    if (!extent->is_slab)
        return place;
    uint64_t index = (address - place.start) / place.most;
    if (index >= extent->block_count)
        return (struct heap_place){BLOCK_UNKNOWN};
    place.start += index * place.most;
    place.status = extent->free_bits[index / 64] >> index % 64 & 1 ? BLOCK_FREE : BLOCK_INSIDE;
    return place;
}

static void confirm(struct heap_view *view)
{
    drop_cached(view, true);
}

const struct allocator jemalloc_allocator = {is_in,   jemalloc_sift_caches,       open_heap, locate,
                                             confirm, .leaves_freed_intact = true};
