#include "jvm/class_file.h"

#include "base/text.h"

enum { ACCESS_STATIC = 0x0008, ACCESS_FINAL = 0x0010, DEEPEST_ANNOTATION = 32 };

struct class_parser {
    const struct constant_pool *pool;
    struct arena *arena;
    struct class_file *file;
};

static void skip_value(struct byte_reader *input, unsigned depth)
{
    unsigned tag = read_big_endian(input, 1);
    if (depth == DEEPEST_ANNOTATION) {
        read_bytes(input, UINT64_MAX);
    } else if (tag == '[' || tag == '@') {
        read_bytes(input, tag == '@' ? 2 : 0);
        for (size_t count = read_big_endian(input, 2); count-- && !input->failed;) {
            read_bytes(input, tag == '@' ? 2 : 0);
            skip_value(input, depth + 1);
        }
    } else {
        read_bytes(input, tag == 'e' ? 4 : 2);
    }
}

/// The length of an array of constants, each of which is a tag and an index.
static size_t constant_array_length(struct byte_reader *value)
{
    size_t count = read_big_endian(value, 1) == '[' ? read_big_endian(value, 2) : 0;
    return 3 * count == value->left ? count : 0;
}

static struct number_list read_numbers(const struct class_parser *parser, struct byte_reader value)
{
    size_t count = constant_array_length(&value);
    struct number_list list = {arena_allocate(parser->arena, count * sizeof *list.items)};
    for (; list.items && list.count < count; value.at += 3)
        list.items[list.count++] = constant_integer(parser->pool, load_big(value.at + 1, 2));
    return list;
}

static struct text_list read_texts(const struct class_parser *parser, struct byte_reader value)
{
    size_t count = constant_array_length(&value);
    struct text_list list = {arena_allocate(parser->arena, count * sizeof *list.items)};
    for (; list.items && list.count < count; value.at += 3)
        list.items[list.count++] = constant_text(parser->pool, load_big(value.at + 1, 2));
    return list;
}

static void read_metadata(const struct class_parser *parser, const char *name,
                          struct byte_reader value)
{
    struct debug_metadata *metadata = &parser->file->metadata;
    if (text_equals(name, "i")) {
        metadata->spill_states = read_numbers(parser, value);
    } else if (text_equals(name, "s")) {
        metadata->spill_fields = read_texts(parser, value);
    } else if (text_equals(name, "n")) {
        metadata->spill_names = read_texts(parser, value);
    } else if (text_equals(name, "m") && read_big_endian(&value, 1) == 's') {
        metadata->method = constant_text(parser->pool, read_big_endian(&value, 2));
    } else if (text_equals(name, "c") && !metadata->owner && read_big_endian(&value, 1) == 's') {
        char *owner =
            arena_string(parser->arena, constant_text(parser->pool, read_big_endian(&value, 2)));
        for (char *dot = owner; dot && (dot = strchr(dot, '.'));)
            *dot = '/';
        metadata->owner = owner;
    }
}

static void read_annotations(const struct class_parser *parser, struct byte_reader input)
{
    for (size_t count = read_big_endian(&input, 2); count-- && !input.failed;) {
        bool is_wanted = text_ends_with(constant_text(parser->pool, read_big_endian(&input, 2)),
                                        "kotlin/coroutines/jvm/internal/DebugMetadata;");
        for (size_t pairs = read_big_endian(&input, 2); pairs-- && !input.failed;) {
            size_t name = read_big_endian(&input, 2);
            const uint8_t *value = input.at;
            skip_value(&input, 0);
            if (is_wanted && !input.failed)
                read_metadata(parser, constant_text(parser->pool, name),
                              (struct byte_reader){value, input.at - value});
        }
    }
}

static void read_attributes(const struct class_parser *parser, struct byte_reader *input,
                            bool of_class, bool has_this)
{
    struct class_file *file = parser->file;
    for (size_t count = read_big_endian(input, 2); count-- && !input->failed;) {
        const char *name = constant_text(parser->pool, read_big_endian(input, 2));
        struct byte_reader body = read_part(input, read_big_endian(input, 4));
        if (text_equals(name, "Code")) {
            state_machine_read(parser->pool, body, has_this, &file->suspensions);
        } else if (of_class && text_equals(name, "SourceFile")) {
            file->source_file = constant_text(parser->pool, read_big_endian(&body, 2));
        } else if (of_class && text_equals(name, "RuntimeVisibleAnnotations")) {
            read_annotations(parser, body);
        } else if (of_class && body.at && text_equals(name, "SourceDebugExtension")) {
            file->has_source_map = true;
            file->source_map = source_map_parse(
                arena_format(parser->arena, "%.*s", (int)body.left, (const char *)body.at),
                parser->arena);
        }
    }
}

/// Fields, whose names are kept, or methods.
static void read_members(const struct class_parser *parser, struct byte_reader *input,
                         bool are_fields)
{
    struct text_list *names = &parser->file->fields, *finals = &parser->file->final_fields;
    size_t count = read_big_endian(input, 2);
    if (are_fields) {
        names->items = arena_allocate(parser->arena, count * sizeof *names->items);
        finals->items = arena_allocate(parser->arena, count * sizeof *finals->items);
    }
    while (count-- && !input->failed) {
        unsigned access = read_big_endian(input, 2), name = read_big_endian(input, 2);
        read_bytes(input, 2);
        if (are_fields && names->items && finals->items && !(access & ACCESS_STATIC)) {
            names->items[names->count++] = constant_text(parser->pool, name);
            if (access & ACCESS_FINAL)
                finals->items[finals->count++] = constant_text(parser->pool, name);
        }
        read_attributes(parser, input, false, !(access & ACCESS_STATIC));
    }
}

const struct class_file *class_file_parse(const void *bytes, size_t size, struct arena *arena)
{
    struct byte_reader input = {bytes, size};
    if (read_big_endian(&input, 8) >> 32 != 0xcafebabe)
        return NULL;
    struct class_file *file = arena_allocate(arena, sizeof *file);
    CLEANUP(constant_pool_deinit) struct constant_pool pool;
    constant_pool_read(&pool, &input, arena);
    struct class_parser parser = {&pool, arena, file};
    if (!file || input.failed)
        return NULL;
    read_bytes(&input, 2);
    file->name = constant_class(&pool, read_big_endian(&input, 2));
    read_bytes(&input, 2);
    read_bytes(&input, 2 * read_big_endian(&input, 2));
    read_members(&parser, &input, true);
    read_members(&parser, &input, false);
    read_attributes(&parser, &input, true, false);
    if (file->suspensions.items)
        arena_adopt(arena, &file->suspensions);
    return input.failed || !file->name || arena->failed ? NULL : file;
}

struct source_place class_file_place(const struct class_file *file, uint32_t line)
{
    if (!file->has_source_map)
        return (struct source_place){file->source_file, file->name, line};
    struct source_place origin = stratum_find(&file->source_map.origins, line),
                        call = stratum_find(&file->source_map.call_sites, line);
    // The object that an inline function makes is copied to its caller, with the caller's lambda
    // inlined in it. What counts as the call is then in the inline function's file.
    bool is_from_caller = text_contains(file->name, "$$inlined$") && origin.class_name &&
                          text_starts_with(file->name, origin.class_name);
    return call.line && !is_from_caller ? call : origin;
}
