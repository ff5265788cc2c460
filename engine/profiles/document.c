#include "profiles/document.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "profiles/syntax.h"
#include "yaml_remedy.h"

#include <ctype.h>
#include <stdarg.h>
#include <yaml.h>

/// libyaml takes quadratic time over deep nesting.
enum { DEEPEST_NESTING = 40 };

struct reader {
    struct arena *arena;
    const char *file;
    yaml_document_t yaml;
};

struct ascope_error *node_error(const struct profile_node *node, const char *remedy,
                                const char *format, ...)
{
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return error_format(ASCOPE_BAD_INPUT, remedy, "profile %s:%u:%u: %s", node->file, node->line,
                        node->column, cause);
}

static struct profile_node place_of(const struct reader *reader, yaml_mark_t mark)
{
    return (struct profile_node){
        .file = reader->file, .line = mark.line + 1, .column = mark.column + 1};
}

#define REFUSE(reader, mark, ...)                                                                  \
    ({                                                                                             \
        struct profile_node place_ = place_of(reader, mark);                                       \
        node_error(&place_, __VA_ARGS__);                                                          \
    })

#define QUOTE_REMEDY                                                                               \
    "put quotes around an expression that starts with &, * or !, that has \": \", or that has "    \
    "brackets, commas or ? and stands inside {...} or [...]"

static struct ascope_error *explain_syntax(const struct reader *reader, const yaml_parser_t *parser)
{
    if (parser->error == YAML_MEMORY_ERROR)
        return error_no_memory();
    if (parser->error == YAML_READER_ERROR)
        return error_format(ASCOPE_BAD_INPUT, "save it as UTF-8 text", "profile %s: %s at byte %zu",
                            reader->file, parser->problem, parser->problem_offset);
    const char *remedy = yaml_remedy(parser);
    return REFUSE(reader, parser->problem_mark,
                  remedy ?: "check the indentation, start comments with #, and " QUOTE_REMEDY,
                  "%s%s%s", parser->problem, parser->context ? " " : "", parser->context ?: "");
}

/// `&queue` and `!done` are an anchor and a tag to YAML, which would drop them in silence.
static struct ascope_error *check_event(const struct reader *reader, const yaml_event_t *event)
{
    bool is_scalar = event->type == YAML_SCALAR_EVENT;
    if (event->type == YAML_ALIAS_EVENT || (is_scalar && event->data.scalar.anchor) ||
        (is_scalar && event->data.scalar.tag))
        return REFUSE(reader, event->start_mark, QUOTE_REMEDY,
                      "YAML takes this for an anchor, an alias or a tag, which no profile has");
    if (is_scalar && strlen((char *)event->data.scalar.value) != event->data.scalar.length)
        return REFUSE(reader, event->start_mark, NULL, "text cannot contain a NUL character");
    return NULL;
}

/// Refuses what would make loading the file slow, or lose a part of it.
static struct ascope_error *check_events(const struct reader *reader, yaml_parser_t *parser)
{
    for (int depth = 0, documents = 0;;) {
        CLEANUP(yaml_event_delete) yaml_event_t event = {0};
        if (!yaml_parser_parse(parser, &event))
            return explain_syntax(reader, parser);
        bool opens =
            event.type == YAML_MAPPING_START_EVENT || event.type == YAML_SEQUENCE_START_EVENT;
        bool has_text = event.type == YAML_SCALAR_EVENT && event.data.scalar.length;
        if (documents && (opens || has_text))
            return REFUSE(reader, event.start_mark, "put each in a file of its own",
                          "a second document starts here");
        documents += event.type == YAML_DOCUMENT_END_EVENT;
        depth += opens;
        depth -= event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT;
        if (depth > DEEPEST_NESTING)
            return REFUSE(reader, event.start_mark, NULL, "this is nested over %d levels deep",
                          DEEPEST_NESTING);
        struct ascope_error *err = check_event(reader, &event);
        if (err || event.type == YAML_STREAM_END_EVENT)
            return err;
    }
}

static const char *text_of(const yaml_node_t *value)
{
    return value->type == YAML_SCALAR_NODE ? (const char *)value->data.scalar.value : NULL;
}

static bool is_null(const yaml_node_t *value)
{
    const char *text = text_of(value);
    return text && value->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (!*text || !strcmp(text, "~") || !strcmp(text, "null"));
}

/// Letter case does not matter, nor does - for _.
static bool is_same_word(const char *text, const char *word)
{
    for (; *text && *word; text++, word++)
        if (tolower((unsigned char)*text) != *word && !(strchr("-_", *text) && strchr("-_", *word)))
            return false;
    return *text == *word;
}

static const struct format_key *find_key(const struct format_key *keys, const char *name)
{
    for (; keys->name; keys++) {
        const struct format_key *found = keys->kind == KEY_INCLUDED ? find_key(keys->keys, name)
                                         : is_same_word(name, keys->name) ? keys
                                                                          : NULL;
        if (found)
            return found;
    }
    return NULL;
}

