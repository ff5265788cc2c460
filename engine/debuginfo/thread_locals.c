#include "debuginfo/thread_locals.h"

#include "debuginfo/symbols.h"

#include <link.h>

enum { MOST_THREADS = 1 << 20, MOST_MODULES = 1 << 16, TABLE_ENTRY = 2 * WORD_SIZE };

/// 0 if no module has the symbol.
static uint64_t address_of(const struct program *program, const char *name)
{
    struct symbol symbol;
    VECTOR_EACH (module, &program->modules)
        if (module_has_symbol_with(*module, name) && module_find_symbol(*module, name, &symbol))
            return symbol.range.start;
    return 0;
}

static uint64_t word_at(const struct program *program, uint64_t address)
{
    uint64_t word;
    return program_read(program, address, &word, sizeof word) ? word : 0;
}

static bool read_offset(const struct program *program, const char *name, int64_t *offset)
{
    struct {
        int32_t bits, count, offset;
    } field;
    uint64_t address = address_of(program, name);
    if (!address || !program_read(program, address, &field, sizeof field))
        return false;
    *offset = field.offset;
    return true;
}

/// A dynamic program has the lists in the loader's data.
static uint64_t find_list(const struct program *program, const char *name, const char *member)
{
    int64_t offset;
    uint64_t loader = address_of(program, "_rtld_global");
    return loader && read_offset(program, member, &offset) ? loader + offset
                                                           : address_of(program, name);
}

bool program_list_thread_storage(struct program *program, thread_storage_list *threads)
{
    uint64_t lists[] = {
        find_list(program, "_dl_stack_user", "_thread_db_rtld_global__dl_stack_user"),
        find_list(program, "_dl_stack_used", "_thread_db_rtld_global__dl_stack_used")};
    int64_t link, id, table;
    threads->count = 0;
    if (!lists[0] || !lists[1] || !read_offset(program, "_thread_db_pthread_list", &link) ||
        !read_offset(program, "_thread_db_pthread_tid", &id) ||
        !read_offset(program, "_thread_db_pthread_dtvp", &table))
        return false;
    CLEANUP(word_map_deinit) struct word_map seen = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (uint64_t node = word_at(program, lists[i]);
             node && node != lists[i] && !word_map_get(&seen, node) && seen.count < MOST_THREADS;
             node = word_at(program, node)) {
            struct thread_storage thread = {(int)word_at(program, node - link + id),
                                            word_at(program, node - link + table)};
            // One that has ended, and has not been joined, has no id.
            if (!arena_check(&program->arena, word_map_set(&seen, node, true) &&
                                                  (thread.id <= 0 || vector_push(threads, thread))))
                return false;
        }
    }
    return true;
}

uint64_t module_storage_index(const struct module *module)
{
    const struct program *program = module->program;
    int64_t index;
    if (module == program->main)
        return 1;
    uint64_t debug = address_of(program, "_r_debug");
    if (!debug || !read_offset(program, "_thread_db_link_map_l_tls_modid", &index))
        return 0;
    uint64_t map = word_at(program, debug + offsetof(struct r_debug, r_map));
    for (int left = MOST_MODULES; map && left--;
         map = word_at(program, map + offsetof(struct link_map, l_next)))
        if (range_contains(module->range, word_at(program, map + offsetof(struct link_map, l_ld))))
            return word_at(program, map + index);
    return 0;
}

uint64_t thread_storage_block(const struct program *program, const struct thread_storage *thread,
                              uint64_t index)
{
    uint64_t length = word_at(program, thread->blocks - TABLE_ENTRY);
    uint64_t block = index <= length ? word_at(program, thread->blocks + index * TABLE_ENTRY) : 0;
    return block == UINT64_MAX ? 0 : block;
}
