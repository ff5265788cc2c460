#include "runtimes/allocators/heap.h"

#include "base/text.h"
#include "debuginfo/symbols.h"
#include "runtimes/allocators/allocator.h"
#include "runtimes/allocators/glibc_heap.h"
#include "runtimes/allocators/pools.h"
#include "runtimes/allocators/spare_storage.h"

enum {
    LARGEST_TRAILER = 64, // what an operator new may add to a frame for its own use
    LARGEST_SMALL_BLOCK = 32 << 10,
};

static const struct allocator *const allocators[] = {&jemalloc_allocator, &tcmalloc_allocator,
                                                     &mimalloc_allocator, &musl_allocator};

static bool is_glibc(const struct module *module)
{
    struct symbol symbol;
    return module_find_symbol(module, "__libc_malloc", &symbol) &&
           module_find_symbol(module, "__curbrk", &symbol);
}

/// The module that the dynamic linker has bound another's calls of a function to, or NULL.
static struct module *find_bound(struct module *caller, const char *name)
{
    struct program *program = caller->program;
    module_import_at(caller, 0);
    for (size_t i = 0; i < caller->imports.capacity; i++) {
        uint64_t slot = caller->imports.entries[i].key, address;
        if (!caller->imports.entries[i].value ||
            !text_equals(module_import_at(caller, slot), name) ||
            !target_read(program->target, slot, &address, sizeof address))
            continue;
        struct module *module =
            program_module_at(program, program_original_of(program, address) ?: address);
        struct symbol symbol;
        if (module && module_find_symbol(module, name, &symbol))
            return module;
    }
    return NULL;
}

/// NULL if it cannot be told which of several the program uses.
static struct module *find_malloc(struct program *program)
{
    struct module *libc = NULL, *other = NULL;
    size_t other_count = 0;
    struct symbol symbol;
    VECTOR_EACH (module, &program->modules) {
        if (!module_find_symbol(*module, "malloc", &symbol))
            continue;
        if (is_glibc(*module)) {
            libc = *module;
        } else if (!module_find_symbol(*module, "_rtld_global", &symbol)) {
            if (*module == program->main)
                return *module;
            other = *module;
            other_count++;
        }
    }
    // glibc too calls the malloc that has won.
    return !other ? libc : libc ? find_bound(libc, "malloc") : other_count > 1 ? NULL : other;
}

static const struct allocator *allocator_in(const struct module *module)
{
    for (size_t i = 0; module && i < COUNT_OF(allocators); i++)
        if (allocators[i]->is_in(module))
            return allocators[i];
    return NULL;
}

/// An allocator that comes in with a library is too late to replace malloc, but may be in time to
/// replace operator new. Returns that one, or else malloc's.
static struct module *find_new(struct program *program, struct module *with_malloc)
{
    struct symbol symbol;
    VECTOR_EACH (module, &program->modules) {
        if (*module == with_malloc || *module == program->main ||
            !module_find_symbol(*module, "malloc", &symbol) ||
            !module_find_symbol(*module, "_Znwm", &symbol))
            continue;
        VECTOR_EACH (caller, &program->modules)
            if (*caller != *module && find_bound(*caller, "_Znwm") == *module)
                return *module;
    }
    return with_malloc;
}

const struct module *heap_find_glibc(struct program *program)
{
    const struct module *module = find_new(program, find_malloc(program));
    // A static program has both, if another malloc was linked before glibc's.
    return module && is_glibc(module) && !allocator_in(module) ? module : NULL;
}

void heap_identify(struct frame_table *table)
{
    struct module *with_malloc = find_malloc(table->catalog->program);
    struct module *module = find_new(table->catalog->program, with_malloc);
    table->has_second_heap = module != with_malloc;
    table->allocator = allocator_in(module);
    table->heap_module = table->allocator || (module && is_glibc(module)) ? module : NULL;
    table->seeks_spare_storage =
        (table->allocator && table->allocator->leaves_freed_intact) ||
        module_has_symbol_with(table->catalog->program->main, "synchronized_pool_resource");
}

