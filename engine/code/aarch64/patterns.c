/// What is found in aarch64 code by its bytes alone. An address takes two instructions, which need
/// not be neighbours: `adrp` gives its page, and an `add` or a load the rest.
#include "code/aarch64/encoding.h"
#include "code/instruction_set.h"
#include "debuginfo/program.h"

static uint32_t word_at(const uint8_t *bytes, size_t offset)
{
    return load_unsigned(bytes + offset, INSTRUCTION_BYTES);
}

static bool is_adr(uint32_t word)
{
    return (word & 0x9f000000) == 0x10000000;
}

static bool is_adrp(uint32_t word)
{
    return (word & 0x9f000000) == 0x90000000;
}

static bool is_add(uint32_t word)
{
    return (word & 0xffc00000) == 0x91000000;
}

/// Of an `adr` or an `adrp`.
static uint64_t target_of(uint32_t word, uint64_t address)
{
    uint64_t distance = sign_extend(field(word, 5, 19) << 2 | field(word, 29, 2), 21);
    return is_adrp(word) ? (address / PAGE_BYTES + distance) * PAGE_BYTES : address + distance;
}

/// `adrp x16` and `ldr x17, [x16, ...]`, perhaps after `bti c`.
static uint64_t stub_slot(const struct module *module, uint64_t address)
{
    const uint32_t landing = 0xd503245f;
    const uint8_t *stub = module_bytes(module, address, 3UL * INSTRUCTION_BYTES);
    if (!stub)
        return 0;
    size_t at = word_at(stub, 0) == landing ? INSTRUCTION_BYTES : 0;
    uint32_t page = word_at(stub, at), load = word_at(stub, at + INSTRUCTION_BYTES);
    return is_adrp(page) && (load & 0xffc003ff) == 0xf9400211
               ? target_of(page, address + at) + (uint64_t)field(load, 10, 12) * WORD_SIZE
               : 0;
}

static bool mentions(const uint8_t *bytes, struct range code, uint64_t address)
{
    bool has_page = false, has_rest = false;
    for (size_t at = 0; at + INSTRUCTION_BYTES <= code.end - code.start; at += INSTRUCTION_BYTES) {
        uint32_t word = word_at(bytes, at);
        has_rest |= is_add(word) && field(word, 10, 12) == address % PAGE_BYTES;
        has_page |=
            is_adrp(word) && target_of(word, code.start + at) == address - address % PAGE_BYTES;
        if ((has_page && has_rest) || (is_adr(word) && target_of(word, code.start + at) == address))
            return true;
    }
    return false;
}

/// An entry may be a byte, and any byte leads to some instruction. So the table's end is sought in
/// the code that follows, since the linker keeps functions and their tables in the same order.
static uint64_t table_end(const struct module *module, uint64_t user, struct range table)
{
    enum { FARTHEST = 4 << 20, FARTHEST_AFTER_A_FIND = 64 << 10 };
    uint64_t end = user;
    VECTOR_EACH (segment, &module->segments)
        if (range_contains(segment->range, user))
            end = MIN(segment->range.end, user + FARTHEST);
    const uint8_t *bytes = module_bytes(module, user, end - user);
    uint64_t pages[32] = {0};
    for (size_t at = 0; bytes && user + at + INSTRUCTION_BYTES <= end; at += INSTRUCTION_BYTES) {
        uint32_t word = word_at(bytes, at);
        uint64_t named = is_add(word)   ? pages[field(word, 5, 5)] + field(word, 10, 12)
                         : is_adr(word) ? target_of(word, user + at)
                                        : 0;
        if (named > table.start && named < table.end) {
            table.end = named;
            end = MIN(end, user + at + FARTHEST_AFTER_A_FIND);
        }
        // Branches have no register there.
        if ((word & 0x1c000000) != 0x14000000)
            pages[field(word, 0, 5)] = is_adrp(word) ? target_of(word, user + at) : 0;
    }
    return table.end;
}

const struct instruction_set aarch64_instructions = {
    .decode = aarch64_decode,
    .stub_slot = stub_slot,
    .mentions = mentions,
    .table_end = table_end,
};
