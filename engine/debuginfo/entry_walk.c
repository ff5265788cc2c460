#include "debuginfo/entry_walk.h"

#include "base/byte_reader.h"

/// Compilers give an entry two dozen at most.
enum { MOST_ATTRIBUTES = UINT8_MAX };

/// The codes that take one byte, which are nearly all that entries have.
enum { SHORT_CODES = 0x80 };

/// An attribute whose size varies, and those after it whose size does not.
struct attribute_run {
    uint16_t form;
    uint16_t fixed_size;
};

enum { SIZE_VARIES = -1 };

static int form_size(const struct unit *unit, uint64_t form)
{
    Dwarf_Half version = 0;
    uint8_t address_size = 0, offset_size = 0;
    dwarf_cu_info(unit->root.cu, &version, NULL, NULL, NULL, NULL, &address_size, &offset_size);
    // clang-format off
    switch (form) {
    case DW_FORM_flag_present: case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1: case DW_FORM_ref1: case DW_FORM_strx1: case DW_FORM_addrx1:
    case DW_FORM_flag:
        return 1;
    case DW_FORM_data2: case DW_FORM_ref2: case DW_FORM_strx2: case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3: case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4: case DW_FORM_ref4: case DW_FORM_strx4: case DW_FORM_addrx4:
    case DW_FORM_ref_sup4:
        return 4;
    case DW_FORM_data8: case DW_FORM_ref8: case DW_FORM_ref_sig8: case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return address_size;
    case DW_FORM_ref_addr:
        return version == 2 ? address_size : offset_size;
    case DW_FORM_strp: case DW_FORM_line_strp: case DW_FORM_strp_sup: case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt: case DW_FORM_GNU_strp_alt:
        return offset_size;
    default:
        return SIZE_VARIES;
    }
    // clang-format on
}

static void pass_value(const struct unit *unit, struct byte_reader *bytes, uint64_t form)
{
    if (form == DW_FORM_indirect) {
        form = read_leb128(bytes, false);
        int size = form_size(unit, form);
        if (size != SIZE_VARIES) {
            read_bytes(bytes, size);
            return;
        }
    }
    // clang-format off
    switch (form) {
    case DW_FORM_udata: case DW_FORM_sdata: case DW_FORM_ref_udata: case DW_FORM_strx:
    case DW_FORM_addrx: case DW_FORM_loclistx: case DW_FORM_rnglistx: case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        while (read_byte(bytes) & 0x80)
            continue;
        break;
    case DW_FORM_string:
        read_c_string(bytes);
        break;
    case DW_FORM_exprloc: case DW_FORM_block:
        read_bytes(bytes, read_leb128(bytes, false));
        break;
    case DW_FORM_block1: case DW_FORM_block2: case DW_FORM_block4:
        read_bytes(bytes, read_little_endian(bytes, form == DW_FORM_block1   ? 1
                                                    : form == DW_FORM_block2 ? 2 : 4));
        break;
    default:
        *bytes = (struct byte_reader){.failed = true};
    }
    // clang-format on
}

/// libdw finds the abbreviation, in whichever file and section it is.
static bool read_abbreviation(struct unit *unit, uint8_t *place, struct abbreviation *result)
{
    Dwarf_Die die = {.addr = place, .cu = unit->root.cu};
    int tag = dwarf_tag(&die);
    if (tag <= 0 || tag > UINT16_MAX)
        return false;
    struct abbreviation read = {.tag = tag, .has_children = dwarf_haschildren(&die) > 0};
    struct attribute_run runs[MOST_ATTRIBUTES];
    uint16_t *fixed_size = &read.fixed_size;
    unsigned name, form;
    for (size_t i = 0; !dwarf_getabbrevattr(die.abbrev, i, &name, &form, NULL); i++) {
        if (i == MOST_ATTRIBUTES || form > UINT16_MAX)
            return false;
        int size = form_size(unit, form);
        if (size == SIZE_VARIES) {
            runs[read.run_count] = (struct attribute_run){form};
            fixed_size = &runs[read.run_count++].fixed_size;
        } else {
            *fixed_size += size;
        }
        read.has_addresses |= name == DW_AT_low_pc || name == DW_AT_ranges;
        read.ends_with_sibling = name == DW_AT_sibling && form == DW_FORM_ref4;
        read.is_declaration |= name == DW_AT_declaration;
    }
    read.runs = arena_copy(&unit->module->program->arena, runs, read.run_count * sizeof *runs);
    if (read.runs)
        *result = read;
    return read.runs;
}

