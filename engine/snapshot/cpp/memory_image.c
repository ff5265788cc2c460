#include "snapshot/cpp/memory_image.h"

#include "base/text.h"
#include "debuginfo/symbols.h"
#include "runtimes/allocators/glibc_heap.h"

enum { LARGEST_IMAGE = 256 << 20, DEQUE_NODE = 512, BLOCK_SLACK = 48 };

void memory_image_deinit(struct memory_image *image)
{
    free(image->parts.items);
    free(image->blocks.items);
    free(image->used.items);
    free(image->words);
}

uint64_t memory_image_word(const struct memory_image *image, uint64_t address)
{
    const struct image_part *part = vector_floor(&image->parts, address);
    return part && address < part->range.end
               ? part->words[(address - part->range.start) / WORD_SIZE]
               : 0;
}

struct image_block *memory_image_block(const struct memory_image *image, uint64_t address)
{
    if (!image->blocks.count || address >= vector_last(&image->blocks)->range.end)
        return NULL;
    struct image_block *block = vector_floor(&image->blocks, address);
    return block && address < block->range.end ? block : NULL;
}

static bool copy_parts(struct memory_image *image)
{
    struct ascope_target *target = image->walker->target;
    uint64_t size = 0;
    VECTOR_EACH (extent, &target->extents) {
        struct range range = {roundup(extent->range.start, WORD_SIZE),
                              extent->range.end & -(uint64_t)WORD_SIZE};
        if (extent->writable && range.start < range.end) {
            size += range.end - range.start;
            if (!walker_check(image->walker, vector_push(&image->parts, {range})))
                return false;
        }
    }
    if (!size || size > LARGEST_IMAGE || target->is_truncated ||
        !walker_check(image->walker, (image->words = malloc(size))))
        return false;
    uint64_t *next = image->words;
    VECTOR_EACH (part, &image->parts) {
        part->words = next;
        next += (part->range.end - part->range.start) / WORD_SIZE;
        if (!target_read(target, part->range.start, part->words,
                         part->range.end - part->range.start))
            return false;
    }
    return true;
}

/// A block in a thread's cache or a fast bin starts with a link to the next of its size, which is
/// scrambled with its own address.
static bool is_cached(const struct memory_image *image, const struct image_block *block)
{
    uint64_t next = memory_image_word(image, block->range.start) ^ block->range.start >> 12;
    // A fast bin's link is to the chunk's header.
    const struct image_block *other = memory_image_block(image, next + CHUNK_HEADER_SIZE);
    return !next ||
           (other && other != block && next % CHUNK_HEADER_SIZE == 0 &&
            other->range.start - next <= CHUNK_HEADER_SIZE &&
            other->range.end - other->range.start == block->range.end - block->range.start &&
            !memory_image_block(image, memory_image_word(image, block->range.start)));
}

static bool is_sole_share(const struct memory_image *image, const struct image_block *block)
{
    // libstdc++ counts one owner and one observer, after the table of virtual functions.
    if (memory_image_word(image, block->range.start + WORD_SIZE) != (UINT64_C(1) << 32 | 1))
        return false;
    uint64_t table = memory_image_word(image, block->range.start);
    struct module *module = program_module_at(&image->walker->program, table);
    const struct symbol *symbol = module ? module_variable_at(module, table) : NULL;
    return symbol && text_contains(symbol->name, "_Sp_counted_ptr_inplace");
}

static bool list_blocks(struct memory_image *image)
{
    AUTO_VECTOR heap_block_list found = {0};
    if (!glibc_list_blocks(&image->walker->program, &found))
        return true;
    VECTOR_EACH (block, &found)
        if (!vector_push(&image->blocks, {block->range, block->is_free}))
            return false;
    VECTOR_EACH (block, &image->blocks) {
        block->is_free = block->is_free || is_cached(image, block);
        block->is_sole_share = !block->is_free && is_sole_share(image, block);
    }
    return true;
}

/// A thread may also run on a stack in the heap or among globals, with data below it. The main
/// stack lies above all modules, and the others above a guard page, which a core may leave out.
static bool is_only_a_stack(const struct walker *walker, const struct mapping *mapping)
{
    if (mapping == walker->target->mappings.items)
        return false;
    const struct mapping *below = mapping - 1;
    uint64_t gap = mapping->range.start - below->range.end;
    bool is_highest = gap;
    VECTOR_EACH (module, &walker->program.modules)
        is_highest &= (*module)->range.start < mapping->range.start ||
                      (*module)->range.start == walker->target->vdso_address;
    return is_highest || gap == PAGE_BYTES || (!gap && !below->writable && !below->path);
}

/// Where the part of a stack starts that may have a live pointer. The C library's frames are mostly
/// leftovers of earlier calls, and all that their caller gets back from them is its registers.
static uint64_t live_top(const struct walker *walker, const struct native_stack *stack)
{
    VECTOR_EACH (frame, &stack->frames) {
        const struct module *module = program_module_at(&walker->program, frame->code);
        if (!module || !text_starts_with(basename(module->path), "libc.so"))
            return frame->registers.values[STACK_POINTER] -
                   (frame == stack->frames.items ? RED_ZONE : 0);
        // A signal's frame has all registers of the code that it interrupted.
        if (frame != vector_last(&stack->frames) &&
            frame[1].code == frame[1].registers.values[PROGRAM_COUNTER])
            break;
    }
    return stack->frames.items->registers.values[STACK_POINTER] - RED_ZONE;
}

