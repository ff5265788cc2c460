#include "profiles/binder.h"

#include "base/text.h"
#include "profiles/format.h"
#include "profiles/scalars.h"

#include <stdarg.h>

void binder_deinit(struct binder *binder)
{
    name_index_deinit(&binder->names);
    word_map_deinit(&binder->outcome_of);
    word_map_deinit(&binder->declared_types);
    free(binder->outcomes.items);
}

struct outcome *binder_outcome(struct binder *binder, const struct profile_node *node)
{
    struct arena *arena = &binder->program->arena;
    struct outcome *outcome = word_map_get_pointer(&binder->outcome_of, (uintptr_t)node);
    if (!outcome && (outcome = arena_copy(arena, &(struct outcome){node, binder->outcomes.count},
                                          sizeof *outcome)))
        arena_check(arena,
                    vector_push(&binder->outcomes, outcome) &&
                        word_map_set(&binder->outcome_of, (uintptr_t)node, (uintptr_t)outcome));
    return outcome ?: &binder->spare;
}

void *binder_fail(struct binder *binder, const char *remedy, const char *format, ...)
{
    struct outcome *outcome = binder_outcome(binder, binder->node);
    binder->failure_count++;
    if (outcome->failure)
        return NULL;
    char failure[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure, sizeof failure, format, arguments);
    va_end(arguments);
    outcome->failure = arena_string(&binder->program->arena, failure);
    outcome->remedy = remedy;
    return NULL;
}

const struct type *binder_pointer_to(struct binder *binder, const struct type *target)
{
    struct type pointer = {TYPE_POINTER, .size = WORD_SIZE, .target = target,
                           .has_read_members = true};
    return (target ? arena_copy(&binder->program->arena, &pointer, sizeof pointer) : NULL)
               ?: &address_type;
}

const struct type *binder_pointee(struct binder *binder, const struct type *pointer)
{
    const struct type *type = type_is_pointer(pointer) ? type_target(pointer) : &void_type, *whole;
    const char *name = type->is_incomplete ? type_qualified_name(type) : NULL;
    return name && name_index_find_type(&binder->names, name, true, &whole) == NAME_FOUND ? whole
                                                                                          : type;
}

const struct type *type_unwrapped(const struct type *type)
{
    enum { DEEPEST_WRAPPING = 12 };
    static const char *const wrappers[] = {"atomic<", "unique_ptr<", "shared_ptr<",
                                           "coroutine_handle<", NULL};
    if (!type_is_record(type) || !text_matches_any(text_starts_with, type->name, wrappers))
        return type;
    const struct type *inner = type;
    for (int depth = 0; inner && type_is_record(inner) && depth < DEEPEST_WRAPPING; depth++) {
        struct member_list members = type_members(inner);
        inner = NULL;
        VECTOR_EACH (member, &members)
            if (!member->offset && member->type && (!inner || member->type->size > inner->size))
                inner = member->type;
    }
    return inner && !type_is_record(inner) ? inner : type;
}

/// The type is known before its fields are, since they may point at it.
static const struct type *declare_type(struct binder *binder, const struct profile_node *node)
{
    struct arena *arena = &binder->program->arena;
    struct type *type = word_map_get_pointer(&binder->declared_types, (uintptr_t)node);
    if (type)
        return type;
    type = arena_allocate(arena, sizeof *type);
    struct member *members = node_allocate_items(arena, node, "fields", sizeof *members);
    if (!type || !members ||
        !arena_check(arena,
                     word_map_set(&binder->declared_types, (uintptr_t)node, (uintptr_t)type)))
        return NULL;
    const char *name = node_text(node, "name");
    *type = (struct type){TYPE_STRUCT,
                          name,
                          node_number(node, "size", 0),
                          .qualified_name = name,
                          .has_read_members = true,
                          .members.items = members};
    binder_outcome(binder, node)->matches++;
    const struct profile_node *user = binder->node;
    size_t failure_count = binder->failure_count;
    NODE_EACH (field, node, "fields") {
        struct member member = {node_text(field, "name"),
                                bind_type(binder, node_get(field, "type")),
                                node_number(field, "offset", 0)};
        binder->node = field;
        if (member.type && member.offset + member.type->size > type->size)
            binder_fail(binder, "correct the offset, or the size", "`%s` ends past the end of `%s`",
                        member.name, name);
        else if (member.type)
            members[type->members.count++] = member;
    }
    // What uses a field that is left out fails for itself.
    binder->node = user;
    binder->failure_count = failure_count;
    return type;
}

static const struct type *find_type(struct binder *binder, const char *name, bool is_tag)
{
    NODE_EACH (node, format_top(binder->node), "types")
        if (text_equals(node_text(node, "name"), name))
            return declare_type(binder, node);
    const struct type *type = is_tag ? NULL : scalar_named(name);
    switch (type ? NAME_FOUND : name_index_find_type(&binder->names, name, is_tag, &type)) {
    case NAME_FOUND:
        return type;
    case NAME_AMBIGUOUS:
        return binder_fail(binder, "reach it through a variable, or with `type_from`",
                           "several different types are called `%s`", name);
    default:
        return binder_fail(binder, "build the program with -g, or declare the type in `types`",
                           "the program has no type `%s`", name);
    }
}

const struct type *binder_type(struct binder *binder, const struct syntax *syntax)
{
    if (syntax->kind == SYNTAX_TYPE)
        return find_type(binder, syntax->text, syntax->number);
    const struct type *inner = binder_type(binder, syntax->left);
    if (!inner || syntax->kind == SYNTAX_POINTER)
        return inner ? binder_pointer_to(binder, inner) : NULL;
    struct type array = {TYPE_ARRAY, .target = inner, .has_read_members = true};
    if (__builtin_mul_overflow(inner->size, syntax->number, &array.size) || array.size > INT32_MAX)
        return binder_fail(binder, NULL, "the array is larger than 2 GB");
    return arena_copy(&binder->program->arena, &array, sizeof array);
}

const struct type *bind_type(struct binder *binder, const struct profile_node *node)
{
    if (!node)
        return NULL;
    binder->node = node;
    return binder_type(binder, node->syntax);
}

bool binder_find_value(struct binder *binder, const char *name, const char *file,
                       struct named_value *found)
{
    switch (name_index_find_value(&binder->names, name, file, found)) {
    case NAME_FOUND:
        return true;
    case NAME_AMBIGUOUS:
        return binder_fail(binder, "say which, as in symbol(\"name\", \"file.c\")",
                           "several things are called `%s`", name);
    case NAME_OPTIMIZED_OUT:
        return binder_fail(binder, "make it volatile, or not static",
                           "`%s` has been optimized out, or split up", name);
    default:
        return binder_fail(binder, "check the spelling, and that this is the profile's program",
                           "there is no member, variable or function `%s`", name);
    }
}