static const struct abbreviation *find_abbreviation(struct unit *unit, uint64_t code,
                                                    uint8_t *place)
{
    struct arena *arena = &unit->module->program->arena;
    struct abbreviation *found = code < SHORT_CODES
                                     ? &unit->short_abbreviations[code]
                                     : word_map_get_pointer(&unit->other_abbreviations, code);
    if (!found &&
        (!(found = arena_allocate(arena, sizeof *found)) ||
         !arena_check(arena, word_map_set(&unit->other_abbreviations, code, (uintptr_t)found))))
        return NULL;
    return found->tag || read_abbreviation(unit, place, found) ? found : NULL;
}

/// For any entry.
__attribute__((noinline)) static const struct abbreviation *pass_entry(struct entry_walk *walk)
{
    struct unit *unit = walk->unit;
    struct byte_reader bytes = {walk->at, unit->end - walk->at};
    uint64_t code = read_leb128(&bytes, false);
    const struct abbreviation *entry = code ? find_abbreviation(unit, code, walk->at) : NULL;
    read_bytes(&bytes, entry ? entry->fixed_size : code ? UINT64_MAX : 0);
    for (size_t i = 0; entry && i < entry->run_count; i++) {
        pass_value(unit, &bytes, entry->runs[i].form);
        read_bytes(&bytes, entry->runs[i].fixed_size);
    }
    walk->at = unit->end - bytes.left;
    return bytes.failed ? NULL : entry;
}

inline const struct abbreviation *entry_walk_next(struct entry_walk *walk)
{
    const struct unit *unit = walk->unit;
    uint8_t *place = walk->place = walk->at;
    if (place == unit->end)
        return NULL;
    if (!*place) {
        walk->at++;
        return NULL;
    }
    const struct abbreviation *entry = &unit->short_abbreviations[*place % SHORT_CODES];
    if (*place >= SHORT_CODES || !entry->tag || entry->run_count ||
        entry->fixed_size >= unit->end - place)
        return pass_entry(walk);
    walk->at += 1 + entry->fixed_size;
    return entry;
}

static bool jump_to_sibling(struct entry_walk *walk, const struct abbreviation *entry)
{
    if (!entry->ends_with_sibling)
        return false;
    const struct unit *unit = walk->unit;
    ptrdiff_t offset = (ptrdiff_t)load_unsigned(walk->at - sizeof(uint32_t), sizeof(uint32_t));
    if (offset < walk->at - unit->start || offset > unit->end - unit->start)
        return false;
    walk->at = unit->start + offset;
    return true;
}

void entry_walk_skip(struct entry_walk *walk, const struct abbreviation *entry)
{
    for (size_t depth = 0;; entry = entry_walk_next(walk)) {
        if (!entry)
            depth--;
        else if (entry->has_children && !jump_to_sibling(walk, entry))
            depth++;
        if (!depth)
            return;
    }
}

bool entry_walk_enter(struct entry_walk *walk, struct module *module, Dwarf_Die *parent)
{
    struct unit *unit = module_unit_of(module, parent);
    uint8_t *place = parent->addr;
    if (!unit || place < unit->start || place >= unit->end)
        return false;
    if (!unit->short_abbreviations)
        unit->short_abbreviations = arena_allocate(&module->program->arena,
                                                   SHORT_CODES * sizeof *unit->short_abbreviations);
    *walk = (struct entry_walk){unit, place};
    const struct abbreviation *entry = unit->short_abbreviations ? entry_walk_next(walk) : NULL;
    return entry && entry->has_children;
}