const struct profile_node *node_among(const struct profile_node *mapping,
                                      const struct format_key *keys)
{
    const struct profile_node *node = mapping->first;
    while (node && !find_key(keys, node->key->name))
        node = node->next;
    return node;
}

static const char *list_keys(struct arena *arena, const struct format_key *keys, const char *list)
{
    for (; keys->name && list; keys++)
        list = keys->kind == KEY_INCLUDED
                   ? list_keys(arena, keys->keys, list)
                   : arena_format(arena, "%s%s%s", list, text_ends_with(list, " ") ? "" : ", ",
                                  keys->name);
    return list;
}

static struct ascope_error *read_word(struct reader *reader, struct profile_node *node)
{
    const char *list = "write one of:";
    for (const char *const *word = node->key->words; *word; word++, node->number++) {
        if (is_same_word(node->text, *word))
            return NULL;
        list = list ? arena_format(reader->arena, "%s %s", list, *word) : NULL;
    }
    return node_error(node, list, "`%s` cannot be \"%s\"", node->key->name, node->text);
}

static struct ascope_error *read_scalar(struct reader *reader, struct profile_node *node)
{
    const char *text = node->text, *key = node->key->name, *fault = NULL;
    switch (node->key->kind) {
    case KEY_WORD:
        return read_word(reader, node);
    case KEY_NAME:
        if (strpbrk(text, "<> *") || *text == ':' || text_ends_with(text, ":"))
            return node_error(node,
                              "write it as in jobs::Job::promise_type: no template arguments, and "
                              "no :: at either end",
                              "\"%s\" can match no name", text);
        return NULL;
    case KEY_TYPE:
        node->syntax = syntax_parse_type(reader->arena, text, &fault);
        break;
    case KEY_IDENTIFIER:
    case KEY_NUMBER:
    case KEY_EXPRESSION:
        node->syntax = syntax_parse(reader->arena, text, &fault);
        break;
    default:
        return NULL;
    }
    const struct syntax *syntax = node->syntax;
    if (node->key->kind == KEY_NUMBER &&
        (!syntax || syntax->kind != SYNTAX_NUMBER || syntax->number > INT32_MAX))
        return node_error(node, "write it in decimal, or in hexadecimal with 0x",
                          "`%s` must be a whole number from 0 to %d, not \"%s\"", key, INT32_MAX,
                          text);
    if (!syntax)
        return fault ? node_error(node, FORMAT_REMEDY, "in `%s: %s`: %s", key, text, fault)
                     : error_no_memory();
    if (node->key->kind == KEY_IDENTIFIER && syntax->kind != SYNTAX_NAME)
        return node_error(node, FORMAT_REMEDY, "`%s` must be a name, not \"%s\"", key, text);
    node->number = (int64_t)syntax->number;
    return NULL;
}

/// Where the next child of a mapping goes.
struct tail {
    struct profile_node *mapping;
    const struct profile_node **link;
};

static struct profile_node *add_node(struct reader *reader, struct tail *tail,
                                     const struct format_key *key, yaml_mark_t mark)
{
    struct profile_node place = place_of(reader, mark);
    struct profile_node *node = arena_copy(reader->arena, &place, sizeof place);
    if (node) {
        node->key = key;
        node->parent = tail->mapping;
        *tail->link = node;
        tail->link = &node->next;
    }
    return node;
}

static struct ascope_error *read_item(struct reader *reader, struct tail *tail,
                                      const struct format_key *key, const yaml_node_t *value);

static struct ascope_error *read_pair(struct reader *reader, struct tail *tail,
                                      const yaml_node_pair_t *pair)
{
    const yaml_node_t *name = yaml_document_get_node(&reader->yaml, pair->key);
    const yaml_node_t *value = yaml_document_get_node(&reader->yaml, pair->value);
    const struct format_key *outer = tail->mapping->key;
    const struct format_key *key = text_of(name) ? find_key(outer->keys, text_of(name)) : NULL;
    if (!key)
        return REFUSE(reader, name->start_mark,
                      is_null(value) ? "write a space after each colon, and " QUOTE_REMEDY
                                     : list_keys(reader->arena, outer->keys, "the keys here are "),
                      "unknown key \"%s\" in `%s`", text_of(name) ?: "", outer->name);
    const struct profile_node *earlier = node_get(tail->mapping, key->name);
    if (earlier)
        return REFUSE(reader, name->start_mark,
                      key->is_list ? "make one list of them" : "remove one of them",
                      "`%s` was already given, on line %u", key->name, earlier->line);
    if (is_null(value))
        return NULL;
    if (value->type != YAML_SEQUENCE_NODE || !key->is_list)
        return read_item(reader, tail, key, value);
    const typeof(value->data.sequence.items) *items = &value->data.sequence.items;
    if (items->start == items->top) {
        struct profile_node *empty = add_node(reader, tail, key, value->start_mark);
        if (!empty)
            return error_no_memory();
        empty->is_empty = true;
    }
    struct ascope_error *err = NULL;
    for (const yaml_node_item_t *item = items->start; !err && item < items->top; item++)
        err = read_item(reader, tail, key, yaml_document_get_node(&reader->yaml, *item));
    return err;
}

