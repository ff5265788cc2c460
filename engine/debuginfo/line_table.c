#include "debuginfo/line_table.h"

#include "base/byte_search.h"

#include <dwarf.h>

enum { STRETCH_ROWS = 256, MOST_NAMES = 1 << 20 };

/// In bytes of code. Setting every register takes some 40.
enum { LONGEST_FIRST_ROW = 128 };

struct name {
    const char *text;
    uint64_t folder;
    const char *path; ///< made on first use
};

struct name_list {
    struct name *items;
    size_t count;
};

/// A line program that has just produced `row`.
struct decoder {
    struct byte_reader code;
    struct table_row row;
    bool has_address;
};

/// Rows that follow each other in one sequence. Those at one address are never parted.
struct stretch {
    struct range range;
    struct decoder start;
    VECTOR(struct table_row) rows; ///< has its count at once, and its items on first use
};

/// A sequence is found by the bytes that end the one before it, and decoded when it is asked about.
struct sequence {
    uint64_t address; ///< of its first row
    const uint8_t *code;
    const uint8_t *previous; ///< the code of an earlier one, or of itself if it is the first
    bool is_skimmed;
    VECTOR(struct stretch) stretches;
};

struct line_table {
    struct arena *arena;
    struct name_list folders, files;
    struct byte_reader code;
    uint8_t offset_size, instruction_size, line_range, opcode_base;
    int8_t line_base;
    bool starts_statement;
    const uint8_t *operand_counts; ///< from opcode 1 on
    bool has_listed_sequences;
    VECTOR(struct sequence) sequences;
};

static const char *string_at(struct byte_reader section, uint64_t offset)
{
    read_bytes(&section, offset);
    return read_c_string(&section);
}

static struct name read_field(const struct line_table *table, const struct line_sections *sections,
                              struct byte_reader *header, uint64_t form)
{
    switch (form) {
    case DW_FORM_string:
        return (struct name){read_c_string(header)};
    case DW_FORM_line_strp:
    case DW_FORM_strp:
        return (struct name){
            string_at(form == DW_FORM_strp ? sections->strings : sections->line_strings,
                      read_little_endian(header, table->offset_size))};
    case DW_FORM_udata:
        return (struct name){.folder = read_leb128(header, false)};
    case DW_FORM_data1:
    case DW_FORM_data2:
        return (struct name){.folder = read_little_endian(header, form == DW_FORM_data1 ? 1 : 2)};
    default:
        read_bytes(header, form == DW_FORM_data4    ? 4
                           : form == DW_FORM_data8  ? 8
                           : form == DW_FORM_data16 ? 16
                           : form == DW_FORM_block  ? read_leb128(header, false)
                                                    : UINT64_MAX);
        return (struct name){0};
    }
}

/// Since DWARF 5, a list says which fields its entries have.
static bool read_names(struct line_table *table, const struct line_sections *sections,
                       struct byte_reader *header, struct name_list *names)
{
    unsigned field_count = read_byte(header);
    const struct byte_reader fields = *header;
    for (unsigned i = 0; i < 2 * field_count; i++)
        read_leb128(header, false);
    uint64_t count = read_leb128(header, false);
    if (count > MIN(header->left, MOST_NAMES) ||
        !(names->items = arena_allocate(table->arena, count * sizeof *names->items)))
        return false;
    for (; names->count < count && !header->failed; names->count++) {
        struct byte_reader format = fields;
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t content = read_leb128(&format, false);
            struct name field = read_field(table, sections, header, read_leb128(&format, false));
            if (content == DW_LNCT_path)
                names->items[names->count].text = field.text;
            if (content == DW_LNCT_directory_index)
                names->items[names->count].folder = field.folder;
        }
    }
    return !header->failed;
}

/// Before that, a list ends with an empty name, and leaves out its first entry.
static bool read_old_names(struct line_table *table, struct byte_reader *header, const char *first,
                           struct name_list *names)
{
    VECTOR(struct name) list = {0};
    bool fits = vector_push(&list, {first});
    for (const char *text; fits && (text = read_c_string(header)) && *text;) {
        uint64_t numbers[3] = {0}; // the folder, the time and the size
        for (size_t i = 0; names == &table->files && i < COUNT_OF(numbers); i++)
            numbers[i] = read_leb128(header, false);
        fits = vector_push(&list, {text, numbers[0]});
        header->failed |= list.count > MOST_NAMES;
        if (header->failed)
            break;
    }
    arena_adopt(table->arena, &list);
    *names = (struct name_list){list.items, list.count};
    return arena_check(table->arena, fits) && !header->failed;
}

