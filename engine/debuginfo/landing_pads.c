#include "debuginfo/landing_pads.h"

#include "base/byte_reader.h"

#include <dwarf.h>
#include <gelf.h>

/// Reads a module's file from some address to the end of its segment.
struct cursor {
    struct byte_reader bytes;
    uint64_t end;
};

static struct cursor cursor_at(const struct module *module, uint64_t address)
{
    VECTOR_EACH (segment, &module->segments)
        if (range_contains(segment->range, address))
            return (struct cursor){{module_bytes(module, address, 1), segment->range.end - address},
                                   segment->range.end};
    return (struct cursor){{.failed = true}};
}

static uint64_t cursor_address(const struct cursor *cursor)
{
    return cursor->end - cursor->bytes.left;
}

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
    uint64_t place = cursor_address(cursor);
    unsigned form = encoding & 7;
    size_t size = form == DW_EH_PE_udata2 ? 2 : form == DW_EH_PE_udata4 ? 4 : 8;
    uint64_t number = form == DW_EH_PE_uleb128 ? read_leb128(&cursor->bytes, false)
                                               : read_little_endian(&cursor->bytes, size);
    if (encoding & DW_EH_PE_signed)
        number = sign_extend(number, 8 * size);
    return number && (encoding & 0x70) == DW_EH_PE_pcrel ? place + number : number;
}

/// The address of a function's entry in .eh_frame, by the linker's sorted table; or 0.
static uint64_t find_entry(const struct module *module, uint64_t start)
{
    GElf_Phdr segment = {0};
    for (int i = 0; segment.p_type != PT_GNU_EH_FRAME; i++)
        if (!gelf_getphdr(module->elf, i, &segment))
            return 0;
    uint64_t base = module->bias + segment.p_vaddr;
    struct cursor cursor = cursor_at(module, base + 1);
    uint8_t frame_encoding = read_byte(&cursor.bytes), count_encoding = read_byte(&cursor.bytes);
    if (read_byte(&cursor.bytes) != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return 0;
    read_encoded(&cursor, frame_encoding);
    uint64_t low = 0, high = read_encoded(&cursor, count_encoding);
    for (uint64_t table = cursor_address(&cursor); low < high && !cursor.bytes.failed;) {
        uint64_t middle = low + (high - low) / 2;
        cursor = cursor_at(module, table + middle * 2 * sizeof(int32_t));
        uint64_t address = base + read_encoded(&cursor, DW_EH_PE_sdata4);
        if (address == start)
            return base + read_encoded(&cursor, DW_EH_PE_sdata4);
        if (address < start)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

/// The address of the function's exception table, or 0.
static uint64_t find_table(const struct module *module, uint64_t entry)
{
    struct cursor cursor = cursor_at(module, entry + sizeof(uint32_t));
    uint64_t common_at =
        entry + sizeof(uint32_t) - read_little_endian(&cursor.bytes, sizeof(uint32_t));
    // The entry that functions with exception tables share: its length, id and version come first.
    struct cursor common = cursor_at(module, common_at + 2 * sizeof(uint32_t) + 1);
    if (read_little_endian(&common.bytes, sizeof "zPLR") != load_unsigned("zPLR", sizeof "zPLR"))
        return 0;
    for (int field = 0; field < 4; field++) // alignments, return register, and size of the rest
        read_leb128(&common.bytes, false);
    read_encoded(&common, read_byte(&common.bytes)); // the personality routine
    uint8_t table_encoding = read_byte(&common.bytes), address_encoding = read_byte(&common.bytes);

    read_encoded(&cursor, address_encoding); // the code's start, then its size
    read_encoded(&cursor, address_encoding);
    read_leb128(&cursor.bytes, false);
    return common.bytes.failed ? 0 : read_encoded(&cursor, table_encoding);
}

bool module_landing_pads(const struct module *module, uint64_t start, landing_pad_list *pads)
{
    uint64_t entry = find_entry(module, start);
    uint64_t table = entry ? find_table(module, entry) : 0;
    if (!table)
        return true;
    struct cursor cursor = cursor_at(module, table);
    uint8_t encoding = read_byte(&cursor.bytes);
    uint64_t base = encoding == DW_EH_PE_omit ? start : read_encoded(&cursor, encoding);
    if (read_byte(&cursor.bytes) != DW_EH_PE_omit)
        read_leb128(&cursor.bytes, false); // where the types that are caught are listed
    encoding = read_byte(&cursor.bytes);
    uint64_t size = read_leb128(&cursor.bytes, false);
    for (uint64_t end = cursor_address(&cursor) + size;
         cursor_address(&cursor) < end && !cursor.bytes.failed;) {
        uint64_t first = start + read_encoded(&cursor, encoding);
        uint64_t length = read_encoded(&cursor, encoding);
        uint64_t pad = read_encoded(&cursor, encoding);
        read_leb128(&cursor.bytes, false); // the action
        if (pad && !vector_push(pads, {{first, first + length}, base + pad}))
            return false;
    }
    return true;
}
