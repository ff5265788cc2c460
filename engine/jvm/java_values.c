#include "jvm/java_values.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <unistr.h>

enum { LONGEST_TEXT = 200, MOST_ELEMENTS = 16, MOST_VALUES = 48, DEEPEST_OBJECT = 2 };

void java_printer_init(struct java_printer *printer, struct heap *heap, struct arena *arena)
{
    *printer = (struct java_printer){heap, arena};
    printer->out = fmemopen(printer->buffer, sizeof printer->buffer, "w");
    arena_check(arena, printer->out);
}

void java_printer_deinit(struct java_printer *printer)
{
    fclose_pointee(&printer->out);
}

static void write_real(FILE *out, struct java_value value)
{
    union {
        uint64_t bits;
        float single;
        double wide;
    } raw = {load_big(value.bytes, value.type == JAVA_FLOAT ? 4 : 8)};
    double number = value.type == JAVA_FLOAT ? raw.single : raw.wide;
    if (!isfinite(number)) {
        fputs(isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity", out);
        return;
    }
    char text[FLOAT_TEXT_SIZE];
    text_of_float(number, value.type == JAVA_FLOAT, text);
    fprintf(out, strpbrk(text, ".e") ? "%s" : "%s.0", text);
}

static void write_quoted(FILE *out, const char *text, size_t length, char quote)
{
    fputc(quote, out);
    text_write_escaped(out, text, length, quote);
    fputc(quote, out);
}

static void write_object(struct java_printer *printer, uint32_t object, int depth);

static void write_value(struct java_printer *printer, struct java_value value, int depth)
{
    int64_t number = value_number(printer->heap, value);
    printer->budget--;
    if (!value.bytes) {
        fputs("<unreadable>", printer->out);
    } else if (value.type == JAVA_OBJECT) {
        uint32_t object = value_object(printer->heap, value);
        uint64_t id = load_big(value.bytes, printer->heap->id_size);
        // A class is an object too, but has a record of another kind.
        const struct heap_class *class =
            &printer->heap->classes.items[word_map_get(&printer->heap->class_by_id, id)];
        if (id && !object)
            fputs(class->depth ? "<class>" : "<unreadable>", printer->out);
        else
            write_object(printer, object, depth);
    } else if (value.type == JAVA_FLOAT || value.type == JAVA_DOUBLE) {
        write_real(printer->out, value);
    } else if (value.type == JAVA_BOOLEAN) {
        fputs(number ? "true" : "false", printer->out);
    } else if (value.type == JAVA_CHAR) {
        uint8_t text[4];
        int length = u8_uctomb(text, number, sizeof text);
        write_quoted(printer->out, (char *)text, MAX(length, 0), '\'');
    } else {
        fprintf(printer->out, "%" PRId64, number);
    }
}

static void write_string(struct java_printer *printer, uint32_t string)
{
    char text[LONGEST_TEXT + 8];
    size_t whole = string_copy(printer->heap, string, text, sizeof text), length = whole;
    while (length > LONGEST_TEXT || (length < whole && (text[length] & 0xc0) == 0x80))
        length--;
    write_quoted(printer->out, text, length, '"');
    fputs(length < whole ? "..." : "", printer->out);
    printer->budget -= (int)(length / 16);
}

static void write_elements(struct java_printer *printer, struct java_array array, int depth)
{
    fputc('[', printer->out);
    for (size_t i = 0; i < array.count; i++) {
        fputs(i ? ", " : "", printer->out);
        if (i == MOST_ELEMENTS || printer->budget <= 0 || depth > DEEPEST_OBJECT) {
            fputs("...", printer->out);
            break;
        }
        write_value(printer, array_value(printer->heap, array, i), depth + 1);
    }
    fputc(']', printer->out);
}

/// The fields that the program has declared, with those of the ancestors first.
static void write_fields(struct java_printer *printer, uint32_t object,
                         const struct heap_class *class, int depth, size_t *written)
{
    if (class->super && !class->super->is_library)
        write_fields(printer, object, class->super, depth, written);
    for (size_t i = 0; i < class->fields.count && printer->budget >= 0; i++) {
        const struct heap_field *field =
            &class->fields
                 .items[printer->heap->has_fields_backwards ? class->fields.count - 1 - i : i];
        const char *name = heap_name(printer->heap, field->name);
        if (strchr(name, '$'))
            continue;
        fputs((*written)++ ? ", " : "(", printer->out);
        if (!printer->budget) {
            fputs("...", printer->out);
            printer->budget--;
            return;
        }
        text_write_escaped(printer->out, name, strlen(name), 0);
        fputc('=', printer->out);
        write_value(printer, field_value(printer->heap, object, field), depth + 1);
    }
}

static void write_instance(struct java_printer *printer, uint32_t object, int depth)
{
    const struct heap_class *class = class_of(printer->heap, object);
    const char *name = basename(class->name);
    text_write_escaped(printer->out, name, strlen(name), 0);
    size_t written = 0;
    if (!class->is_library && depth < DEEPEST_OBJECT)
        write_fields(printer, object, class, depth, &written);
    if (written)
        fputc(')', printer->out);
    else
        fprintf(printer->out, "@0x%" PRIx64, object_address(printer->heap, object));
}

static void write_object(struct java_printer *printer, uint32_t object, int depth)
{
    struct heap *heap = printer->heap;
    enum role role = role_of(heap, object);
    char name[LONGEST_TEXT];
    if (!object)
        fputs("null", printer->out);
    else if (role == ROLE_STRING)
        write_string(printer, object);
    else if (role == ROLE_ENUM)
        text_write_escaped(printer->out, name,
                           string_copy(heap, MEMBER(heap, object, name), name, sizeof name), 0);
    else if (role == ROLE_BOX && !MEMBER(heap, object, value))
        write_value(printer, member_value(heap, object, MEMBER_value), depth);
    else if (role == ROLE_VARIABLE && role_of(heap, MEMBER(heap, object, element)) != ROLE_VARIABLE)
        write_value(printer, member_value(heap, object, MEMBER_element), depth);
    else if (role == ROLE_LIST || *object_record(heap, object) != RECORD_INSTANCE)
        write_elements(printer, object_elements(heap, object), depth);
    else
        write_instance(printer, object, depth);
}

static const char *take_text(struct java_printer *printer)
{
    fflush(printer->out);
    printer->buffer[MIN((size_t)ftell(printer->out), sizeof printer->buffer - 1)] = 0;
    rewind(printer->out);
    const char *text = arena_string(printer->arena, printer->buffer);
    return text ? text : "";
}

const char *java_value_text(struct java_printer *printer, struct java_value value)
{
    if (!printer->out)
        return "";
    printer->budget = MOST_VALUES;
    write_value(printer, value, 0);
    return take_text(printer);
}

const char *java_object_text(struct java_printer *printer, uint32_t object)
{
    // An object's record starts with a tag, and then its id.
    return java_value_text(
        printer, (struct java_value){object_record(printer->heap, object) + 1, JAVA_OBJECT});
}
