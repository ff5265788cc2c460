#include "document.h"

#include "yaml_remedy.h"

#include <errno.h>
#include <search.h>
#include <stdarg.h>
#include <yaml.h>

enum {
    /// The format is 7 levels deep, and libyaml takes quadratic time over deep nesting.
    DEPTH_LIMIT = 32,
    /// Aliases of aliases could make a small file stand for an endless one.
    ALIASED_NODE_LIMIT = 20 * 1000 * 1000,
};

struct anchor {
    const char *name;
    const struct node *node;
    size_t node_count;
};

struct parser {
    struct document *document;
    FILE *file;
    yaml_parser_t yaml;
    yaml_event_t event;
    void *anchors; ///< a tsearch() tree
    size_t node_count, aliased_count;
};

static void print_escaped(const char *text)
{
    for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
        bool is_c1_control = next[0] == 0xc2 && next[1] >= 0x80 && next[1] < 0xa0;
        next += is_c1_control;
        if (is_c1_control || *next < ' ' || *next == 0x7f)
            fprintf(stderr, "\\x%02x", *next);
        else
            fputc(*next, stderr);
    }
}

void document_refuse(const struct document *document, struct mark mark, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    if (!mark.line)
        fprintf(stderr, "%s: ", program_invocation_short_name);
    print_escaped(document->path);
    if (mark.line)
        fprintf(stderr, ":%u:%u: error", mark.line, mark.column);
    fputs(": ", stderr);
    print_escaped(message);
    fputc('\n', stderr);
    _Exit(EXIT_TROUBLE);
}

void *document_allocate(struct document *document, size_t size)
{
    void *memory = dwarfgen_pool_allocate(&document->pool, size);
    if (!memory)
        document_refuse(document, (struct mark){0}, "out of memory");
    return memory;
}

char *document_copy(struct document *document, const char *text, size_t length)
{
    return memcpy(document_allocate(document, length + 1), text, length);
}

static struct mark mark_of(yaml_mark_t mark)
{
    return (struct mark){mark.line + 1, mark.column + 1};
}

static noreturn void refuse_syntax(const struct parser *parser)
{
    const yaml_parser_t *yaml = &parser->yaml;
    const struct document *document = parser->document;
    if (ferror(parser->file))
        document_refuse(document, (struct mark){0}, "%m");
    if (yaml->error == YAML_MEMORY_ERROR)
        document_refuse(document, (struct mark){0}, "out of memory");
    if (yaml->error == YAML_READER_ERROR)
        document_refuse(document, (struct mark){0}, "%s at byte %zu: save the file as UTF-8 text",
                        yaml->problem, yaml->problem_offset);

    const char *remedy = yaml_remedy(yaml);
    if (remedy || !yaml->context)
        document_refuse(document, mark_of(yaml->problem_mark), "%s%s%s", yaml->problem,
                        remedy ? ": " : "", remedy ?: "");
    document_refuse(document, mark_of(yaml->problem_mark), "%s, %s from line %zu", yaml->problem,
                    yaml->context, yaml->context_mark.line + 1);
}

static yaml_event_type_t advance(struct parser *parser)
{
    yaml_event_delete(&parser->event);
    if (!yaml_parser_parse(&parser->yaml, &parser->event))
        refuse_syntax(parser);
    return parser->event.type;
}

static int compare_anchors(const void *left, const void *right)
{
    return strcmp(((const struct anchor *)left)->name, ((const struct anchor *)right)->name);
}

static void read_alias(struct parser *parser, struct node *node)
{
    const char *name = (const char *)parser->event.data.alias.anchor;
    struct anchor **found = tfind(&(struct anchor){name}, &parser->anchors, compare_anchors);
    if (!found)
        document_refuse(parser->document, node->mark, "no complete anchor &%s precedes this alias",
                        name);
    parser->node_count += (*found)->node_count;
    parser->aliased_count += (*found)->node_count;
    if (parser->aliased_count > ALIASED_NODE_LIMIT)
        document_refuse(parser->document, node->mark, "aliases stand for over %d values in all",
                        ALIASED_NODE_LIMIT);
    node->kind = (*found)->node->kind;
    node->first = (*found)->node->first;
}

