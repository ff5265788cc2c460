/// Frames that a compiler has described through dwarfgen. docs/reference/dwarf-convention.md is the
/// format.
#include "base/error.h"
#include "base/text.h"
#include "debuginfo/globals.h"
#include "debuginfo/symbols.h"
#include "dialects/catalog.h"

#include <libiberty/hashtab.h>

enum { CONVENTION = 1, DEEPEST_LINK_TYPE = 256 };

struct described_type {
    struct frame_type type;
    struct catalog *catalog;
};

typedef VECTOR(struct link_rule) rule_list;

/// The version follows.
#define DESCRIBED_PRODUCER "awaitscope-dwarfgen convention "

extern const struct dialect described_dialect;

/// What follows the first word of an entry's role, or NULL if that is not `word`.
static const char *after_role(struct entry entry, const char *word)
{
    const char *role = entry_description(entry);
    if (!text_starts_with(role, word))
        return NULL;
    role += strlen(word);
    return *role == ' ' ? role + 1 : *role ? NULL : role;
}

static bool find_role(const struct type *type, const char *role, struct member *found)
{
    struct member_list members = type_members(type);
    VECTOR_EACH (member, &members) {
        if (member->type && after_role(member->entry, role)) {
            *found = *member;
            return true;
        }
    }
    return false;
}

/// NULL if the layout is not a frame's.
static struct frame_type *type_of_layout(struct catalog *catalog, const struct type *layout)
{
    struct described_type *type =
        word_map_get_pointer(&catalog->types_by_layout, (uintptr_t)layout);
    const char *function = type ? NULL : after_role(layout->entry, "coroutine");
    struct arena *arena = &catalog->program->arena;
    if (function && (type = arena_allocate(arena, sizeof *type))) {
        *type = (struct described_type){{.dialect = &described_dialect,
                                         .module = layout->module,
                                         .is_keyed = true,
                                         .function = function,
                                         .has_debug_info = true,
                                         .is_library = layout->is_artificial,
                                         .layout = layout},
                                        catalog};
        arena_check(
            arena, vector_push(&catalog->types, &type->type) &&
                       word_map_set(&catalog->types_by_layout, (uintptr_t)layout, (uintptr_t)type));
    }
    return type ? &type->type : NULL;
}

static const struct link_shape *shape_of(struct catalog *catalog, const struct type *type,
                                         int depth);

static bool read_keyed(const struct type *type, struct link_rule *rule)
{
    struct member key, frame;
    if (!find_role(type, "key", &key) || !find_role(type, "frame", &frame))
        return false;
    *rule =
        (struct link_rule){frame.type->kind == TYPE_POINTER ? RULE_KEYED_POINTER : RULE_KEYED,
                           .offset = frame.offset, .other = key.offset, .other_size = WORD_SIZE};
    return true;
}

static bool read_slice(struct catalog *catalog, const struct type *type, struct link_rule *rule,
                       int depth)
{
    struct member items, count;
    if (!find_role(type, "items", &items) || !find_role(type, "count", &count))
        return false;
    const struct type *element = type_target(items.type);
    *rule = (struct link_rule){RULE_SLICE,
                               .offset = items.offset,
                               .other = count.offset,
                               .other_size = MIN(count.type->size, WORD_SIZE),
                               .stride = element->size,
                               .inner = shape_of(catalog, element, depth)};
    return true;
}

static bool read_list(struct catalog *catalog, const struct type *type, struct link_rule *rule,
                      int depth)
{
    struct member item, next;
    if (!find_role(type, "item", &item) || !find_role(type, "next", &next))
        return false;
    *rule =
        (struct link_rule){RULE_LIST, .offset = item.offset, .other = next.offset,
                           .other_size = WORD_SIZE, .inner = shape_of(catalog, item.type, depth)};
    return true;
}

/// The one rule that a link type is, unless it is a plain struct.
static bool read_rule(struct catalog *catalog, const struct type *type, struct link_rule *rule,
                      int depth)
{
    if (type->kind == TYPE_POINTER) {
        *rule =
            (struct link_rule){RULE_POINTER, .inner = shape_of(catalog, type_target(type), depth)};
        return true;
    }
    if (type->kind == TYPE_ARRAY) {
        uint64_t stride = type->target->size;
        *rule =
            (struct link_rule){RULE_ARRAY, .count = stride ? type->size / stride : 0,
                               .stride = stride, .inner = shape_of(catalog, type->target, depth)};
        return true;
    }
    *rule = (struct link_rule){RULE_FRAME, .type = type_of_layout(catalog, type)};
    return rule->type || (after_role(type->entry, "keyed") && read_keyed(type, rule)) ||
           (after_role(type->entry, "slice") && read_slice(catalog, type, rule, depth)) ||
           (after_role(type->entry, "list") && read_list(catalog, type, rule, depth));
}