struct line_table *line_table_open(struct arena *arena, const struct line_sections *sections,
                                   uint64_t offset, const char *folder)
{
    struct line_table *table = arena_allocate(arena, sizeof *table);
    if (!table)
        return NULL;
    table->arena = arena;
    struct byte_reader section = sections->tables;
    read_bytes(&section, offset);
    uint64_t size = read_little_endian(&section, 4);
    table->offset_size = size == DWARF3_LENGTH_64_BIT ? 8 : 4;
    table->code =
        read_part(&section, table->offset_size == 8 ? read_little_endian(&section, 8) : size);
    unsigned version = read_little_endian(&table->code, 2);
    read_bytes(&table->code, version >= 5 ? 2 : 0); // the sizes of an address and a segment
    struct byte_reader header =
        read_part(&table->code, read_little_endian(&table->code, table->offset_size));
    table->instruction_size = read_byte(&header);
    read_bytes(&header, version >= 4); // operations in an instruction, for VLIW machines
    table->starts_statement = read_byte(&header);
    table->line_base = (int8_t)read_byte(&header);
    table->line_range = read_byte(&header);
    table->opcode_base = read_byte(&header);
    table->operand_counts = read_bytes(&header, table->opcode_base - 1);
    if (header.failed || version < 2 || version > 5 || !table->line_range)
        return NULL;
    bool has_names = version == 5 ? read_names(table, sections, &header, &table->folders) &&
                                        read_names(table, sections, &header, &table->files)
                                  : read_old_names(table, &header, folder, &table->folders) &&
                                        read_old_names(table, &header, NULL, &table->files);
    return has_names ? table : NULL;
}

const char *line_table_file(struct line_table *table, uint64_t index)
{
    struct name *file = index < table->files.count ? &table->files.items[index] : NULL;
    if (!file || !file->text || file->folder >= table->folders.count)
        return NULL;
    const char *folder = table->folders.items[file->folder].text;
    if (!file->path)
        file->path = folder && *file->text != '/'
                         ? arena_format(table->arena, "%s/%s", folder, file->text)
                         : file->text;
    return file->path;
}

enum step { STEP_ROW, STEP_SEQUENCE_ENDS, STEP_TABLE_ENDS };

__attribute__((always_inline)) static inline enum step next_row(const struct line_table *table,
                                                                struct decoder *decoder)
{
    struct byte_reader *code = &decoder->code;
    struct table_row *row = &decoder->row;
    while (code->left) {
        uint8_t opcode = read_byte(code);
        if (opcode >= table->opcode_base) {
            uint8_t both = opcode - table->opcode_base;
            row->address += both / table->line_range * table->instruction_size;
            row->line += table->line_base + both % table->line_range;
            return STEP_ROW;
        }
        switch (opcode) {
        case 0: {
            struct byte_reader extended = read_part(code, read_leb128(code, false));
            opcode = read_byte(&extended);
            if (opcode == DW_LNE_end_sequence)
                return STEP_SEQUENCE_ENDS;
            if (opcode == DW_LNE_set_address) {
                row->address = read_little_endian(&extended, MIN(extended.left, WORD_SIZE));
                decoder->has_address = true;
            }
            break;
        }
        case DW_LNS_copy:
            return STEP_ROW;
        case DW_LNS_advance_pc:
            row->address += read_leb128(code, false) * table->instruction_size;
            break;
        case DW_LNS_advance_line:
            row->line += read_leb128(code, true);
            break;
        case DW_LNS_set_file:
            row->file = read_leb128(code, false);
            break;
        case DW_LNS_set_column:
            row->column = read_leb128(code, false);
            break;
        case DW_LNS_negate_stmt:
            row->starts_statement = !row->starts_statement;
            break;
        case DW_LNS_const_add_pc:
            row->address +=
                (UINT8_MAX - table->opcode_base) / table->line_range * table->instruction_size;
            break;
        case DW_LNS_fixed_advance_pc:
            row->address += read_little_endian(code, 2);
            break;
        default:
            for (unsigned i = 0; i < table->operand_counts[opcode - 1] && code->left; i++)
                read_leb128(code, false);
        }
    }
    return STEP_TABLE_ENDS;
}

