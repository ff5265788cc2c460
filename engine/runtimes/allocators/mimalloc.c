/// mimalloc links every block that it frees through its first word, whatever its size and whichever
/// thread frees it. So a frame that still looks suspended has not been freed, and the records of
/// its pages, which change with most releases, need not be read.
#include "debuginfo/symbols.h"
#include "runtimes/allocators/allocator.h"

enum { WIDEST_GUARD = 64 << 10, BLOCK_ALIGNMENT = 16 };

static bool is_in(const struct module *module)
{
    struct symbol symbol;
    return module_has_symbol_with(module, "mi_free") &&
           module_find_symbol(module, "mi_free", &symbol);
}

struct mimalloc {
    struct range last; ///< a mapping that has been found to be the heap's
};

static bool open_heap(struct heap_view *view)
{
    view->is_partial = true;
    return (view->own = arena_allocate(&view->arena, sizeof(struct mimalloc)));
}

static struct heap_place locate(struct heap_view *view, uint64_t address)
{
    struct mimalloc *heap = view->own;
    const struct ascope_target *target = view->program->target;
    if (!range_contains(heap->last, address)) {
        const struct mapping *mapping = target_mapping_at(target, address);
        if (!heap_may_hold(view, address) || target_may_be_stack(target, mapping, WIDEST_GUARD) ||
            program_module_at(view->program, address))
            return (struct heap_place){BLOCK_OUTSIDE};
        heap->last = mapping->range;
    }
    return (struct heap_place){BLOCK_INSIDE,
                               address,
                               0,
                               UINT32_MAX,
                               .is_told_by_first_word = true,
                               .may_be_padded = address % (2UL * BLOCK_ALIGNMENT) == 0};
}

const struct allocator mimalloc_allocator = {is_in, .open = open_heap, .locate = locate};