static struct ascope_error *read_mapping(struct reader *reader, struct profile_node *node,
                                         const yaml_node_t *value)
{
    const struct format_key *key = node->key;
    struct tail tail = {node, &node->first};
    struct ascope_error *err = NULL;
    if (value->type == YAML_MAPPING_NODE) {
        const typeof(value->data.mapping.pairs) *pairs = &value->data.mapping.pairs;
        for (const yaml_node_pair_t *pair = pairs->start; !err && pair < pairs->top; pair++)
            err = read_pair(reader, &tail, pair);
    } else if (key->shorthand && text_of(value)) {
        err = read_item(reader, &tail, find_key(key->keys, key->shorthand), value);
    } else {
        return node_error(node, list_keys(reader->arena, key->keys, "the keys here are "),
                          "`%s` needs keys with values here, not %s", key->name,
                          text_of(value) ? "text" : "a list");
    }
    for (const struct format_key *own = key->keys; !err && own->name; own++)
        if (own->is_required && !node_get(node, own->name))
            return node_error(node, FORMAT_REMEDY, "`%s` is missing from `%s`", own->name,
                              key->name);
    return !err && key->check ? key->check(node) : err;
}

static struct ascope_error *read_item(struct reader *reader, struct tail *tail,
                                      const struct format_key *key, const yaml_node_t *value)
{
    struct profile_node *node = add_node(reader, tail, key, value->start_mark);
    if (!node)
        return error_no_memory();
    if (key->kind == KEY_MAPPING)
        return read_mapping(reader, node, value);
    if (!text_of(value))
        return node_error(node, QUOTE_REMEDY, "`%s` needs one value here, not %s", key->name,
                          value->type == YAML_MAPPING_NODE ? "keys with values" : "a list");
    if (!*text_of(value))
        return node_error(node, FORMAT_REMEDY, "`%s` is empty", key->name);
    node->text = arena_string(reader->arena, text_of(value));
    return node->text ? read_scalar(reader, node) : error_no_memory();
}

/// The version is read first, since a later one may have keys that this does not know.
static struct ascope_error *check_version(struct reader *reader, const yaml_node_t *root)
{
    const typeof(root->data.mapping.pairs) *pairs = &root->data.mapping.pairs;
    for (const yaml_node_pair_t *pair = pairs->start; pair < pairs->top; pair++) {
        const char *key = text_of(yaml_document_get_node(&reader->yaml, pair->key));
        const char *version = text_of(yaml_document_get_node(&reader->yaml, pair->value));
        if (key && version && is_same_word(key, "version") && strcmp(version, "1") != 0)
            return error_format(ASCOPE_UNSUPPORTED, "write `version: 1`, or get a newer awaitscope",
                                "profile %s has the unknown version %s", reader->file, version);
    }
    return NULL;
}

static struct ascope_error *read_root(struct reader *reader, const struct profile_node **root)
{
    const yaml_node_t *top = yaml_document_get_root_node(&reader->yaml);
    if (!top || is_null(top))
        return error_format(ASCOPE_BAD_INPUT, FORMAT_REMEDY, "profile %s is empty", reader->file);
    struct ascope_error *err = top->type == YAML_MAPPING_NODE ? check_version(reader, top) : NULL;
    return err ?: read_item(reader, &(struct tail){NULL, root}, &profile_format, top);
}

static bool start_parser(yaml_parser_t *parser, const char *text, size_t size)
{
    if (!yaml_parser_initialize(parser))
        return false;
    yaml_parser_set_input_string(parser, (const unsigned char *)text, size);
    return true;
}

struct ascope_error *profile_read(struct arena *arena, const char *file, const char *text,
                                  size_t size, const struct profile_node **root)
{
    struct reader reader = {arena, arena_string(arena, file)};
    CLEANUP(yaml_parser_delete) yaml_parser_t checker = {0};
    CLEANUP(yaml_parser_delete) yaml_parser_t loader = {0};
    if (!reader.file || !start_parser(&checker, text, size) || !start_parser(&loader, text, size))
        return error_no_memory();
    struct ascope_error *err = check_events(&reader, &checker);
    if (err)
        return err;
    if (!yaml_parser_load(&loader, &reader.yaml))
        return explain_syntax(&reader, &loader);
    err = read_root(&reader, root);
    yaml_document_delete(&reader.yaml);
    return err;
}