static struct decoder decoder_of(const struct line_table *table, const uint8_t *start,
                                 const uint8_t *end)
{
    return (struct decoder){{start, end - start}, {0, 1, 1, 0, table->starts_statement}};
}

static void list_sequences(struct line_table *table)
{
    static const uint8_t ending[] = {0, 1, DW_LNE_end_sequence};
    table->has_listed_sequences = true;
    const uint8_t *code = table->code.at, *end = code + table->code.left;
    for (const uint8_t *previous = code, *next; code < end; code = next) {
        next = find_bytes(code, end, ending, sizeof ending);
        next = next ? next + sizeof ending : end;
        // Not just up to the next, since those bytes may be part of the first address.
        struct decoder decoder = decoder_of(table, code, code + MIN(end - code, LONGEST_FIRST_ROW));
        if (next_row(table, &decoder) != STEP_ROW || !decoder.has_address)
            continue;
        // The linker moves the code that it discards to address 0, or to the very end.
        if (decoder.row.address && decoder.row.address < UINT64_MAX - 1)
            arena_check(table->arena,
                        vector_push(&table->sequences, {decoder.row.address, code, previous}));
        previous = code;
    }
    arena_check(table->arena, vector_sort_by_key(&table->sequences));
    arena_adopt(table->arena, &table->sequences);
}

/// Whether the bytes before it do end a sequence, and are not operands that look like that.
static bool is_genuine(const struct line_table *table, const struct sequence *sequence)
{
    struct decoder decoder = decoder_of(table, sequence->previous, sequence->code);
    enum step step = STEP_SEQUENCE_ENDS;
    while (decoder.code.left)
        step = next_row(table, &decoder);
    return step == STEP_SEQUENCE_ENDS;
}

/// Notes where its stretches start.
static void skim(struct line_table *table, struct sequence *sequence)
{
    sequence->is_skimmed = true;
    if (!is_genuine(table, sequence))
        return;
    struct decoder decoder = decoder_of(table, sequence->code, table->code.at + table->code.left);
    for (enum step step = next_row(table, &decoder); step == STEP_ROW;) {
        struct stretch stretch = {{decoder.row.address}, decoder};
        uint64_t last;
        do {
            last = decoder.row.address;
            stretch.rows.count++;
            step = next_row(table, &decoder);
        } while (step == STEP_ROW &&
                 (decoder.row.address == last ||
                  (decoder.row.address > last && stretch.rows.count < STRETCH_ROWS)));
        stretch.range.end = step == STEP_TABLE_ENDS ? last : MAX(last, decoder.row.address);
        if (stretch.range.start < stretch.range.end)
            arena_check(table->arena, vector_push(&sequence->stretches, stretch));
    }
    arena_check(table->arena, vector_sort_by_key(&sequence->stretches));
    arena_adopt(table->arena, &sequence->stretches);
}

static struct stretch *stretch_at(struct line_table *table, uint64_t address)
{
    enum { MOST_EMPTY_SEQUENCES = 256 };
    if (!table->has_listed_sequences)
        list_sequences(table);
    struct sequence *last = vector_floor(&table->sequences, address);
    size_t count = last ? MIN(last + 1 - table->sequences.items, MOST_EMPTY_SEQUENCES) : 0;
    for (size_t i = 0; i < count; i++) {
        struct sequence *sequence = last - i;
        if (!sequence->is_skimmed)
            skim(table, sequence);
        if (sequence->stretches.count)
            return vector_floor(&sequence->stretches, address);
    }
    return NULL;
}

static bool decode(const struct line_table *table, struct stretch *stretch)
{
    stretch->rows.items =
        arena_allocate(table->arena, stretch->rows.count * sizeof *stretch->rows.items);
    struct decoder decoder = stretch->start;
    VECTOR_EACH (row, &stretch->rows) {
        *row = decoder.row;
        next_row(table, &decoder);
    }
    return stretch->rows.items;
}

size_t line_table_rows(struct line_table *table, uint64_t address, const struct table_row **rows)
{
    struct stretch *stretch = stretch_at(table, address);
    if (!stretch || !range_contains(stretch->range, address) ||
        (!stretch->rows.items && !decode(table, stretch)))
        return 0;
    const struct table_row *last = vector_floor(&stretch->rows, address), *first = last;
    if (!last)
        return 0;
    while (first > stretch->rows.items && first[-1].address == last->address)
        first--;
    *rows = first;
    return last + 1 - first;
}
