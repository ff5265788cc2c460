/// musl's malloc, since its version 1.2.1. A header before each block in use leads to its group,
/// and the group to a record that points back. free() spoils the header, and marks the record.
#include "debuginfo/symbols.h"
#include "runtimes/allocators/allocator.h"

enum { UNIT = 16, LONG_RESERVE = 5, HEADER_SIZE = 4 };

struct group_record {
    uint64_t previous, next, group;
    uint32_t available, freed; ///< a bit for each slot
    uint64_t last_slot : 5, is_freeable : 1, size_class : 6, page_count : 52;
};

struct block_header {
    uint32_t long_offset;
    uint8_t has_long_offset;
    uint8_t slot : 5, reserved : 3;
    uint16_t offset; ///< from the group's first slot, in units
};

static bool is_in(const struct module *module)
{
    struct symbol symbol;
    // The first is the dynamic linker's last stage, and a static program has the second.
    return (module_has_symbol_with(module, "__dls3") &&
            module_find_symbol(module, "__dls3", &symbol)) ||
           (module_has_symbol_with(module, "__malloc_context") &&
            module_find_symbol(module, "__malloc_context", &symbol));
}

/// Eight multiples of the unit, and then four to each doubling, which are trimmed so that a group
/// fits in a larger slot. 0 if the class is not one of those.
static uint64_t slot_size(const struct group_record *record)
{
    static const uint16_t units[] = {1,    2,    3,    4,    5,    6,    7,    8,    9,    10,
                                     12,   15,   18,   20,   25,   31,   36,   42,   50,   63,
                                     72,   84,   102,  127,  146,  170,  204,  255,  292,  340,
                                     409,  511,  584,  682,  818,  1023, 1169, 1364, 1637, 2047,
                                     2340, 2730, 3276, 4095, 4680, 5460, 6552, 8191};
    if (!record->last_slot && record->page_count)
        return (uint64_t)record->page_count * PAGE_BYTES - UNIT;
    return record->size_class < COUNT_OF(units) ? (uint64_t)units[record->size_class] * UNIT : 0;
}

static struct heap_place locate(struct heap_view *view, uint64_t address)
{
    // A frame that is not at the start of a block may be in one that is in use, or not.
    const struct heap_place no_block = {BLOCK_INSIDE};
    struct block_header header;
    if (!value_reader_read(view->reader, address - sizeof header, &header, sizeof header))
        return (struct heap_place){BLOCK_UNKNOWN};
    uint64_t offset =
        (uint64_t)(header.has_long_offset ? header.long_offset : header.offset) * UNIT;
    uint64_t group = address - offset - UNIT, record_address = heap_word(view, group);
    struct group_record record;
    if (address % UNIT ||
        !value_reader_read(view->reader, record_address, &record, sizeof record) ||
        record.group != group || header.slot > record.last_slot)
        return no_block;
    uint64_t size = slot_size(&record), slot = group + UNIT + header.slot * size;
    if (address - slot >= size)
        return no_block;
    if ((record.available | record.freed) >> header.slot & 1)
        return (struct heap_place){BLOCK_FREE};
    // The size that was asked for is kept as its distance from the end of the slot.
    uint64_t end = slot + size - HEADER_SIZE;
    uint32_t reserved = header.reserved;
    if (reserved == LONG_RESERVE &&
        !value_reader_read(view->reader, end - sizeof reserved, &reserved, sizeof reserved))
        return (struct heap_place){BLOCK_UNKNOWN};
    if (header.reserved > LONG_RESERVE || address + reserved > end)
        return no_block;
    uint64_t asked = end - reserved - address;
    return (struct heap_place){BLOCK_INSIDE, address, asked, asked};
}

/// An older musl has other headers, so some block must be seen to have these.
static bool has_group(void *context, uint64_t address, uint64_t word)
{
    (void)address;
    struct heap_view *view = context;
    struct group_record record;
    return word % WORD_SIZE == 0 && heap_may_hold(view, word) &&
           value_reader_read(view->reader, word, &record, sizeof record) &&
           record.group % UNIT == 0 && heap_word(view, record.group) == word &&
           low_bits(heap_word(view, record.group + WORD_SIZE), 5) <= record.last_slot &&
           heap_word(view, record.next) == word && slot_size(&record);
}

static bool open_heap(struct heap_view *view)
{
    return heap_search_variables(view, has_group, view);
}

const struct allocator musl_allocator = {is_in, .open = open_heap, .locate = locate};