static void add_link(struct catalog *catalog, const struct member *member, bool is_owned,
                     rule_list *rules, int depth)
{
    struct link_rule rule;
    // A list's nodes are found from the start of the first, so it too is an object of its own.
    if (!read_rule(catalog, member->type, &rule, depth) || rule.kind == RULE_LIST)
        rule = (struct link_rule){RULE_ARRAY, .count = 1,
                                  .inner = shape_of(catalog, member->type, depth)};
    rule.offset += (int64_t)member->offset;
    rule.other += (int64_t)member->offset;
    rule.is_owned = is_owned;
    arena_check(&catalog->program->arena, vector_push(rules, rule));
}

/// `parents` may be NULL.
static void add_links(struct catalog *catalog, const struct type *type, rule_list *children,
                      rule_list *parents, int depth)
{
    struct member_list members = type_members(type);
    VECTOR_EACH (member, &members) {
        bool is_owned = after_role(member->entry, "owns");
        if (member->type && (is_owned || after_role(member->entry, "awaits")))
            add_link(catalog, member, is_owned, children, depth);
        else if (member->type && parents && after_role(member->entry, "parent"))
            add_link(catalog, member, false, parents, depth);
    }
}

static struct link_shape keep_rules(struct catalog *catalog, rule_list *rules)
{
    arena_adopt(&catalog->program->arena, rules);
    return (struct link_shape){rules->items, rules->count};
}

static const struct link_shape *shape_of(struct catalog *catalog, const struct type *type,
                                         int depth)
{
    static const struct link_shape nothing;
    struct link_shape *shape = word_map_get_pointer(&catalog->shapes, (uintptr_t)type);
    if (shape)
        return shape;
    struct arena *arena = &catalog->program->arena;
    if (depth > DEEPEST_LINK_TYPE || !(shape = arena_allocate(arena, sizeof *shape)) ||
        !arena_check(arena, word_map_set(&catalog->shapes, (uintptr_t)type, (uintptr_t)shape)))
        return &nothing;
    rule_list rules = {0};
    struct link_rule rule;
    if (read_rule(catalog, type, &rule, depth + 1))
        arena_check(arena, vector_push(&rules, rule));
    else
        add_links(catalog, type, &rules, NULL, depth + 1);
    *shape = keep_rules(catalog, &rules);
    return shape;
}

static void describe_type(struct frame_type *type)
{
    const struct type *layout = type->layout;
    const struct member *tag = &type_variants(layout)->tag;
    type->declared = entry_position(type->module, layout->entry);
    type->size = type->extent = MIN(layout->size, UINT32_MAX);
    type->state_offset = tag->offset;
    type->state_size = tag->type ? MIN(tag->type->size, sizeof(uint32_t)) : 0;
}

/// NULL for a number that the description does not have, or that two wide states have as their low
/// half.
static const struct member *variant_of(const struct frame_state *state)
{
    const struct variant_part *part = type_variants(state->type->layout);
    const struct member *found = NULL;
    VECTOR_EACH (variant, part) {
        if ((uint32_t)variant->value != state->number)
            continue;
        if (found)
            return NULL;
        found = &variant->member;
    }
    return found;
}

static void describe_state(struct frame_state *state)
{
    static const char *const roles[] = {[ASCOPE_SITE_AWAIT] = "await",
                                        [ASCOPE_SITE_YIELD] = "yield",
                                        [ASCOPE_SITE_START] = "start",
                                        [ASCOPE_SITE_DONE] = "done"};
    const struct described_type *type = (struct described_type *)state->type;
    const struct member *variant = variant_of(state);
    if (!variant)
        return;
    for (size_t kind = 0; kind < COUNT_OF(roles); kind++) {
        const char *awaits = after_role(variant->entry, roles[kind]);
        if (awaits) {
            state->kind = kind;
            state->awaiter = *awaits ? awaits : NULL;
        }
    }
    state->name = variant->name;
    state->position = entry_position(type->type.module, variant->entry);
    if (state->kind == ASCOPE_SITE_DONE)
        return;
    rule_list children = {0}, parents = {0};
    add_links(type->catalog, variant->type, &children, &parents, 0);
    add_links(type->catalog, type->type.layout, &children, &parents, 0);
    state->children = keep_rules(type->catalog, &children);
    state->parent = keep_rules(type->catalog, &parents);
}

