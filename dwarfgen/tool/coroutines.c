/// The `coroutines` list.
#include "reader.h"
#include "vocabulary.h"

#include <ctype.h>
#include <string.h>

enum { NAME, TYPE, SOURCE, LINE, SIZE, RESUME, KEYS, LIBRARY, STATE, FIELDS, STATES };
static const char *const COROUTINE_KEYS[] = {"name",  "type",   "file",   "line",
                                             "size",  "resume", "keys",   "library",
                                             "state", "fields", "states", NULL};

static void read_coroutine(const struct reader *reader, const struct node *node,
                           struct record *record)
{
    record_read(record, reader->document, node, "a coroutine", COROUTINE_KEYS);
    record_require(record, 1 << NAME | 1 << SIZE | 1 << STATE | 1 << STATES);
}

static struct ascope_dwarfgen_type *declare_coroutine(struct reader *reader,
                                                      const struct node *node, const char *file)
{
    enum { STATE_OFFSET, STATE_SIZE, STATE_NAME };
    static const char *const STATE_KEYS[] = {"offset", "size", "name", NULL};
    struct record record, state;
    read_coroutine(reader, node, &record);
    record_read(&state, reader->document, record.values[STATE], "the state field", STATE_KEYS);
    record_require(&state, 1 << STATE_OFFSET | 1 << STATE_SIZE);

    struct ascope_dwarfgen_coroutine_options options = {
        .struct_size = sizeof options,
        .name = record_text(&record, NAME),
        .type_name = record_text(&record, TYPE),
        .file = record_text(&record, SOURCE) ?: file,
        .line = record_unsigned(&record, LINE, UINT32_MAX),
        .size = record_unsigned(&record, SIZE, INT64_MAX),
        .library = record_flag(&record, LIBRARY),
        .state_name = record_text(&state, STATE_NAME),
        .state_offset = record_unsigned(&state, STATE_OFFSET, INT64_MAX),
        .state_size = record_unsigned(&state, STATE_SIZE, UINT32_MAX),
    };
    reader_move_to(reader, node->mark);
    struct ascope_dwarfgen_type *frame = ascope_dwarfgen_coroutine(reader->gen, &options);
    declare_frame(reader, node->mark, frame);
    return frame;
}

static void read_state(struct reader *reader, struct ascope_dwarfgen_type *frame,
                       const struct node *node)
{
    enum { VALUE, KIND, STATE_NAME, STATE_FILE, STATE_LINE, COLUMN, AWAITED, LIVE_FIELDS };
    static const char *const STATE_KEYS[] = {"value",  "kind",    "name",   "file", "line",
                                             "column", "awaited", "fields", NULL};
    struct record record;
    record_read(&record, reader->document, node, "a state", STATE_KEYS);
    record_require(&record, 1 << VALUE | 1 << KIND);

    const char *value = record_text(&record, VALUE);
    struct ascope_dwarfgen_state_options options = {
        .struct_size = sizeof options,
        .name = record_text(&record, STATE_NAME),
        .value = parse_integer(reader->document, record.values[VALUE]->mark, value, true),
        .kind = record_word(&record, KIND, dwarfgen_state_words),
        .file = record_text(&record, STATE_FILE),
        .line = record_unsigned(&record, STATE_LINE, UINT32_MAX),
        .column = record_unsigned(&record, COLUMN, UINT32_MAX),
        .awaited = record_text(&record, AWAITED),
    };
    reader_move_to(reader, node->mark);
    struct ascope_dwarfgen_type *state = ascope_dwarfgen_add_state(reader->gen, frame, &options);
    reader_check(reader);
    read_fields(reader, state, IN_FRAME, record_items(&record, LIVE_FIELDS));
}

/// Reads `symbol`, `symbol+offset` or `symbol-offset`, and gives it to `add`.
static void read_key(struct reader *reader, struct ascope_dwarfgen_type *frame,
                     const struct node *node, typeof(ascope_dwarfgen_add_key) *add)
{
    struct document *document = reader->document;
    const char *text = node_text(document, node, "a symbol");
    size_t length = strcspn(text, "+- \t");
    const char *rest = text + length + strspn(text + length, " \t");
    if (!length || isdigit((unsigned char)*text) || (*rest && *rest != '+' && *rest != '-'))
        document_refuse(document, node->mark,
                        "\"%s\" is not a symbol as the linker knows it, or symbol+offset", text);

    int64_t offset = 0;
    if (*rest) {
        offset = parse_integer(document, node->mark, rest + 1 + strspn(rest + 1, " \t"), false);
        offset = *rest == '-' ? (int64_t)(0 - (uint64_t)offset) : offset;
    }
    reader_move_to(reader, node->mark);
    add(reader->gen, frame, document_copy(document, text, length), offset);
}

static void define_coroutine(struct reader *reader, struct ascope_dwarfgen_type *frame,
                             const struct node *node)
{
    struct record record;
    read_coroutine(reader, node, &record);
    if (record.values[RESUME])
        read_key(reader, frame, record.values[RESUME], ascope_dwarfgen_set_resume);
    for (const struct node *key = record_items(&record, KEYS); key; key = key->next)
        read_key(reader, frame, key, ascope_dwarfgen_add_key);
    read_fields(reader, frame, IN_FRAME, record_items(&record, FIELDS));
    for (const struct node *state = record_items(&record, STATES); state; state = state->next)
        read_state(reader, frame, state);
}

void read_definitions(struct reader *reader, const struct node *first_type,
                      const struct node *first_coroutine, const char *file)
{
    struct ascope_dwarfgen_type **frames =
        document_allocate(reader->document, count_items(first_coroutine) * sizeof *frames);
    declare_types(reader, first_type);
    struct ascope_dwarfgen_type **frame = frames;
    for (const struct node *node = first_coroutine; node; node = node->next)
        *frame++ = declare_coroutine(reader, node, file);

    define_types(reader, first_type);
    frame = frames;
    for (const struct node *node = first_coroutine; node; node = node->next)
        define_coroutine(reader, *frame++, node);

    type_table_deinit(&reader->names);
    type_table_deinit(&reader->expressions);
}
