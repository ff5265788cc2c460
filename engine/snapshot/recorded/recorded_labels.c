/// The blocks that records point at. A runtime may free one at any moment, so each is checked.
#include "snapshot/recorded/recorded.h"
#include "snapshot/walker.h"
#include "target/gather.h"

enum { USUAL_BLOCK = 128, LARGEST_BLOCK = 64 << 20, HEADER = sizeof(struct ascope_strings) };

enum block_kind { BLOCK_NAME, BLOCK_CONTEXT, BLOCK_WAITS };

struct block {
    uint64_t address;
    uint32_t task;
    enum block_kind kind;
};

struct label_reader {
    struct walker *walker;
    VECTOR(struct block) blocks;
    VECTOR(uint8_t) overflow;
};

/// A block's contents, of which the first `size` bytes with the header are at hand. `size` receives
/// their size. NULL if they cannot be read.
static const uint8_t *read_contents(struct label_reader *reader, const struct block *block,
                                    const uint8_t *bytes, size_t *size)
{
    if (!bytes || *size < HEADER)
        return NULL;
    _Static_assert(offsetof(struct ascope_strings, size) ==
                           offsetof(struct ascope_wait_list, count) &&
                       sizeof(struct ascope_wait_list) == HEADER,
                   "the two headers are read alike");
    size_t at_hand = *size - HEADER;
    *size = load_unsigned(bytes + offsetof(struct ascope_strings, size), sizeof(uint32_t)) *
            (block->kind == BLOCK_WAITS ? WORD_SIZE : 1);
    if (*size <= at_hand)
        return bytes + HEADER;
    struct ascope_target *target = reader->walker->target;
    return *size <= LARGEST_BLOCK &&
                   target_extent_at(target, block->address + HEADER + *size - 1) &&
                   walker_check(reader->walker, vector_reserve(&reader->overflow, *size)) &&
                   target_read(target, block->address + HEADER, reader->overflow.items, *size)
               ? reader->overflow.items
               : NULL;
}

static const char *keep_name(struct walker *walker, const uint8_t *text, size_t size)
{
    return size && memchr(text, 0, size) == text + size - 1 ? arena_copy(walker->kept, text, size)
                                                            : NULL;
}

static struct ascope_span keep_context(struct walker *walker, const uint8_t *bytes, size_t size)
{
    typeof(walker->context_values) *values = &walker->context_values;
    size_t first = values->count;
    const char *text = size && !bytes[size - 1] ? arena_copy(walker->kept, bytes, size) : NULL;
    for (size_t at = 0; text && at < size;) {
        size_t value = at + strlen(text + at) + 1;
        if (value == size || !walker_check(walker, vector_push(values, {text + at, text + value})))
            break;
        at = value + strlen(text + value) + 1;
    }
    return (struct ascope_span){first, values->count - first};
}

static struct ascope_span keep_waits(struct walker *walker, const uint8_t *bytes, size_t size)
{
    typeof(walker->recorded->listed_waits) *waits = &walker->recorded->listed_waits;
    size_t first = waits->count;
    for (size_t at = 0; at < size; at += WORD_SIZE)
        walker_check(walker, vector_push(waits, load_word(bytes + at)));
    return (struct ascope_span){first, waits->count - first};
}

static struct range locate_block(void *context, size_t index)
{
    const struct label_reader *reader = context;
    return target_readable(reader->walker->target, reader->blocks.items[index].address,
                           USUAL_BLOCK);
}

static void read_block(void *context, size_t index, const uint8_t *bytes)
{
    struct label_reader *reader = context;
    struct walker *walker = reader->walker;
    const struct block *block = &reader->blocks.items[index];
    struct ascope_task_details *all = walker->recorded->details, *details = &all[block->task];
    size_t size = locate_block(context, index).end - block->address;
    // A context is shared by all the tasks that inherit it.
    bool is_shared = index && block->kind == BLOCK_CONTEXT && block[-1].kind == BLOCK_CONTEXT &&
                     block[-1].address == block->address && all[block[-1].task].context.count;
    if (is_shared)
        details->context = all[block[-1].task].context;
    else if (!(bytes = read_contents(reader, block, bytes, &size)))
        walker->recorded->tasks[block->task].has_missed = true;
    else if (block->kind == BLOCK_NAME)
        details->name = keep_name(walker, bytes, size);
    else if (block->kind == BLOCK_CONTEXT)
        details->context = keep_context(walker, bytes, size);
    else
        details->waits = keep_waits(walker, bytes, size);
}

void recorded_read_labels(struct walker *walker, const uint32_t *indices, size_t count)
{
    struct label_reader reader = {walker};
    for (const uint32_t *index = indices; index < indices + count; index++) {
        const struct table_entry *entry = &walker->recorded->entries.items[*index];
        uint64_t addresses[] = {[BLOCK_NAME] = entry->task.name,
                                [BLOCK_CONTEXT] = entry->task.context,
                                [BLOCK_WAITS] = entry_wait_list(entry)};
        walker->recorded->details[*index] = (struct ascope_task_details){0};
        for (size_t kind = 0; kind < COUNT_OF(addresses); kind++)
            if (addresses[kind])
                walker_check(walker, vector_push(&reader.blocks, {addresses[kind], *index, kind}));
    }
    struct gather gather = {reader.blocks.count, locate_block, read_block, &reader};
    walker_check(walker,
                 vector_sort_by_key(&reader.blocks) && !target_gather(walker->target, &gather));
    free(reader.blocks.items);
    free(reader.overflow.items);
}

const char *recorded_read_name(struct walker *walker, uint64_t address)
{
    struct label_reader reader = {walker};
    uint8_t start[USUAL_BLOCK];
    size_t size = target_readable(walker->target, address, sizeof start).end - address;
    const uint8_t *text = target_read(walker->target, address, start, size)
                              ? read_contents(&reader, &(struct block){address}, start, &size)
                              : NULL;
    const char *name = text ? keep_name(walker, text, size) : NULL;
    free(reader.overflow.items);
    return name;
}
