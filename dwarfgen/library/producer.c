#include "producer.h"

#include <stdlib.h>
#include <string.h>

const char *const dwarfgen_section_names[DEBUG_SECTION_COUNT] = {
    [DEBUG_INFO] = ".debug_info",
    [DEBUG_ABBREV] = ".debug_abbrev",
    [DEBUG_LINE] = ".debug_line",
    [DEBUG_ARANGES] = ".debug_aranges",
};

/// libdwarf refuses text for DW_AT_description. So that is written as this attribute, whose code
/// is as long and which has no other use here, and the abbreviations are corrected afterwards.
enum { DESCRIPTION_STAND_IN = DW_AT_linkage_name };

static bool report(struct producer *producer)
{
    // dwarf_errmsg() crashes on the producer's errors.
    const char *cause =
        producer->error ? dwarf_errmsg_by_number(dwarf_errno(producer->error)) : "unknown error";
    return dwarfgen_fail(producer->gen, "libdwarf: %s", cause);
}

/// Calls a libdwarf function, unless there has been an error. True if it succeeded.
#define CALL(producer, function, ...)                                                              \
    (!(producer)->gen->error &&                                                                    \
     (function(__VA_ARGS__, &(producer)->error) == DW_DLV_OK || report(producer)))

/// Gives a section and its symbol one number: 1 plus its index, or 0 if it is not wanted.
static int number_section(const char *name, int size, Dwarf_Unsigned type, Dwarf_Unsigned flags,
                          Dwarf_Unsigned link, Dwarf_Unsigned info, Dwarf_Unsigned *symbol,
                          void *context, int *error)
{
    (void)size, (void)type, (void)flags, (void)link, (void)info, (void)context, (void)error;
    int number = DEBUG_SECTION_COUNT;
    while (number && strcmp(name, dwarfgen_section_names[number - 1]) != 0)
        number--;
    *symbol = number;
    return number;
}

bool dwarfgen_producer_init(struct producer *producer, struct ascope_dwarfgen *gen)
{
    *producer = (struct producer){.gen = gen};
    // As version 4, libdwarf writes locations in a form that libdw rejects, and as version 5 it
    // writes no line table. The instruction set only matters to relocations that are not symbolic.
    return CALL(producer, dwarf_producer_init,
                DW_DLC_POINTER64 | DW_DLC_OFFSET32 | DW_DLC_SYMBOLIC_RELOCATIONS |
                    DW_DLC_TARGET_LITTLEENDIAN,
                number_section, NULL, NULL, NULL, "x86_64", "V3", NULL, &producer->debug);
}

void dwarfgen_producer_deinit(struct producer *producer)
{
    if (producer->debug)
        dwarf_producer_finish_a(producer->debug, &producer->error);
}

Dwarf_P_Die dwarfgen_entry(struct producer *producer, Dwarf_P_Die parent, Dwarf_Tag tag)
{
    Dwarf_P_Die entry;
    return CALL(producer, dwarf_new_die_a, producer->debug, tag, parent, NULL, NULL, NULL, &entry)
               ? entry
               : NULL;
}

void dwarfgen_put_text(struct producer *producer, Dwarf_P_Die entry, Dwarf_Half attribute,
                       const char *text)
{
    Dwarf_P_Attribute added;
    if (attribute == DW_AT_description)
        attribute = DESCRIPTION_STAND_IN;
    if (text)
        (void)CALL(producer, dwarf_add_AT_string_a, producer->debug, entry, attribute, (char *)text,
                   &added);
}

void dwarfgen_put_reference(struct producer *producer, Dwarf_P_Die entry, Dwarf_Half attribute,
                            Dwarf_P_Die target)
{
    Dwarf_P_Attribute added;
    if (target)
        (void)CALL(producer, dwarf_add_AT_reference_c, producer->debug, entry, attribute, target,
                   &added);
}

// One form for every number keeps the abbreviations few, and libdwarf searches those one by one.
// Version 3 would also take a member offset of 4 bytes for a pointer to a location list.
void dwarfgen_put_unsigned(struct producer *producer, Dwarf_P_Die entry, Dwarf_Half attribute,
                           uint64_t value)
{
    Dwarf_P_Attribute added;
    (void)CALL(producer, dwarf_add_AT_any_value_uleb_a, entry, attribute, value, &added);
}

void dwarfgen_put_signed(struct producer *producer, Dwarf_P_Die entry, Dwarf_Half attribute,
                         int64_t value)
{
    Dwarf_P_Attribute added;
    (void)CALL(producer, dwarf_add_AT_any_value_sleb_a, entry, attribute, value, &added);
}

void dwarfgen_put_flag(struct producer *producer, Dwarf_P_Die entry, Dwarf_Half attribute)
{
    Dwarf_P_Attribute added;
    (void)CALL(producer, dwarf_add_AT_flag_a, producer->debug, entry, attribute, 1, &added);
}

void dwarfgen_put_member_offset(struct producer *producer, Dwarf_P_Die entry, int64_t offset)
{
    if (offset >= 0) {
        dwarfgen_put_unsigned(producer, entry, DW_AT_data_member_location, offset);
        return;
    }
    Dwarf_P_Expr expression;
    Dwarf_Unsigned length;
    Dwarf_P_Attribute added;
    (void)(CALL(producer, dwarf_new_expr_a, producer->debug, &expression) &&
           CALL(producer, dwarf_add_expr_gen_a, expression, DW_OP_constu, -offset, 0, &length) &&
           CALL(producer, dwarf_add_expr_gen_a, expression, DW_OP_minus, 0, 0, &length) &&
           CALL(producer, dwarf_add_AT_location_expr_a, producer->debug, entry,
                DW_AT_data_member_location, expression, &added));
}

