/// The standard library's strings, containers and wrappers, from libstdc++ and libc++.
#include "base/text.h"
#include "debuginfo/names.h"
#include "debuginfo/value_printer.h"

#include <inttypes.h>
#include <unistr.h>

/// Finds a member under either library's name for it, looking into members as well as bases.
static bool find_part(struct object whole, const char *const names[2], struct object *part,
                      int depth)
{
    struct member found;
    if (type_find_member(whole.type, names[0], &found) ||
        type_find_member(whole.type, names[1], &found)) {
        *part = object_part(whole, found.type, found.offset);
        return true;
    }
    struct member_list members = type_members(whole.type);
    VECTOR_EACH (member, &members)
        if (member->type && depth && member->type->kind >= TYPE_STRUCT &&
            find_part(object_part(whole, member->type, member->offset), names, part, depth - 1))
            return true;
    return false;
}

static bool find(struct object whole, const char *gnu_name, const char *llvm_name,
                 struct object *part)
{
    return find_part(whole, (const char *const[]){gnu_name, llvm_name}, part, 4);
}

static bool fetch_word(struct printer *printer, struct object object, uint64_t *word)
{
    return printer_fetch(printer, object, 0, WORD_SIZE, word);
}

/// How many bytes a character of a string or a string view takes, or 0.
static size_t character_size(const struct type *type)
{
    static const struct {
        const char *argument;
        size_t size;
    } characters[] = {
        {"<char,", 1}, {"<char8_t,", 1}, {"<char16_t,", 2}, {"<char32_t,", 4}, {"<wchar_t,", 4}};
    for (size_t i = 0; i < COUNT_OF(characters); i++)
        if (text_starts_with(strchr(type->name, '<'), characters[i].argument))
            return characters[i].size;
    return 0;
}

static void print_characters(struct printer *printer, struct object first, uint64_t length,
                             size_t width)
{
    enum { LONGEST_WIDE_TEXT = 200 };
    if (width == 1) {
        print_text(printer, first, length, false);
        return;
    }
    uint16_t halves[LONGEST_WIDE_TEXT];
    uint32_t wholes[LONGEST_WIDE_TEXT];
    size_t count = MIN(length, LONGEST_WIDE_TEXT);
    for (size_t i = 0; i < count; i++) {
        uint64_t unit;
        if (!printer_fetch(printer, first, i * width, width, &unit))
            return;
        halves[i] = wholes[i] = unit;
    }
    fputc('"', printer->out);
    for (size_t i = 0; i < count;) {
        ucs4_t character;
        i += width == sizeof *halves ? u16_mbtouc(&character, halves + i, count - i)
                                     : u32_mbtouc(&character, wholes + i, count - i);
        uint8_t bytes[4];
        int size = u8_uctomb(bytes, character, sizeof bytes);
        text_write_escaped(printer->out, (const char *)bytes, MAX(size, 0), '"');
    }
    fputs(length > count ? "\"..." : "\"", printer->out);
    printer->budget -= (int)(count / 16);
}

/// Goes by each library's ABI and not by DWARF, which may only declare the type.
static bool print_string(struct printer *printer, struct object object)
{
    size_t width = character_size(object.type);
    if (!width)
        return false;
    const char *scope = type_enclosing_name(object.type);
    uint64_t first, length, address;
    if (text_equals(scope, "__cxx11")) {
        // A polymorphic allocator is not empty, and comes first.
        uint64_t start = text_contains(object.type->name, "polymorphic_allocator") ? WORD_SIZE : 0;
        if (printer_fetch(printer, object, start, WORD_SIZE, &address) &&
            printer_fetch(printer, object, start + WORD_SIZE, WORD_SIZE, &length))
            print_characters(printer, (struct object){.base = address}, length, width);
    } else if (text_equals(scope, "std")) {
        // libstdc++'s older string keeps its length before the characters.
        if (fetch_word(printer, object, &address) &&
            fetch_word(printer, (struct object){.base = address - 3UL * WORD_SIZE}, &length))
            print_characters(printer, (struct object){.base = address}, length, width);
    } else if (!text_equals(scope, "__1")) {
        return false;
    } else if (printer_fetch(printer, object, 0, 1, &first)) {
        if (!(first & 1))
            print_characters(printer, object_part(object, NULL, width), first >> 1, width);
        else if (printer_fetch(printer, object, WORD_SIZE, WORD_SIZE, &length) &&
                 printer_fetch(printer, object, 2UL * WORD_SIZE, WORD_SIZE, &address))
            print_characters(printer, (struct object){.base = address}, length, width);
    }
    return true;
}