void heap_sift(struct frame_table *table, size_t job, const struct read_request *read, size_t own,
               const frame_list *frames, size_t earlier)
{
    if (table->heap_module && !table->allocator)
        chunk_trail_follow(&table->trails[job], read, own, frames->items, earlier, frames->count);
    else if (table->allocator && table->allocator->sift)
        table->allocator->sift(&table->signs[job], read, own);
    if (table->seeks_spare_storage)
        spare_storage_sift(&table->signs[job], read, own);
}

bool heap_search_variables(struct heap_view *view,
                           bool (*takes)(void *context, uint64_t address, uint64_t word),
                           void *context)
{
    struct ascope_target *target = view->program->target;
    uint64_t words[PAGE_BYTES / WORD_SIZE];
    VECTOR_EACH (extent, &target->extents) {
        uint64_t start = MAX(extent->range.start, view->module->range.start);
        uint64_t end = extent->writable ? MIN(extent->range.end, view->module->range.end) : 0;
        for (uint64_t at = start & -(uint64_t)WORD_SIZE; at < end; at += sizeof words) {
            size_t size = MIN(sizeof words, end - at);
            size_t count = target_read(target, at, words, size) ? size / WORD_SIZE : 0;
            for (size_t i = 0; i < count; i++)
                if (words[i] && takes(context, at + i * WORD_SIZE, words[i]))
                    return true;
        }
    }
    return false;
}

static enum block_status judge_place(const struct found_frame *frame, struct heap_place place)
{
    const struct frame_type *type = frame->state->type;
    // A small frame that had been freed would not have been found, so the sizes may be misread.
    if (place.is_told_by_first_word && place.start != frame->address &&
        type->extent <= LARGEST_SMALL_BLOCK)
        return BLOCK_UNKNOWN;
    if (place.status != BLOCK_INSIDE || place.start != frame->address)
        return place.status;
    // DWARF may round a size up by a word.
    if (place.most + WORD_SIZE < type->extent)
        return BLOCK_INSIDE;
    // The last block of a free list starts with a null, as does a frame that has finished.
    if (place.is_told_by_first_word)
        return frame->state->kind == ASCOPE_SITE_DONE ||
                       (place.may_be_padded && type->may_be_padded)
                   ? BLOCK_UNKNOWN
                   : BLOCK_OWN;
    if (type->release != RELEASE_TO_HEAP || !type->size || place.least <= type->size + WORD_SIZE)
        return BLOCK_OWN;
    return place.least <= type->size + LARGEST_TRAILER ? BLOCK_UNKNOWN : BLOCK_INSIDE;
}

static bool ask_allocator(struct heap_view *view)
{
    const struct allocator *allocator = view->table->allocator;
    view->reader = value_reader_create(view->program);
    bool is_open = arena_check(&view->arena, view->reader) && view->table->frames.count &&
                   (!allocator->open || allocator->open(view));
    VECTOR_EACH (frame, &view->table->frames)
        frame->block =
            is_open ? judge_place(frame, allocator->locate(view, frame->address)) : BLOCK_UNKNOWN;
    if (is_open && allocator->confirm)
        allocator->confirm(view);
    return is_open;
}

bool heap_classify_frames(struct frame_table *table)
{
    struct heap_view view = {table->catalog->program, table->heap_module, table};
    bool is_known = table->allocator ? ask_allocator(&view)
                                     : table->heap_module && glibc_classify_frames(table);
    pools_classify_frames(table);
    if (table->seeks_spare_storage)
        spare_storage_suspect(table, table->allocator && is_known ? &view : NULL);
    arena_check(&view.program->arena, !view.arena.failed);
    arena_deinit(&view.arena);
    free(view.reader);
    return is_known && !view.is_partial && !table->has_second_heap;
}