void dwarfgen_put_location(struct producer *producer, Dwarf_P_Die entry, const struct key *key)
{
    Dwarf_Unsigned target = key->symbol ? DEBUG_SECTION_COUNT + key->symbol_number : 0;
    Dwarf_P_Expr expression;
    Dwarf_Unsigned length;
    Dwarf_P_Attribute added;
    (void)(CALL(producer, dwarf_new_expr_a, producer->debug, &expression) &&
           CALL(producer, dwarf_add_expr_addr_c, expression, key->address, target, &length) &&
           CALL(producer, dwarf_add_AT_location_expr_a, producer->debug, entry, DW_AT_location,
                expression, &added));
}

/// libdwarf hands each section over in pieces.
static bool collect_contents(struct producer *producer, producer_index piece_count,
                             struct debug_section sections[DEBUG_SECTION_COUNT])
{
    size_t capacities[DEBUG_SECTION_COUNT] = {0};
    for (producer_index piece = 0; piece < piece_count; piece++) {
        producer_index number;
        Dwarf_Unsigned size;
        Dwarf_Ptr start;
        if (!CALL(producer, dwarf_get_section_bytes_a, producer->debug, piece, &number, &size,
                  &start))
            return false;
        if (!number || !size)
            continue;
        struct bytes *contents = &sections[number - 1].contents;
        if (contents->size + size > capacities[number - 1]) {
            capacities[number - 1] = 2 * (contents->size + size);
            char *grown = realloc(contents->start, capacities[number - 1]);
            if (!grown)
                return dwarfgen_no_memory(producer->gen);
            contents->start = grown;
        }
        memcpy(contents->start + contents->size, start, size);
        contents->size += size;
    }
    return sections[DEBUG_INFO].contents.size <= INT32_MAX ||
           dwarfgen_fail(producer->gen, "the DWARF exceeds 2 GiB: split the description");
}

/// An abbreviation is a number, a tag, a flag, and pairs of attribute and form that end with zeros.
/// Of those that are written here, only the number can take more than a byte.
static void restore_descriptions(struct bytes abbreviations)
{
    unsigned char *next = (unsigned char *)abbreviations.start;
    while (*next) {
        while (*next & 0x80)
            next++;
        for (next += 3; *next; next += 2)
            if (*next == DESCRIPTION_STAND_IN)
                *next = DW_AT_description;
        next += 2;
    }
}

/// The line table lists only files, so libdwarf has relocations for .debug_info alone.
static bool collect_references(struct producer *producer, struct debug_section *info)
{
    Dwarf_Unsigned section_count, count;
    int version;
    producer_index number, relocated_number;
    Dwarf_Relocation_Data relocations;
    if (!CALL(producer, dwarf_get_relocation_info_count, producer->debug, &section_count,
              &version) ||
        !CALL(producer, dwarf_get_relocation_info, producer->debug, &number, &relocated_number,
              &count, &relocations))
        return false;

    info->references = calloc(count, sizeof *info->references);
    if (!info->references)
        return dwarfgen_no_memory(producer->gen);
    for (Dwarf_Relocation_Data next = relocations; next < relocations + count; next++)
        info->references[info->reference_count++] =
            (struct reference){next->drd_offset, next->drd_length, next->drd_symbol_index};
    return true;
}

/// Says that the unit covers no address, which libdwarf cannot. Otherwise gdb takes the unit's
/// addresses from its variables, and looks here for the lines of each resume function's first byte.
static bool add_empty_ranges(struct ascope_dwarfgen *gen, struct debug_section *ranges)
{
    struct __attribute__((packed)) empty_set {
        uint32_t length;
        uint16_t version;
        uint32_t unit;
        uint8_t address_size, segment_size, padding[4];
        uint64_t terminator[2];
    } *set = malloc(sizeof *set);
    *ranges =
        (struct debug_section){{(char *)set, sizeof *set}, malloc(sizeof(struct reference)), 1};
    if (!set || !ranges->references)
        return dwarfgen_no_memory(gen);
    *set = (struct empty_set){sizeof *set - sizeof set->length, 2, .address_size = POINTER_SIZE};
    *ranges->references =
        (struct reference){offsetof(struct empty_set, unit), sizeof set->unit, 1 + DEBUG_INFO};
    return true;
}

bool dwarfgen_producer_encode(struct producer *producer, Dwarf_P_Die unit,
                              struct debug_section sections[DEBUG_SECTION_COUNT])
{
    for (const struct source_file *file = producer->gen->files.first; file; file = file->next) {
        Dwarf_Unsigned number;
        if (!CALL(producer, dwarf_add_file_decl_a, producer->debug, (char *)file->path, 0, 0, 0,
                  &number))
            return false;
    }
    producer_index piece_count;
    if (!CALL(producer, dwarf_add_die_to_debug_a, producer->debug, unit) ||
        !CALL(producer, dwarf_transform_to_disk_form_a, producer->debug, &piece_count) ||
        !collect_contents(producer, piece_count, sections))
        return false;
    restore_descriptions(sections[DEBUG_ABBREV].contents);
    return collect_references(producer, &sections[DEBUG_INFO]) &&
           add_empty_ranges(producer->gen, &sections[DEBUG_ARANGES]);
}
