/// Type expressions: a name with qualifiers before it, and pointers, arrays and qualifiers after.
#include "reader.h"

#include <ctype.h>
#include <string.h>

enum { DIMENSION_LIMIT = 32 };

struct cursor {
    struct reader *reader;
    const struct node *node;
    const char *next;
};

static noreturn void refuse(const struct cursor *cursor, const char *expected)
{
    document_refuse(cursor->reader->document, cursor->node->mark,
                    "cannot read the type \"%s\": expected %s %s \"%s\"", cursor->node->text,
                    expected, *cursor->next ? "at" : "after",
                    *cursor->next ? cursor->next : cursor->node->text);
}

static void skip_spaces(struct cursor *cursor)
{
    while (isspace((unsigned char)*cursor->next))
        cursor->next++;
}

static bool take(struct cursor *cursor, char wanted)
{
    skip_spaces(cursor);
    bool is_there = *cursor->next == wanted;
    cursor->next += is_there;
    return is_there;
}

static size_t word_length(struct cursor *cursor)
{
    skip_spaces(cursor);
    return strcspn(cursor->next, "*[] \t\r\n\f\v");
}

static bool is_at(struct cursor *cursor, const char *word)
{
    size_t length = word_length(cursor);
    return length == strlen(word) && !memcmp(cursor->next, word, length);
}

static bool take_word(struct cursor *cursor, const char *word)
{
    bool is_there = is_at(cursor, word);
    cursor->next += is_there ? strlen(word) : 0;
    return is_there;
}

/// The words up to the next sign or qualifier, with one space between them.
static const char *take_name(struct cursor *cursor)
{
    char *name = document_allocate(cursor->reader->document, strlen(cursor->next) + 1);
    char *end = name;
    for (size_t length; (length = word_length(cursor)); cursor->next += length) {
        if (is_at(cursor, "const") || is_at(cursor, "volatile"))
            break;
        if (end > name)
            *end++ = ' ';
        end = mempcpy(end, cursor->next, length);
    }
    if (end == name)
        refuse(cursor, "a name");
    return name;
}

static uint64_t take_length(struct cursor *cursor)
{
    if (take(cursor, ']'))
        return ASCOPE_DWARFGEN_UNKNOWN;
    struct document *document = cursor->reader->document;
    size_t length = word_length(cursor);
    if (!isdigit((unsigned char)*cursor->next))
        refuse(cursor, "a length");
    const char *digits = document_copy(document, cursor->next, length);
    cursor->next += length;
    if (!take(cursor, ']'))
        refuse(cursor, "]");
    return parse_integer(document, cursor->node->mark, digits, false);
}

/// After the first `[`. As in C, the last of several lengths in a row is the innermost.
static struct ascope_dwarfgen_type *take_dimensions(struct cursor *cursor,
                                                    struct ascope_dwarfgen_type *element)
{
    uint64_t lengths[DIMENSION_LIMIT];
    size_t count = 0;
    do {
        if (count == DIMENSION_LIMIT)
            document_refuse(cursor->reader->document, cursor->node->mark,
                            "an array has at most %d dimensions", DIMENSION_LIMIT);
        lengths[count++] = take_length(cursor);
    } while (take(cursor, '['));
    while (count)
        element = ascope_dwarfgen_array(cursor->reader->gen, element, lengths[--count]);
    return element;
}

static struct ascope_dwarfgen_type *take_named_type(struct cursor *cursor)
{
    struct ascope_dwarfgen *gen = cursor->reader->gen;
    bool is_const = false, is_volatile = false;
    for (;;) {
        if (take_word(cursor, "const"))
            is_const = true;
        else if (take_word(cursor, "volatile"))
            is_volatile = true;
        else if (!take_word(cursor, "struct") && !take_word(cursor, "union") &&
                 !take_word(cursor, "enum"))
            break;
    }
    struct ascope_dwarfgen_type *type =
        type_named(cursor->reader, cursor->node->mark, take_name(cursor));
    type = is_const ? ascope_dwarfgen_const(gen, type) : type;
    return is_volatile ? ascope_dwarfgen_volatile(gen, type) : type;
}

static struct ascope_dwarfgen_type *parse(struct reader *reader, const struct node *node)
{
    struct cursor cursor = {reader, node, node->text};
    struct ascope_dwarfgen_type *type = take_named_type(&cursor);
    reader_move_to(reader, node->mark);
    for (;;) {
        if (take(&cursor, '*'))
            type = ascope_dwarfgen_pointer(reader->gen, type);
        else if (take(&cursor, '['))
            type = take_dimensions(&cursor, type);
        else if (take_word(&cursor, "const"))
            type = ascope_dwarfgen_const(reader->gen, type);
        else if (take_word(&cursor, "volatile"))
            type = ascope_dwarfgen_volatile(reader->gen, type);
        else if (*cursor.next)
            refuse(&cursor, "*, [ or a qualifier");
        else
            return type;
    }
}

struct ascope_dwarfgen_type *type_of(struct reader *reader, const struct node *expression)
{
    const char *text = node_text(reader->document, expression, "a type");
    const struct named_type *known = type_table_find(&reader->expressions, text);
    if (known)
        return known->type;
    // A whole name comes first, so that a type may be called `Vec<[u8]>` or `*const T`.
    struct ascope_dwarfgen_type *type = type_table_find(&reader->names, text)
                                            ? type_named(reader, expression->mark, text)
                                            : parse(reader, expression);
    reader_check(reader);
    type_table_add(&reader->expressions, reader->document, (struct named_type){text, type});
    return type;
}