static void add_locals(const struct type *type, frame_locals *locals)
{
    struct member_list members = type_members(type);
    VECTOR_EACH (member, &members) {
        if (!member->type || !member->name || member->is_artificial ||
            entry_description(member->entry))
            continue;
        struct frame_local local = {member->name, member->type, value_place_at(member->offset)};
        local.place.bit_offset = member->bit_offset;
        local.place.bit_size = member->bit_size;
        arena_check(&type->module->program->arena, vector_push(locals, local));
    }
}

static void list_locals(const struct frame_state *state, frame_locals *locals)
{
    const struct member *variant = variant_of(state);
    if (!variant)
        return;
    add_locals(state->type->layout, locals);
    add_locals(variant->type, locals);
}

struct key_reader {
    struct catalog *catalog;
    struct module *module;
    struct word_map symbols;     ///< by the hash of a name, to an index plus one; made when needed
    struct value_reader *values; ///< likewise: it is large, and a JIT may have many images
};

/// A linker may write a function's stub in place of its address, or 0 for one that it has folded
/// into another. So the variable's name ends in "=symbol" or "=symbol+offset". 0 if the key is
/// gone.
static uint64_t key_address(struct key_reader *reader, const struct global *key)
{
    struct module *module = reader->module;
    const char *equals = key->name ? strchr(key->name, '=') : NULL;
    if (!equals || module->image_dwarf ||
        (key->address &&
         (module_variable_at(module, key->address) || module_function_at(module, key->address))))
        return key->address;
    struct symbol symbol;
    bool is_indexed = reader->symbols.count;
    for (size_t i = 0; !is_indexed && i < module->symbol_count; i++)
        if (module_symbol(module, i, &symbol))
            arena_check(&module->program->arena,
                        word_map_set(&reader->symbols, htab_hash_string(symbol.name), i + 1));
    size_t length = strcspn(++equals, "+-");
    const char *name = arena_format(&module->program->arena, "%.*s", (int)length, equals);
    uint64_t known = name ? word_map_get(&reader->symbols, htab_hash_string(name)) : 0;
    return known && module_symbol(module, known - 1, &symbol) && text_equals(symbol.name, name)
               ? symbol.range.start + strtol(equals + length, NULL, 10)
               : key->address;
}

static void set_resume(struct frame_type *type, uint64_t address, uint64_t size)
{
    const struct symbol *function = module_function_at(type->module, address);
    type->symbol = function ? function->name : NULL;
    type->resume = function ? function->range : (struct range){address, address + size};
}

static bool read_word(struct key_reader *reader, uint64_t address, uint64_t *word)
{
    struct program *program = reader->catalog->program;
    if (!reader->values)
        reader->values = value_reader_create(program);
    return arena_check(&program->arena, reader->values) &&
           value_reader_read(reader->values, address, word, sizeof *word);
}

static void add_key(struct key_reader *reader, const struct global *key)
{
    struct frame_type *type =
        type_of_layout(reader->catalog, type_of_entry(reader->module, key->entry));
    uint64_t address = type ? key_address(reader, key) : 0, first_word;
    if (!address)
        return;
    if (after_role(key->entry, "resume"))
        set_resume(type, address, key->size);
    // A static resume function cannot be named, but a descriptor may start with it.
    else if (!type->resume.start && read_word(reader, address, &first_word) &&
             module_function_at(reader->module, first_word))
        set_resume(type, first_word, 0);
    arena_check(&reader->module->program->arena, catalog_add_key(reader->catalog, address, type));
}

static void find_keys(struct catalog *catalog, struct module *module)
{
    AUTO_VECTOR global_list keys = {0};
    module_list_globals(module, DESCRIBED_PRODUCER, &keys);
    struct key_reader reader = {catalog, module};
    VECTOR_EACH (key, &keys) {
        if (strtol(key->producer, NULL, 10) == CONVENTION)
            add_key(&reader, key);
        else
            program_warn(catalog->program,
                         error_format(ASCOPE_UNSUPPORTED, "use a newer awaitscope",
                                      "%s describes its coroutines in convention %s, not %d",
                                      module->path, key->producer, CONVENTION));
    }
    word_map_deinit(&reader.symbols);
    free(reader.values);
}

const struct dialect described_dialect = {describe_type, describe_state, list_locals,
                                          .find_keys = find_keys,
                                          .jit_producer = DESCRIBED_PRODUCER};