static bool list_used(struct memory_image *image)
{
    const struct walker *walker = image->walker;
    AUTO_VECTOR VECTOR(struct range) unused = {0};
    bool fits = true;
    VECTOR_EACH (block, &image->blocks)
        fits &= !block->is_free || vector_push(&unused, block->range);
    VECTOR_EACH (stack, &walker->stacks) {
        uint64_t top = native_stack_range(stack, walker->target).start;
        const struct mapping *mapping = top ? target_mapping_at(walker->target, top) : NULL;
        fits &= !mapping || !is_only_a_stack(walker, mapping) ||
                vector_push(&unused,
                            {mapping->range.start, live_top(walker, stack) & -(uint64_t)WORD_SIZE});
    }
    fits = fits && vector_sort_by_key(&unused);
    size_t next = 0;
    VECTOR_EACH (part, &image->parts) {
        for (uint64_t at = part->range.start; fits && at < part->range.end;) {
            while (next < unused.count && unused.items[next].end <= at)
                next++;
            struct range gap =
                next < unused.count ? unused.items[next] : (struct range){UINT64_MAX, UINT64_MAX};
            fits =
                gap.start <= at || vector_push(&image->used, {at, MIN(gap.start, part->range.end)});
            at = gap.end;
        }
    }
    return fits;
}

static void note_storage(struct image_block *block, uint64_t container, struct range filled,
                         uint64_t end)
{
    block->storage_end = end;
    if (!block->container) {
        block->maybe_filled = block->filled = filled;
        block->lowest_container = container;
    }
    block->container = container;
    block->maybe_filled = (struct range){MIN(block->maybe_filled.start, filled.start),
                                         MAX(block->maybe_filled.end, filled.end)};
    block->filled =
        (struct range){MAX(block->filled.start, filled.start), MIN(block->filled.end, filled.end)};
}

static struct image_block *storage_at(const struct memory_image *image, uint64_t start,
                                      uint64_t end)
{
    struct image_block *block = start < end ? memory_image_block(image, start) : NULL;
    return block && !block->is_free && block->range.start == start &&
                   block->range.end - end < BLOCK_SLACK
               ? block
               : NULL;
}

/// libstdc++'s deque has a map of nodes, and an iterator each for its start and its end.
struct deque {
    uint64_t map, map_size;
    struct {
        uint64_t current, first, last, node;
    } ends[2];
};

static bool note_deque(struct memory_image *image, uint64_t address, const uint64_t *words)
{
    struct deque deque;
    memcpy(&deque, words, sizeof deque);
    uint64_t node_size = deque.ends[0].last - deque.ends[0].first;
    for (size_t i = 0; i < 2; i++)
        if (deque.ends[i].last - deque.ends[i].first != node_size || node_size > DEQUE_NODE ||
            deque.ends[i].current - deque.ends[i].first >= node_size ||
            (deque.ends[i].node - deque.map) / WORD_SIZE >= MIN(deque.map_size, LARGEST_IMAGE) ||
            memory_image_word(image, deque.ends[i].node) != deque.ends[i].first)
            return false;
    for (uint64_t node = deque.ends[0].node; node <= deque.ends[1].node; node += WORD_SIZE) {
        uint64_t first = memory_image_word(image, node);
        struct image_block *block = storage_at(image, first, first + node_size);
        if (!block)
            break;
        note_storage(
            block, address,
            (struct range){node == deque.ends[0].node ? deque.ends[0].current : first,
                           node == deque.ends[1].node ? deque.ends[1].current : first + node_size},
            first + node_size);
    }
    return true;
}

static void find_containers(struct memory_image *image, struct range range)
{
    enum { VECTOR_WORDS = 3, DEQUE_WORDS = sizeof(struct deque) / WORD_SIZE };
    const struct image_part *part = vector_floor(&image->parts, range.start);
    const uint64_t *words = part->words + (range.start - part->range.start) / WORD_SIZE;
    size_t count = (range.end - range.start) / WORD_SIZE;
    for (size_t i = 0; i + VECTOR_WORDS <= count; i++) {
        uint64_t address = range.start + i * WORD_SIZE;
        if (words[i] < PAGE_BYTES || words[i] % CHUNK_HEADER_SIZE)
            continue;
        if (i + DEQUE_WORDS <= count && note_deque(image, address, words + i)) {
            i += DEQUE_WORDS - 1;
            continue;
        }
        struct image_block *block = words[i] <= words[i + 1] && words[i + 1] <= words[i + 2]
                                        ? storage_at(image, words[i], words[i + 2])
                                        : NULL;
        // A ring buffer has a fourth pointer into its block, and a shared object starts with one
        // to its virtual functions.
        if (block && !range_contains(block->range, memory_image_word(image, address - WORD_SIZE)) &&
            !range_contains(
                block->range,
                memory_image_word(image, address + (uint64_t)VECTOR_WORDS * WORD_SIZE)) &&
            !program_module_at(&image->walker->program, memory_image_word(image, words[i])))
            note_storage(block, address, (struct range){words[i], words[i + 1]}, words[i + 2]);
    }
}

bool memory_image_init(struct memory_image *image, struct walker *walker)
{
    *image = (struct memory_image){walker};
    if (!copy_parts(image) || !walker_check(walker, list_blocks(image) && list_used(image)))
        return false;
    VECTOR_EACH (range, &image->used)
        find_containers(image, *range);
    return true;
}