static void define_anchor(struct parser *parser, struct anchor definition)
{
    struct anchor *anchor = document_allocate(parser->document, sizeof *anchor);
    *anchor = definition;
    struct anchor **found = tsearch(anchor, &parser->anchors, compare_anchors);
    if (!found)
        document_refuse(parser->document, (struct mark){0}, "out of memory");
    *found = anchor;
}

static void read_scalar(struct parser *parser, struct node *node)
{
    const char *text = (const char *)parser->event.data.scalar.value;
    size_t length = parser->event.data.scalar.length;
    if (strlen(text) != length)
        document_refuse(parser->document, node->mark, "text cannot contain a NUL character");
    bool is_null = parser->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                   (!length || !strcmp(text, "~") || !strcmp(text, "null"));
    node->kind = is_null ? NODE_NULL : NODE_SCALAR;
    node->text = document_copy(parser->document, text, length);
}

static struct node *read_node(struct parser *parser, unsigned depth);

static void read_children(struct parser *parser, struct node *node, yaml_event_type_t end,
                          unsigned depth)
{
    if (depth > DEPTH_LIMIT)
        document_refuse(parser->document, node->mark, "this is nested over %d levels deep",
                        DEPTH_LIMIT);
    node->kind = end == YAML_MAPPING_END_EVENT ? NODE_MAPPING : NODE_SEQUENCE;
    for (const struct node **link = &node->first; advance(parser) != end;) {
        struct node *child = read_node(parser, depth + 1);
        *link = child;
        link = &child->next;
    }
}

static const char *anchor_name(struct parser *parser)
{
    const yaml_event_t *event = &parser->event;
    const yaml_char_t *name =
        event->type == YAML_SCALAR_EVENT           ? event->data.scalar.anchor
        : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
        : event->type == YAML_MAPPING_START_EVENT  ? event->data.mapping_start.anchor
                                                   : NULL;
    return name ? document_copy(parser->document, (const char *)name, strlen((const char *)name))
                : NULL;
}

/// Reads the node that the current event starts.
static struct node *read_node(struct parser *parser, unsigned depth)
{
    struct node *node = document_allocate(parser->document, sizeof *node);
    node->mark = mark_of(parser->event.start_mark);
    const char *anchor = anchor_name(parser);
    size_t count_before = parser->node_count++;
    switch (parser->event.type) {
    case YAML_ALIAS_EVENT:
        read_alias(parser, node);
        break;
    case YAML_SEQUENCE_START_EVENT:
        read_children(parser, node, YAML_SEQUENCE_END_EVENT, depth);
        break;
    case YAML_MAPPING_START_EVENT:
        read_children(parser, node, YAML_MAPPING_END_EVENT, depth);
        break;
    default:
        read_scalar(parser, node);
    }
    if (anchor)
        define_anchor(parser, (struct anchor){anchor, node, parser->node_count - count_before});
    return node;
}

void document_read(struct document *document, FILE *file)
{
    struct parser parser = {.document = document, .file = file};
    if (!yaml_parser_initialize(&parser.yaml))
        document_refuse(document, (struct mark){0}, "out of memory");
    yaml_parser_set_input_file(&parser.yaml, file);

    while (advance(&parser) != YAML_STREAM_END_EVENT) {
        if (parser.event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        advance(&parser);
        const struct node *root = read_node(&parser, 0);
        if (root->kind == NODE_NULL)
            continue;
        if (document->root)
            document_refuse(document, root->mark, "a second document: put each in its own file");
        document->root = root;
    }
    if (!document->root)
        document_refuse(document, (struct mark){0}, "the file is empty");
    yaml_event_delete(&parser.event);
    yaml_parser_delete(&parser.yaml);
    tdestroy(parser.anchors, dwarfgen_leave_in_pool);
}
