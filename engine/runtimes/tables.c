#include "runtimes/tables.h"

#include "base/error.h"
#include "target/gather.h"

#include <inttypes.h>

enum { LARGEST_RECORD = 4096, BUFFER_BYTES = 128 << 10 };

static const size_t record_sizes[] = {
    [ASCOPE_TABLE_TASKS] = sizeof(struct ascope_task_record),
    [ASCOPE_TABLE_QUEUES] = sizeof(struct ascope_queue_record),
    [ASCOPE_TABLE_RESOURCES] = sizeof(struct ascope_resource_record),
    [ASCOPE_TABLE_HOLDS] = sizeof(struct ascope_hold_record),
};

static void warn_of_damage(struct program *program)
{
    program_warn(program,
                 error_format(ASCOPE_BAD_INPUT,
                              program->target->is_truncated
                                  ? "take the core again"
                                  : "look for a stray write in the program, or take the core again",
                              "the task tables of %s are damaged, so tasks may be missing",
                              program->target->label));
}

static bool is_usable(struct program *program, const struct module *module, uint64_t address)
{
    struct ascope_registry registry;
    if (!program_read(program, address, &registry, sizeof registry) ||
        registry.magic != ASCOPE_REGISTRY_MAGIC) {
        warn_of_damage(program);
        return false;
    }
    if (registry.version != ASCOPE_ABI_VERSION) {
        program_warn(program,
                     error_format(ASCOPE_UNSUPPORTED, "use a newer awaitscope",
                                  "%s keeps its tasks in tables of version %" PRIu32 ", not %d",
                                  module->path, registry.version, ASCOPE_ABI_VERSION));
        return false;
    }
    if (registry.dropped)
        program_warn(program, error_format(ASCOPE_NO_MEMORY, "give the program more memory",
                                           "%s ran out of memory for its tables, so %" PRIu64
                                           " tasks, names or waits went unrecorded",
                                           module->path, registry.dropped));
    return true;
}

void tables_init(struct tables *tables, struct program *program)
{
    *tables = (struct tables){program};
    for (int is_main = 1; is_main >= 0; is_main--) {
        VECTOR_EACH (module, &program->modules) {
            uint64_t note = (*module == program->main) == is_main
                                ? module_find_note(*module, ASCOPE_NOTE_NAME, ASCOPE_NOTE_REGISTRY)
                                : 0;
            const uint8_t *distance = note ? module_bytes(*module, note, sizeof(int32_t)) : NULL;
            uint64_t address =
                distance ? note + sign_extend(load_unsigned(distance, sizeof(int32_t)), 32) : 0;
            if (address && is_usable(program, *module, address))
                arena_check(&program->arena, vector_push(&tables->registries, address));
        }
    }
}

void tables_deinit(struct tables *tables)
{
    free(tables->registries.items);
}

/// A chunk may be newer than the list of the target's memory, and it leads to all the older ones.
static bool read_chunk(struct ascope_target *target, uint64_t address, struct ascope_chunk *chunk)
{
    return target_read_touched(target, address, chunk, sizeof *chunk);
}

/// How much of a range can be read, from its start on. The rest of a chunk is newer than the
/// capture, or else lost from a core.
static uint64_t readable_size(const struct ascope_target *target, uint64_t start, uint64_t size)
{
    uint64_t end = start;
    for (uint64_t last = 0; end != last && end - start < size;) {
        last = end;
        end = target_readable(target, end, size - (end - start)).end;
    }
    return end - start;
}

typedef VECTOR(struct range) range_list;

/// The records of each chunk, the newest first. False if the list is broken.
static bool list_chunks(struct program *program, struct ascope_table table, range_list *chunks)
{
    CLEANUP(word_map_deinit) struct word_map seen = {0};
    for (struct ascope_chunk chunk = {table.newest}; chunk.older;) {
        uint64_t address = chunk.older, start = address + sizeof chunk;
        if (word_map_get(&seen, address) || !read_chunk(program->target, address, &chunk) ||
            chunk.used > chunk.capacity)
            return false;
        uint64_t size = readable_size(program->target, start, chunk.used * table.record_size);
        if (!arena_check(&program->arena,
                         word_map_set(&seen, address, true) &&
                             vector_push(chunks, {start, start + size - size % table.record_size})))
            break;
    }
    return true;
}

