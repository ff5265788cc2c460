/// The `types` list, and the table of type names.
#include "reader.h"

enum { DEPTH_LIMIT = 1000 };

enum { NAME, KIND, SIZE, FIELDS, TYPE, VALUES, RETURNS, PARAMETERS, VARIADIC, ENCODING };
static const char *const KEYS[] = {"name",     "kind",     "size",    "fields",
                                   "type",     "values",   "returns", "parameters",
                                   "variadic", "encoding", NULL};

/// The first five are the library's shapes.
enum { OPAQUE = ASCOPE_DWARFGEN_LIST + 1, ENUM, TYPEDEF, FUNCTION, BASE };
static const char *const KIND_WORDS[] = {"struct", "union",   "keyed",    "slice", "list", "opaque",
                                         "enum",   "typedef", "function", "base",  NULL};

static struct ascope_dwarfgen_type *make_struct(struct reader *reader, const struct record *record)
{
    unsigned kind = record_word(record, KIND, KIND_WORDS);
    reader_move_to(reader, record->node->mark);
    if (kind == OPAQUE)
        return ascope_dwarfgen_struct(reader->gen, ASCOPE_DWARFGEN_STRUCT,
                                      record_text(record, NAME), ASCOPE_DWARFGEN_UNKNOWN);
    return ascope_dwarfgen_struct(reader->gen, kind, record_text(record, NAME),
                                  record_unsigned(record, SIZE, INT64_MAX));
}

static struct ascope_dwarfgen_type *make_enum(struct reader *reader, const struct record *record)
{
    const struct node *values = record->values[VALUES];
    struct ascope_dwarfgen_type *underlying = record->values[TYPE]
                                                  ? type_of(reader, record->values[TYPE])
                                                  : type_named(reader, values->mark, "int");
    if (values->kind != NODE_MAPPING)
        document_refuse(reader->document, values->mark,
                        "\"values\" must be a mapping of names to numbers");
    reader_move_to(reader, record->node->mark);
    struct ascope_dwarfgen_type *type =
        ascope_dwarfgen_enum(reader->gen, record_text(record, NAME), underlying);
    for (const struct node *key = values->first; key; key = key->next->next) {
        const char *value = node_text(reader->document, key->next, "an enumerator's value");
        reader_move_to(reader, key->mark);
        // A name such as "null" is a name here.
        ascope_dwarfgen_add_enumerator(
            reader->gen, type,
            key->kind == NODE_NULL ? key->text : node_text(reader->document, key, "a name"),
            parse_integer(reader->document, key->next->mark, value, true));
    }
    return type;
}

static struct ascope_dwarfgen_type *make_typedef(struct reader *reader, const struct record *record)
{
    struct ascope_dwarfgen_type *target = type_of(reader, record->values[TYPE]);
    reader_move_to(reader, record->node->mark);
    return ascope_dwarfgen_typedef(reader->gen, record_text(record, NAME), target);
}

static struct ascope_dwarfgen_type *make_function(struct reader *reader,
                                                  const struct record *record)
{
    const struct node *first = record_items(record, PARAMETERS);
    struct ascope_dwarfgen_type **parameters =
        document_allocate(reader->document, count_items(first) * sizeof *parameters);
    size_t count = 0;
    for (const struct node *item = first; item; item = item->next)
        parameters[count++] = type_of(reader, item);
    struct ascope_dwarfgen_type *result = record->values[RETURNS]
                                              ? type_of(reader, record->values[RETURNS])
                                              : ascope_dwarfgen_void(reader->gen);
    reader_move_to(reader, record->node->mark);
    return ascope_dwarfgen_typedef(reader->gen, record_text(record, NAME),
                                   ascope_dwarfgen_function(reader->gen, result, parameters, count,
                                                            record_flag(record, VARIADIC)));
}

static struct ascope_dwarfgen_type *make_base(struct reader *reader, const struct record *record)
{
    static const char *const ENCODINGS[] = {
        [ASCOPE_DWARFGEN_SIGNED] = "signed",
        [ASCOPE_DWARFGEN_UNSIGNED] = "unsigned",
        [ASCOPE_DWARFGEN_SIGNED_CHAR] = "signed-char",
        [ASCOPE_DWARFGEN_UNSIGNED_CHAR] = "unsigned-char",
        [ASCOPE_DWARFGEN_BOOLEAN] = "boolean",
        [ASCOPE_DWARFGEN_FLOAT] = "float",
        [ASCOPE_DWARFGEN_COMPLEX] = "complex",
        [ASCOPE_DWARFGEN_UNICODE] = "unicode",
        NULL,
    };
    reader_move_to(reader, record->node->mark);
    return ascope_dwarfgen_base(reader->gen, record_text(record, NAME),
                                record_word(record, ENCODING, ENCODINGS),
                                record_unsigned(record, SIZE, INT64_MAX));
}

