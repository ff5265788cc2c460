#include "code/sandbox.h"

void sandbox_deinit(struct sandbox *sandbox)
{
    arena_deinit(&sandbox->pages);
    word_map_deinit(&sandbox->page_at);
    free(sandbox->changes.items);
}

static uint8_t *locate(struct sandbox *sandbox, uint64_t address)
{
    uint64_t start = address & -(uint64_t)PAGE_BYTES;
    uint8_t *page = word_map_get_pointer(&sandbox->page_at, start);
    if (page)
        return page + (address - start);
    uint8_t bytes[PAGE_BYTES] = {0};
    if (!sandbox_is_private(start) && !program_read(sandbox->program, start, bytes, sizeof bytes)) {
        // The last page of a file's constants, which a core leaves out.
        const struct module *module = program_module_at(sandbox->program, address);
        if (!module || !module_bytes(module, address, 1))
            return NULL;
        for (size_t at = 0; at < sizeof bytes; at++) {
            const uint8_t *byte = module_bytes(module, start + at, 1);
            bytes[at] = byte ? *byte : 0;
        }
    }
    page = arena_copy(&sandbox->pages, bytes, sizeof bytes);
    return arena_check(&sandbox->program->arena,
                       page && word_map_set(&sandbox->page_at, start, (uintptr_t)page))
               ? page + (address - start)
               : NULL;
}

static bool transfer(struct sandbox *sandbox, uint64_t address, size_t size, uint64_t *value,
                     bool is_store)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, PAGE_BYTES - (address + done) % PAGE_BYTES);
        uint8_t *place = locate(sandbox, address + done), *own = (uint8_t *)value + done;
        if (!place)
            return false;
        memcpy(is_store ? place : own, is_store ? own : place, part);
    }
    return true;
}

bool sandbox_load(struct sandbox *sandbox, uint64_t address, size_t size, uint64_t *value)
{
    *value = 0;
    return transfer(sandbox, address, size, value, false);
}

bool sandbox_store(struct sandbox *sandbox, uint64_t address, size_t size, uint64_t value)
{
    struct change change = {address, 0, size, sandbox->keeps_changes};
    return sandbox_load(sandbox, address, size, &change.before) &&
           arena_check(&sandbox->program->arena, vector_push(&sandbox->changes, change)) &&
           transfer(sandbox, address, size, &value, true);
}

void sandbox_undo(struct sandbox *sandbox, size_t first)
{
    struct change *changes = sandbox->changes.items;
    for (size_t i = sandbox->changes.count; i-- > first;)
        if (!changes[i].is_kept)
            transfer(sandbox, changes[i].address, changes[i].size, &changes[i].before, true);
    size_t count = first;
    for (size_t i = first; i < sandbox->changes.count; i++)
        if (changes[i].is_kept)
            changes[count++] = changes[i];
    sandbox->changes.count = count;
}

void sandbox_reset(struct sandbox *sandbox)
{
    VECTOR_EACH (change, &sandbox->changes)
        change->is_kept = false;
    sandbox_undo(sandbox, 0);
}