static bool print_string_view(struct printer *printer, struct object object)
{
    struct object data, size;
    uint64_t address, length;
    size_t width = character_size(object.type);
    if (!find(object, "_M_str", "__data_", &data) || !find(object, "_M_len", "__size_", &size) ||
        !width)
        return false;
    if (fetch_word(printer, data, &address) && fetch_word(printer, size, &length))
        print_characters(printer, (struct object){.base = address}, length, width);
    return true;
}

/// libstdc++ has two iterators, each a word's address and a bit's number; libc++ has a count.
static void print_bits(struct printer *printer, struct object object)
{
    enum { MOST_BITS = 32 };
    uint64_t start, count, last, bits = 0;
    if (!fetch_word(printer, object, &start))
        return;
    if (text_equals(type_enclosing_name(object.type), "__1")) {
        if (!printer_fetch(printer, object, WORD_SIZE, WORD_SIZE, &count))
            return;
    } else if (printer_fetch(printer, object, 2UL * WORD_SIZE, WORD_SIZE, &last) &&
               printer_fetch(printer, object, 3UL * WORD_SIZE, sizeof(unsigned), &count)) {
        count += (last - start) * CHAR_BIT;
    } else {
        return;
    }
    if (count && !fetch_word(printer, (struct object){.base = start}, &bits))
        return;
    fputc('[', printer->out);
    for (uint64_t i = 0; i < MIN(count, MOST_BITS); i++)
        fprintf(printer->out, "%s%s", i ? ", " : "", bits >> i & 1 ? "true" : "false");
    fputs(count > MOST_BITS ? ", ...]" : "]", printer->out);
    printer->budget -= (int)MIN(count, MOST_BITS);
}

static bool print_vector(struct printer *printer, struct object object)
{
    if (text_starts_with(object.type->name, "vector<bool, std::") &&
        !text_contains(object.type->name, "polymorphic_allocator")) {
        print_bits(printer, object);
        return true;
    }
    struct object begin, end;
    if (!find(object, "_M_start", "__begin_", &begin) ||
        !find(object, "_M_finish", "__end_", &end) || begin.type->kind != TYPE_POINTER)
        return false;
    const struct type *element = type_target(begin.type);
    uint64_t start, finish;
    if (!element->size)
        return false;
    if (!fetch_word(printer, begin, &start) || !fetch_word(printer, end, &finish))
        return true;
    if (finish < start || (finish - start) % element->size)
        fputs("<invalid>", printer->out);
    else
        print_elements(printer, (struct object){element, start}, (finish - start) / element->size);
    return true;
}

static bool print_array(struct printer *printer, struct object object)
{
    struct object elements;
    if (!find(object, "_M_elems", "__elems_", &elements))
        return false;
    print_object(printer, elements);
    return true;
}

static bool print_optional(struct printer *printer, struct object object)
{
    struct object engaged, value;
    uint64_t is_engaged;
    if (!find(object, "_M_engaged", "__engaged_", &engaged) ||
        !find(object, "_M_value", "__val_", &value))
        return false;
    if (!printer_fetch(printer, engaged, 0, 1, &is_engaged))
        return true;
    if (is_engaged)
        print_object(printer, value);
    else
        fputs("nullopt", printer->out);
    return true;
}

/// Each of these starts with the address, unless it has a deleter with a state.
static bool print_pointer(struct printer *printer, struct object object)
{
    uint64_t address;
    if (name_matches(object.type->name, "unique_ptr") && object.type->size != WORD_SIZE)
        return false;
    if (fetch_word(printer, object, &address))
        fprintf(printer->out, "0x%" PRIx64, address);
    return true;
}

static bool print_atomic(struct printer *printer, struct object object)
{
    struct object value;
    if (!find(object, "_M_i", "__a_value", &value) && !find(object, "_M_p", "__a_value", &value))
        return false;
    print_object(printer, value);
    return true;
}

static const struct {
    const char *name;
    bool (*print)(struct printer *printer, struct object object);
} printers[] = {
    {"basic_string", print_string}, {"basic_string_view", print_string_view},
    {"vector", print_vector},       {"array", print_array},
    {"optional", print_optional},   {"unique_ptr", print_pointer},
    {"shared_ptr", print_pointer},  {"coroutine_handle", print_pointer},
    {"atomic", print_atomic},
};

bool print_standard_object(struct printer *printer, struct object object)
{
    if (!name_is_within(type_qualified_name(object.type), "std"))
        return false;
    for (size_t i = 0; i < COUNT_OF(printers); i++)
        if (name_matches(object.type->name, printers[i].name) && printers[i].print(printer, object))
            return true;
    // The insides of a map or a mutex are long, and say nothing.
    bool is_opaque =
        object.type->size > 2UL * WORD_SIZE && !name_matches(object.type->name, "pair");
    if (is_opaque)
        fputs("{...}", printer->out);
    return is_opaque;
}
