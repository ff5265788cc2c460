#include "base/text.h"
#include "debuginfo/value_printer.h"

enum {
    LONGEST_TEXT = 200,
    MOST_ELEMENTS = 32,
    DEEPEST_NESTING = 6,
    LINE_BYTES = 16 << 10,
    LINE_COUNT = 64,
    NOTE_BITS = 10,
};

struct value_reader {
    struct program *program;
    struct cache_line {
        uint64_t address;
        bool is_readable;
        uint8_t bytes[LINE_BYTES];
    } lines[LINE_COUNT];
    struct type_note notes[1 << NOTE_BITS];
};

struct value_reader *value_reader_create(struct program *program)
{
    struct value_reader *reader = calloc(1, sizeof *reader);
    if (reader)
        reader->program = program;
    return reader;
}

bool value_reader_read(struct value_reader *reader, uint64_t address, void *buffer, size_t size)
{
    uint64_t offset = address % LINE_BYTES;
    struct cache_line *line = &reader->lines[address / LINE_BYTES % LINE_COUNT];
    if (line->address != address - offset) {
        line->address = address - offset;
        line->is_readable =
            target_read(reader->program->target, line->address, line->bytes, LINE_BYTES);
    }
    if (!line->is_readable || offset + size > LINE_BYTES)
        return program_read(reader->program, address, buffer, size);
    memcpy(buffer, line->bytes + offset, size);
    return true;
}

struct type_note *printer_note(struct printer *printer, const struct type *type, const char *path)
{
    return &printer->reader->notes[mix_hash((uintptr_t)path, (uintptr_t)type) >> (64 - NOTE_BITS)];
}

/// Returns NULL, or what to write in place of the value.
static const char *read_object(struct printer *printer, struct object object, uint64_t offset,
                               void *buffer, size_t size)
{
    offset += object.offset;
    uint64_t address = object.base + offset;
    if (object.place) {
        const struct value_piece *piece = object.place->pieces;
        const struct value_piece *end = piece + object.place->piece_count;
        while (piece < end &&
               (offset < piece->start || offset + size > (uint64_t)piece->start + piece->size))
            piece++;
        if (piece == end || (piece->is_constant && offset - piece->start + size > WORD_SIZE))
            return "<optimized out>";
        if (piece->is_constant) {
            memcpy(buffer, (const char *)&piece->place + (offset - piece->start), size);
            return NULL;
        }
        address += piece->place - piece->start;
    }
    return value_reader_read(printer->reader, address, buffer, size) ? NULL : "<unreadable>";
}

bool printer_fetch(struct printer *printer, struct object object, uint64_t offset, size_t size,
                   uint64_t *number)
{
    *number = 0;
    const char *failure = size && size <= WORD_SIZE
                              ? read_object(printer, object, offset, number, size)
                              : "<unsupported type>";
    if (failure)
        fputs(failure, printer->out);
    return !failure;
}

static void print_signed(struct printer *printer, __int128 number)
{
    if (number < 0)
        fputc('-', printer->out);
    text_write_decimal(printer->out,
                       number < 0 ? -(unsigned __int128)number : (unsigned __int128)number);
}

static void print_number(struct printer *printer, const struct type *type, uint64_t number,
                         unsigned bits)
{
    if (type->kind == TYPE_ENUM) {
        struct member_list enumerators = type_members(type);
        VECTOR_EACH (enumerator, &enumerators) {
            if (low_bits(enumerator->offset, bits) == number && enumerator->name) {
                text_write_escaped(printer->out, enumerator->name, strlen(enumerator->name), 0);
                return;
            }
        }
    }
    if (type->kind == TYPE_BOOL && number <= 1) {
        fputs(number ? "true" : "false", printer->out);
    } else if (type->is_text) {
        fputc('\'', printer->out);
        text_write_escaped(printer->out, &(char){(char)number}, 1, '\'');
        fputc('\'', printer->out);
    } else if (type->is_signed) {
        print_signed(printer, sign_extend(number, bits));
    } else {
        text_write_decimal(printer->out, number);
    }
}

static void print_wide_integer(struct printer *printer, struct object object)
{
    uint64_t low, high;
    if (!printer_fetch(printer, object, 0, WORD_SIZE, &low) ||
        !printer_fetch(printer, object, WORD_SIZE, WORD_SIZE, &high))
        return;
    unsigned __int128 number = (unsigned __int128)high << 64 | low;
    if (object.type->is_signed)
        print_signed(printer, (__int128)number);
    else
        text_write_decimal(printer->out, number);
}

/// With as few digits as read back to the same number.
static void print_float(struct printer *printer, struct object object)
{
    union {
        float single;
        double twice;
        long double extended;
    } raw = {0};
    size_t size = object.type->size;
    bool is_known = size == sizeof raw.single || size == sizeof raw.twice ||
                    text_equals(object.type->name, "long double");
    const char *failure = is_known && size <= sizeof raw
                              ? read_object(printer, object, 0, &raw, size)
                              : "<unsupported type>";
    if (failure) {
        fputs(failure, printer->out);
        return;
    }
    long double number = size == sizeof raw.single  ? raw.single
                         : size == sizeof raw.twice ? raw.twice
                                                    : raw.extended;
    fputs(text_of_float(number, size == sizeof raw.single, (char[FLOAT_TEXT_SIZE]){0}),
          printer->out);
}

