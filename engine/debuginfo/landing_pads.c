#include "debuginfo/landing_pads.h"

#include <dwarf.h>
#include <gelf.h>

/// Reads a module's file by address. Once it has failed, it reads zeros.
struct cursor {
    const struct module *module;
    uint64_t address;
    bool failed;
};

static uint64_t read_fixed(struct cursor *cursor, size_t size)
{
    const uint8_t *bytes =
        cursor->failed ? NULL : module_bytes(cursor->module, cursor->address, size);
    cursor->failed = !bytes;
    cursor->address += size;
    return bytes ? load_unsigned(bytes, size) : 0;
}

static uint64_t read_leb128(struct cursor *cursor)
{
    uint64_t number = 0, byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        byte = read_fixed(cursor, 1);
        number |= (byte & 0x7f) << shift;
    }
    return number;
}

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
    uint64_t place = cursor->address;
    unsigned form = encoding & 7;
    size_t size = form == DW_EH_PE_udata2 ? 2 : form == DW_EH_PE_udata4 ? 4 : 8;
    uint64_t number = form == DW_EH_PE_uleb128 ? read_leb128(cursor) : read_fixed(cursor, size);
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
    struct cursor cursor = {module, base + 1};
    uint8_t frame_encoding = read_fixed(&cursor, 1), count_encoding = read_fixed(&cursor, 1);
    if (read_fixed(&cursor, 1) != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return 0;
    read_encoded(&cursor, frame_encoding);
    uint64_t low = 0, high = read_encoded(&cursor, count_encoding);
    for (uint64_t table = cursor.address; low < high && !cursor.failed;) {
        uint64_t middle = low + (high - low) / 2;
        cursor.address = table + middle * 2 * sizeof(int32_t);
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
    struct cursor cursor = {module, entry + sizeof(uint32_t)};
    uint64_t common_at = entry + sizeof(uint32_t) - read_fixed(&cursor, sizeof(uint32_t));
    // The entry that functions with exception tables share: its length, id and version come first.
    struct cursor common = {module, common_at + 2 * sizeof(uint32_t) + 1};
    if (read_fixed(&common, sizeof "zPLR") != load_unsigned("zPLR", sizeof "zPLR"))
        return 0;
    for (int field = 0; field < 4; field++) // alignments, return register, and size of the rest
        read_leb128(&common);
    read_encoded(&common, read_fixed(&common, 1)); // the personality routine
    uint8_t table_encoding = read_fixed(&common, 1), address_encoding = read_fixed(&common, 1);

    read_encoded(&cursor, address_encoding); // the code's start, then its size
    read_encoded(&cursor, address_encoding);
    read_leb128(&cursor);
    return common.failed ? 0 : read_encoded(&cursor, table_encoding);
}

bool module_landing_pads(const struct module *module, uint64_t start, landing_pad_list *pads)
{
    uint64_t entry = find_entry(module, start);
    struct cursor cursor = {module, entry ? find_table(module, entry) : 0};
    if (!cursor.address)
        return true;
    uint8_t encoding = read_fixed(&cursor, 1);
    uint64_t base = encoding == DW_EH_PE_omit ? start : read_encoded(&cursor, encoding);
    if (read_fixed(&cursor, 1) != DW_EH_PE_omit)
        read_leb128(&cursor); // where the types that are caught are listed
    encoding = read_fixed(&cursor, 1);
    uint64_t size = read_leb128(&cursor);
    for (uint64_t end = cursor.address + size; cursor.address < end && !cursor.failed;) {
        uint64_t first = start + read_encoded(&cursor, encoding);
        uint64_t length = read_encoded(&cursor, encoding);
        uint64_t pad = read_encoded(&cursor, encoding);
        read_leb128(&cursor); // the action
        if (pad && !vector_push(pads, {{first, first + length}, base + pad}))
            return false;
    }
    return true;
}