static void read_table(struct program *program, uint32_t copy, enum ascope_table_kind kind,
                       struct ascope_table table, entry_list *entries)
{
    AUTO_VECTOR range_list chunks = {0};
    if (table.record_size < record_sizes[kind] || table.record_size > LARGEST_RECORD ||
        !list_chunks(program, table, &chunks))
        warn_of_damage(program);
    size_t count = entries->count;
    VECTOR_EACH (chunk, &chunks)
        count += (chunk->end - chunk->start) / table.record_size;
    AUTO_FREE uint8_t *buffer =
        chunks.count ? calloc(1, BUFFER_BYTES + sizeof(struct table_entry)) : NULL;
    if (!chunks.count || !arena_check(&program->arena, buffer && vector_reserve(entries, count)))
        return;
    page_warmer_expect(&program->warmer, entries, count - entries->count);

    size_t step = BUFFER_BYTES - BUFFER_BYTES % table.record_size;
    bool is_damaged = false;
    while (chunks.count) {
        struct range chunk = chunks.items[--chunks.count];
        for (uint64_t start = chunk.start; start < chunk.end; start += step) {
            size_t size = MIN(step, chunk.end - start);
            bool is_read = target_read(program->target, start, buffer, size);
            for (size_t at = 0; is_read && at < size; at += table.record_size) {
                unsigned state = load_word(buffer + at) & ASCOPE_STATUS_STATE_MASK;
                is_damaged |= state > ASCOPE_RECORD_FINISHED;
                if (state == ASCOPE_RECORD_FREE || state > ASCOPE_RECORD_FINISHED)
                    continue;
                struct table_entry *entry = &entries->items[entries->count++];
                entry->address = start + at;
                entry->copy = copy;
                entry->has_changed = entry->has_new_labels = entry->is_gone = false;
                // A size that is known here takes no call. The buffer has room for the excess.
                memcpy(&entry->task, buffer + at, sizeof entry->task);
            }
        }
    }
    if (is_damaged)
        warn_of_damage(program);
}

void tables_read(const struct tables *tables, enum ascope_table_kind kind, entry_list *entries)
{
    for (size_t copy = 0; copy < tables->registries.count; copy++) {
        struct ascope_registry registry;
        if (program_read(tables->program, tables->registries.items[copy], &registry,
                         sizeof registry))
            read_table(tables->program, copy, kind, registry.tables[kind], entries);
    }
}

struct rereading {
    enum ascope_table_kind kind;
    struct table_entry *entries;
    const uint32_t *indices;
};

static struct table_entry *entry_at(const struct rereading *rereading, size_t index)
{
    return &rereading->entries[rereading->indices ? rereading->indices[index] : index];
}

static struct range locate_entry(void *context, size_t index)
{
    const struct rereading *rereading = context;
    uint64_t address = entry_at(rereading, index)->address;
    return (struct range){address, address + record_sizes[rereading->kind]};
}

static void compare_entry(void *context, size_t index, const uint8_t *bytes)
{
    const struct rereading *rereading = context;
    struct table_entry *entry = entry_at(rereading, index);
    size_t size = record_sizes[rereading->kind];
    if (rereading->kind == ASCOPE_TABLE_QUEUES) // its counters say nothing of it
        size = offsetof(struct ascope_queue_record, back);
    entry->has_changed = !bytes || memcmp(bytes, &entry->task, size) != 0;
    entry->has_new_labels = false;
    if (!entry->has_changed)
        return;
    struct ascope_task_record now = {0};
    if (bytes && rereading->kind == ASCOPE_TABLE_TASKS)
        memcpy(&now, bytes, sizeof now);
    entry->is_gone |= !(now.status & ASCOPE_STATUS_STATE_MASK) || now.id != entry->task.id;
    if (entry->is_gone)
        return;
    entry->has_new_labels = now.name != entry->task.name || now.context != entry->task.context;
    // A wake alone moves nothing.
    entry->task.is_woken = now.is_woken;
    entry->has_changed = memcmp(&now, &entry->task, sizeof now) != 0;
    entry->task = now;
}

void tables_read_again(const struct tables *tables, enum ascope_table_kind kind,
                       struct table_entry *entries, const uint32_t *indices, size_t count)
{
    struct rereading rereading = {kind, entries, indices};
    struct gather gather = {count, locate_entry, compare_entry, &rereading};
    arena_check(&tables->program->arena, !target_gather(tables->program->target, &gather));
}