void print_text(struct printer *printer, struct object first, uint64_t length, bool ends_at_zero)
{
    char text[LONGEST_TEXT + 1];
    size_t size = MIN(length, sizeof text);
    const char *failure = size ? read_object(printer, first, 0, text, size) : NULL;
    // A C string may end before the memory does.
    for (size_t i = 0;
         failure && ends_at_zero && i < size && !read_object(printer, first, i, &text[i], 1); i++)
        failure = text[i] ? failure : NULL;
    if (failure) {
        fputs(failure, printer->out);
        return;
    }
    size = ends_at_zero ? strnlen(text, size) : size;
    fputc('"', printer->out);
    text_write_escaped(printer->out, text, MIN(size, LONGEST_TEXT), '"');
    fputs(size > LONGEST_TEXT ? "\"..." : "\"", printer->out);
    printer->budget -= (int)(size / 16);
}

void print_elements(struct printer *printer, struct object first, uint64_t count)
{
    fputc('[', printer->out);
    for (uint64_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", printer->out);
        if (i == MOST_ELEMENTS || printer->budget <= 0) {
            fputs("...", printer->out);
            break;
        }
        print_object(printer, object_part(first, first.type, i * first.type->size));
    }
    fputc(']', printer->out);
}

static void print_member(struct printer *printer, struct object whole, const struct member *member)
{
    struct object part = object_part(whole, member->type, member->offset);
    uint64_t number;
    if (!member->bit_size)
        print_object(printer, part);
    else if (printer_fetch(printer, part, 0, howmany(member->bit_offset + member->bit_size, 8),
                           &number))
        print_number(printer, member->type,
                     low_bits(number >> member->bit_offset, member->bit_size), member->bit_size);
}

/// The members of bases and of anonymous unions are listed as the object's own.
static bool print_members(struct printer *printer, struct object object, bool *is_first, int depth)
{
    struct member_list members = type_members(object.type);
    VECTOR_EACH (member, &members) {
        if (!member->type || text_starts_with(member->name, "_vptr"))
            continue;
        if (!member->name) {
            if (depth < 4 * DEEPEST_NESTING &&
                !print_members(printer, object_part(object, member->type, member->offset), is_first,
                               depth + 1))
                return false;
            continue;
        }
        fputs(*is_first ? "" : ", ", printer->out);
        *is_first = false;
        if (printer->budget <= 0) {
            fputs("...", printer->out);
            return false;
        }
        text_write_escaped(printer->out, member->name, strlen(member->name), 0);
        fputs(" = ", printer->out);
        print_member(printer, object, member);
    }
    return true;
}

static void print_composite(struct printer *printer, struct object object)
{
    const struct type *type = object.type;
    if (type->kind == TYPE_ARRAY) {
        struct object first = object_part(object, type->target, 0);
        uint64_t count = first.type->size ? type->size / first.type->size : 0;
        if (first.type->is_text)
            print_text(printer, first, count, true);
        else if (!first.type->size)
            fputs("[...]", printer->out);
        else
            print_elements(printer, first, count);
    } else if (!print_standard_object(printer, object)) {
        fputs(type->is_incomplete ? "{..." : "{", printer->out);
        print_members(printer, object, &(bool){true}, 0);
        fputc('}', printer->out);
    }
}

static void print_indirect(struct printer *printer, struct object object)
{
    uint64_t address;
    if (!printer_fetch(printer, object, 0, WORD_SIZE, &address))
        return;
    struct object target = {type_target(object.type), address};
    if (object.type->kind == TYPE_REFERENCE && target.type->kind != TYPE_UNKNOWN)
        print_object(printer, target);
    else if (target.type->is_text && value_reader_read(printer->reader, address, &(char){0}, 1))
        print_text(printer, target, UINT64_MAX, true);
    else
        text_write_hex(printer->out, address);
}

static void print_by_kind(struct printer *printer, struct object object)
{
    const struct type *type = object.type;
    uint64_t number;
    switch (type->kind) {
    case TYPE_BOOL:
    case TYPE_INTEGER:
    case TYPE_ENUM:
        if (type->size == 2UL * WORD_SIZE)
            print_wide_integer(printer, object);
        else if (printer_fetch(printer, object, 0, type->size, &number))
            print_number(printer, type, number, 8 * type->size);
        break;
    case TYPE_FLOAT:
        print_float(printer, object);
        break;
    case TYPE_POINTER:
    case TYPE_REFERENCE:
        print_indirect(printer, object);
        break;
    case TYPE_ARRAY:
    case TYPE_STRUCT:
    case TYPE_UNION:
        print_composite(printer, object);
        break;
    case TYPE_UNKNOWN:
        fputs("<unsupported type>", printer->out);
        break;
    }
}

void print_object(struct printer *printer, struct object object)
{
    printer->budget--;
    if (printer->depth == DEEPEST_NESTING) {
        fputs("...", printer->out);
        return;
    }
    printer->depth++;
    if (!print_rust_object(printer, object))
        print_by_kind(printer, object);
    printer->depth--;
}

const char *value_doubt(struct value_reader *reader, uint64_t base, const struct value_place *place)
{
    bool is_good = place->flag_count;
    for (uint32_t i = 0; is_good && i < place->flag_count; i++) {
        uint8_t flag;
        is_good = value_reader_read(reader, base + place->flags[i], &flag, 1) && flag == 1;
    }
    return is_good ? NULL : place->doubt;
}

void value_write(struct value_reader *reader, const struct type *type, uint64_t base,
                 const struct value_place *place, FILE *out)
{
    const char *doubt = value_doubt(reader, base, place);
    if (doubt)
        fputs(doubt, out);
    else if (place->piece_count)
        print_member(
            &(struct printer){reader, out, MOST_SCALARS}, (struct object){type, base, place},
            &(struct member){
                .type = type, .bit_offset = place->bit_offset, .bit_size = place->bit_size});
    else
        fputs("<optimized out>", out);
}