static const struct kind {
    struct ascope_dwarfgen_type *(*make)(struct reader *reader, const struct record *record);
    unsigned required, optional;
} KINDS[] = {
    [ASCOPE_DWARFGEN_STRUCT] = {make_struct, 1 << SIZE, 1 << FIELDS},
    [ASCOPE_DWARFGEN_UNION] = {make_struct, 1 << SIZE, 1 << FIELDS},
    [ASCOPE_DWARFGEN_KEYED] = {make_struct, 1 << SIZE | 1 << FIELDS},
    [ASCOPE_DWARFGEN_SLICE] = {make_struct, 1 << SIZE | 1 << FIELDS},
    [ASCOPE_DWARFGEN_LIST] = {make_struct, 1 << SIZE | 1 << FIELDS},
    [OPAQUE] = {make_struct},
    [ENUM] = {make_enum, 1 << VALUES, 1 << TYPE},
    [TYPEDEF] = {make_typedef, 1 << TYPE},
    [FUNCTION] = {make_function, 0, 1 << RETURNS | 1 << PARAMETERS | 1 << VARIADIC},
    [BASE] = {make_base, 1 << SIZE | 1 << ENCODING},
};

/// Returns the definition's kind.
static unsigned read_definition(const struct reader *reader, const struct node *node,
                                struct record *record)
{
    record_read(record, reader->document, node, "a type", KEYS);
    record_require(record, 1 << NAME | 1 << KIND);
    unsigned kind = record_word(record, KIND, KIND_WORDS);
    record_require(record, KINDS[kind].required);
    for (unsigned key = KIND + 1; KEYS[key]; key++)
        if (record->values[key] && !((KINDS[kind].required | KINDS[kind].optional) >> key & 1))
            document_refuse(reader->document, record->values[key]->mark,
                            "a type of the kind \"%s\" has no \"%s\"", KIND_WORDS[kind], KEYS[key]);
    return kind;
}

static void declare(struct reader *reader, struct named_type declared)
{
    const struct named_type *earlier = type_table_find(&reader->names, declared.name);
    if (earlier)
        document_refuse(reader->document, declared.mark,
                        "duplicate type: \"%s\" is also defined on line %u", declared.name,
                        earlier->mark.line);
    type_table_add(&reader->names, reader->document, declared);
}

void declare_types(struct reader *reader, const struct node *first)
{
    for (const struct node *node = first; node; node = node->next) {
        struct record record;
        read_definition(reader, node, &record);
        declare(reader, (struct named_type){.name = record_text(&record, NAME),
                                            .definition = node,
                                            .mark = node->mark});
    }
}

void declare_frame(struct reader *reader, struct mark mark, struct ascope_dwarfgen_type *frame)
{
    reader_check(reader);
    declare(reader, (struct named_type){
                        .name = ascope_dwarfgen_type_name(frame), .type = frame, .mark = mark});
}

static noreturn void refuse_unknown(const struct reader *reader, struct mark mark, const char *name)
{
    struct suggestion suggestion = {name};
    type_table_suggest(&reader->names, &suggestion);
    suggest_predefined_type(&suggestion);
    if (suggestion.best)
        document_refuse(reader->document, mark, "unknown type \"%s\": did you mean \"%s\"?", name,
                        suggestion.best);
    document_refuse(
        reader->document, mark,
        "unknown type \"%s\": define it under \"types\", or give it as a coroutine's \"type\"",
        name);
}

/// A struct gets its fields later, so that only types that are not structs can wait on themselves.
static void make(struct reader *reader, struct mark use, struct named_type *named)
{
    if (named->is_being_made)
        document_refuse(reader->document, use, "the type \"%s\" is defined in terms of itself",
                        named->name);
    if (++reader->depth > DEPTH_LIMIT)
        document_refuse(reader->document, use,
                        "over %d types each wait for a later one: define them in the other order",
                        DEPTH_LIMIT);
    named->is_being_made = true;
    struct record record;
    named->type = KINDS[read_definition(reader, named->definition, &record)].make(reader, &record);
    reader_check(reader);
    reader->depth--;
}

struct ascope_dwarfgen_type *type_named(struct reader *reader, struct mark mark, const char *name)
{
    struct named_type *named = type_table_find(&reader->names, name);
    if (named) {
        if (!named->type)
            make(reader, mark, named);
        return named->type;
    }
    struct ascope_dwarfgen_type *type = predefined_type(reader, name);
    reader_check(reader);
    if (!type)
        refuse_unknown(reader, mark, name);
    type_table_add(&reader->names, reader->document, (struct named_type){name, type});
    return type;
}

void define_types(struct reader *reader, const struct node *first)
{
    for (const struct node *node = first; node; node = node->next) {
        struct record record;
        unsigned kind = read_definition(reader, node, &record);
        read_fields(reader, type_named(reader, node->mark, record_text(&record, NAME)),
                    kind == ASCOPE_DWARFGEN_UNION ? IN_UNION : IN_STRUCT,
                    record_items(&record, FIELDS));
    }
}
