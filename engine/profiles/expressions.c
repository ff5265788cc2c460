/// From an expression's syntax to operations, by C's rules for types.
#include "base/text.h"
#include "profiles/binder.h"
#include "profiles/scalars.h"

/// A part of an expression. `type` is NULL once something has failed.
struct term {
    struct formula formula; ///< the address of a place, or else the value
    const struct type *type;
    bool is_place;
    uint8_t bit_offset, bit_size;
    uint64_t length; ///< as in struct expression
    struct shrinking shrunk;
};

struct context {
    struct binder *binder;
    const struct binding *bindings;
};

#define FAIL(context, ...) ((struct term){.type = binder_fail((context)->binder, __VA_ARGS__)})

static struct term bind(const struct context *context, const struct syntax *syntax);

static struct formula constant(uint64_t number)
{
    return (struct formula){FORMULA_CONSTANT, .number = number};
}

static const struct formula *keep(const struct context *context, struct formula formula)
{
    static const struct formula zero;
    return arena_copy(&context->binder->program->arena, &formula, sizeof formula) ?: &zero;
}

static struct formula combine(const struct context *context, uint64_t operator, struct formula left,
                              struct formula right, bool is_signed)
{
    bool has_addend = left.kind == FORMULA_VARIABLE || left.kind == FORMULA_THREAD_LOCAL;
    if (right.kind == FORMULA_CONSTANT && (operator== '+' || operator== '-') &&
        (has_addend || !right.number)) {
        left.number += operator== '+' ? right.number : - right.number;
        return left;
    }
    struct formula both = {FORMULA_BINARY, .is_signed = is_signed, .number = operator,
                           .left = keep(context, left), .right = keep(context, right)};
    bool is_division = operator== '/' || operator== '%';
    return left.kind == FORMULA_CONSTANT && right.kind == FORMULA_CONSTANT &&
                   (right.number || !is_division)
               ? constant(formula_run(NULL, &both, NULL))
               : both;
}

static struct formula take_bits(const struct context *context, struct formula whole, unsigned first,
                                unsigned count, bool is_signed)
{
    struct formula bits = {FORMULA_BITS, .size = count, .is_signed = is_signed, .number = first,
                           .left = keep(context, whole)};
    return whole.kind == FORMULA_CONSTANT ? constant(formula_run(NULL, &bits, NULL)) : bits;
}

static struct term place_at(struct formula address, const struct type *type)
{
    return (struct term){address, type, .is_place = true};
}

static struct term pointer_to(const struct context *context, struct formula address,
                              const struct type *type)
{
    return (struct term){address, binder_pointer_to(context->binder, type)};
}

static struct term value_of(const struct context *context, struct term term)
{
    if (!term.type || !term.is_place)
        return term;
    const struct type *type = type_unwrapped(term.type);
    if (type_is_record(type))
        return pointer_to(context, term.formula, type);
    if (type->kind == TYPE_ARRAY) {
        const struct type *element = type_target(type);
        term = pointer_to(context, term.formula, element);
        term.length = element->size ? type->size / element->size : 0;
        return term;
    }
    if (type->kind == TYPE_UNKNOWN)
        return FAIL(context, "cast it, or read it as in ptr(&name) or u32(address)",
                    "a value here has no known type");
    uint64_t size = term.bit_size ? howmany(term.bit_offset + term.bit_size, 8) : type->size;
    if (type->kind == TYPE_FLOAT || !size || size > WORD_SIZE)
        return FAIL(context, NULL, "only pointers and whole numbers of up to 64 bits can be used");
    struct formula load = {FORMULA_LOAD, .left = keep(context, term.formula)};
    if (term.formula.kind == FORMULA_VARIABLE) {
        load = term.formula;
        load.kind = FORMULA_FIELD;
    }
    load.size = term.shrunk.factor ? 1 : size;
    load.is_signed = type->is_signed;
    if (term.shrunk.factor) {
        load = combine(context, '*', load, constant(term.shrunk.factor), false);
        load = combine(context, '+', load, constant(term.shrunk.addend), false);
        load = take_bits(context, load, 0, 8 * size, type->is_signed);
    }
    if (term.bit_size)
        load = take_bits(context, load, term.bit_offset, term.bit_size, type->is_signed);
    return (struct term){load, type};
}

static struct term bind_number(const struct context *context, const struct syntax *syntax)
{
    return value_of(context, bind(context, syntax));
}

static const char *list_members(struct arena *arena, const struct type *type)
{
    enum { MOST_LISTED = 24 };
    struct member_list members = type_members(type);
    const char *list = "its members are:";
    for (size_t i = 0; list && i < MIN(members.count, MOST_LISTED); i++)
        if (members.items[i].name)
            list = arena_format(arena, "%s %s", list, members.items[i].name);
    return list;
}

static struct term lack_member(const struct context *context, const struct type *type,
                               const char *name, const char *more)
{
    const char *members = list_members(&context->binder->program->arena, type);
    return type->name ? FAIL(context, members, "`%s` has no member `%s`%s", type->name, name, more)
                      : FAIL(context, members, "the struct has no member `%s`%s", name, more);
}

static struct term bind_member(const struct context *context, struct term object, const char *name)
{
    if (!(object = value_of(context, object)).type)
        return object;
    const struct type *type = binder_pointee(context->binder, object.type);
    struct member member;
    if (!type_is_record(type))
        return FAIL(context, "give it a `type`, or cast it", "what comes before `%s` is no struct",
                    name);
    if (!type_find_member(type, name, &member))
        return lack_member(context, type, name, "");
    return (struct term){combine(context, '+', object.formula, constant(member.offset), false),
                         member.type, true, member.bit_offset, member.bit_size};
}

static struct term bind_global(const struct context *context, const char *name, const char *file)
{
    struct named_value value;
    if (!binder_find_value(context->binder, name, file, &value))
        return (struct term){0};
    if (value.kind == NAMED_ENUMERATOR || value.kind == NAMED_FUNCTION)
        return (struct term){constant(value.value),
                             value.kind == NAMED_FUNCTION ? &address_type : scalar_named("i64")};
    struct formula address = constant(value.value);
    if (value.kind == NAMED_THREAD_LOCAL) {
        address.kind = FORMULA_THREAD_LOCAL;
        address.index = module_storage_index(value.module);
        context->binder->thread_local_count++;
        if (!address.index)
            return FAIL(context, NULL, "the thread-locals of %s cannot be found",
                        value.module->path);
    }
    return (struct term){address, value.type ?: &void_type, true, .shrunk = value.shrunk};
}

static struct term bind_name(const struct context *context, const char *name)
{
    const struct type *innermost = NULL;
    for (const struct binding *own = context->bindings; own; own = own->outer) {
        struct term variable = {{FORMULA_VARIABLE, own->index}, own->type};
        if (text_equals(own->name, name) || (own->is_object && !strcmp(name, "this")))
            return variable;
        const struct type *type = binder_pointee(context->binder, own->type);
        if (!own->is_object || !type_is_record(type))
            continue;
        if (type_find_member(type, name, &(struct member){0}))
            return bind_member(context, variable, name);
        innermost = innermost ?: type;
    }
    if (innermost && name_index_find_value(&context->binder->names, name, NULL,
                                           &(struct named_value){0}) == NAME_UNKNOWN)
        return lack_member(context, innermost, name, ", and there is no such variable");
    return bind_global(context, name, NULL);
}

static struct term bind_module(const struct context *context, const char *name)
{
    VECTOR_EACH (module, &context->binder->program->modules)
        if (text_equals(basename((*module)->path), name))
            return (struct term){constant((*module)->bias), &address_type};
    return FAIL(context, "write the file's name without its folder", "no loaded file is called %s",
                name);
}

static uint64_t stride_of(const struct context *context, const struct type *pointer)
{
    return binder_pointee(context->binder, pointer)->size ?: 1;
}

static struct term add(const struct context *context, uint64_t operator, struct term left,
                       struct term right, bool is_in_bytes)
{
    if (operator== '+' && type_is_pointer(right.type) && !type_is_pointer(left.type))
        return add(context, operator, right, left, is_in_bytes);
    struct formula stride = constant(is_in_bytes ? 1 : stride_of(context, left.type));
    if (type_is_pointer(right.type))
        return (struct term){combine(context, '/',
                                     combine(context, operator, left.formula, right.formula, true),
                                     stride, true),
                             scalar_named("i64")};
    if (stride.number != 1)
        right.formula = combine(context, '*', right.formula, stride, false);
    return (struct term){combine(context, operator, left.formula, right.formula, false), left.type};
}

static bool is_unsigned_word(const struct type *type)
{
    return type->size == WORD_SIZE && !type->is_signed;
}

static struct term bind_address(const struct context *context, const struct syntax *syntax);

static struct term bind_binary(const struct context *context, const struct syntax *syntax,
                               bool is_in_bytes)
{
    struct term left = (is_in_bytes ? bind_address : bind_number)(context, syntax->left);
    struct term right = left.type ? bind_number(context, syntax->right) : left;
    if (!right.type)
        return right;
    uint64_t operator= syntax->number;
    if ((operator== '+' || operator== '-') &&
        (type_is_pointer(left.type) || type_is_pointer(right.type)))
        return add(context, operator, left, right, is_in_bytes);
    bool is_signed = !is_unsigned_word(left.type) &&
                     (operator== PAIR('>', '>') || !is_unsigned_word(right.type));
    // A pointer keeps its type when its tag is masked off.
    const struct type *type = operator== '&' && type_is_pointer(left.type) ? left.type
                              : is_signed                                  ? scalar_named("i64")
                                                                           : &word_type;
    return (struct term){combine(context, operator, left.formula, right.formula, is_signed), type};
}

/// The operand of ptr() and its like, in which an offset is in bytes whatever it is added to.
static struct term bind_address(const struct context *context, const struct syntax *syntax)
{
    return syntax->kind == SYNTAX_BINARY && (syntax->number == '+' || syntax->number == '-')
               ? bind_binary(context, syntax, true)
               : bind_number(context, syntax);
}

static struct term dereference(const struct context *context, struct term pointer)
{
    return pointer.type ? place_at(pointer.formula, binder_pointee(context->binder, pointer.type))
                        : pointer;
}

static struct term bind_unary(const struct context *context, const struct syntax *syntax)
{
    struct term term = bind(context, syntax->left);
    if (term.type && syntax->number == '&')
        return term.is_place                ? pointer_to(context, term.formula, term.type)
               : term.type == &address_type ? term // a function
                                            : FAIL(context, NULL, "what follows & has no address");
    if (!(term = value_of(context, term)).type || syntax->number == '*')
        return dereference(context, term);
    struct formula operand = term.formula;
    return (struct term){syntax->number == '-' ? combine(context, '-', constant(0), operand, true)
                         : syntax->number == '~'
                             ? combine(context, '^', operand, constant(UINT64_MAX), false)
                             : combine(context, PAIR('=', '='), operand, constant(0), false),
                         scalar_named("i64")};
}

static struct term bind_cast(const struct context *context, const struct syntax *syntax)
{
    const struct type *type = binder_type(context->binder, syntax->right);
    struct term term = type ? bind_number(context, syntax->left) : (struct term){0};
    if (!term.type)
        return term;
    if (type_is_record(type) || type->kind == TYPE_ARRAY || type->kind == TYPE_FLOAT ||
        !type->size || type->size > WORD_SIZE)
        return FAIL(context, "add a *", "a cast must be to a pointer or a whole number");
    if (type->size < WORD_SIZE)
        term.formula = take_bits(context, term.formula, 0, 8 * type->size, type->is_signed);
    return (struct term){term.formula, type};
}

/// sizeof(), offsetof() and container_of().
static struct term bind_layout(const struct context *context, const struct syntax *syntax)
{
    const struct type *type = binder_type(context->binder, syntax->right);
    if (!type || syntax->kind == SYNTAX_SIZEOF)
        return (struct term){constant(type ? type->size : 0), type ? &word_type : NULL};
    struct binding object = {NULL, binder_pointer_to(context->binder, type), .is_object = true};
    struct term member = bind(&(struct context){context->binder, &object}, syntax->third);
    if (member.type && member.formula.kind != FORMULA_VARIABLE)
        return FAIL(context, NULL, "the member is not at a fixed offset");
    struct formula offset = constant(member.formula.number);
    if (!member.type || syntax->kind == SYNTAX_OFFSETOF)
        return (struct term){offset, member.type ? &word_type : NULL};
    struct term inner = bind_number(context, syntax->left);
    struct formula outer = combine(context, '-', inner.formula, offset, false);
    // A variable is an element, and so not null. Any other null stays null.
    if (inner.formula.kind != FORMULA_VARIABLE)
        outer = (struct formula){FORMULA_CHOICE, .left = keep(context, outer),
                                 .right = keep(context, constant(0)),
                                 .third = keep(context, inner.formula)};
    return (struct term){outer, inner.type ? object.type : NULL};
}

static struct term bind_choice(const struct context *context, const struct syntax *syntax)
{
    struct term test = bind_number(context, syntax->third);
    struct term left = bind_number(context, syntax->left);
    struct term right = bind_number(context, syntax->right);
    if (!test.type || !left.type || !right.type)
        return (struct term){0};
    return (struct term){{FORMULA_CHOICE, .left = keep(context, left.formula),
                          .right = keep(context, right.formula),
                          .third = keep(context, test.formula)},
                         type_is_pointer(left.type)    ? left.type
                         : type_is_pointer(right.type) ? right.type
                                                       : scalar_named("i64")};
}

static struct term bind(const struct context *context, const struct syntax *syntax)
{
    struct term left, right;
    switch (syntax->kind) {
    case SYNTAX_NUMBER:
        return (struct term){constant(syntax->number),
                             syntax->number > INT64_MAX ? &word_type : scalar_named("i64")};
    case SYNTAX_NAME:
        return bind_name(context, syntax->text);
    case SYNTAX_SYMBOL:
        return bind_global(context, syntax->text, syntax->left ? syntax->left->text : NULL);
    case SYNTAX_MODULE:
        return bind_module(context, syntax->text);
    case SYNTAX_MEMBER:
        left = syntax->left ? bind(context, syntax->left) : bind_name(context, "this");
        return bind_member(context, left, syntax->text);
    case SYNTAX_INDEX:
        left = bind_number(context, syntax->left);
        right = left.type ? bind_number(context, syntax->right) : left;
        return right.type ? dereference(context, add(context, '+', left, right, false)) : right;
    case SYNTAX_UNARY:
        return bind_unary(context, syntax);
    case SYNTAX_BINARY:
        return bind_binary(context, syntax, false);
    case SYNTAX_CHOICE:
        return bind_choice(context, syntax);
    case SYNTAX_CAST:
        return bind_cast(context, syntax);
    case SYNTAX_READ:
        left = bind_address(context, syntax->left);
        return left.type ? place_at(left.formula, scalar_named(syntax->text)) : left;
    default:
        return bind_layout(context, syntax);
    }
}

static const struct expression *bind_node(struct binder *binder, const struct profile_node *node,
                                          const struct binding *bindings, struct member *field)
{
    if (!node)
        return NULL;
    binder->node = node;
    size_t thread_local_count = binder->thread_local_count;
    struct term term =
        (field ? bind : bind_number)(&(struct context){binder, bindings}, node->syntax);
    if (!term.type)
        return NULL;
    if (field && (!term.is_place || term.shrunk.factor || term.type->kind == TYPE_UNKNOWN))
        return binder_fail(binder, "name a member or a variable, or write it as in i64(this + 16)",
                           "this is no typed value in memory");
    if (field)
        *field = (struct member){.bit_offset = term.bit_offset, .bit_size = term.bit_size};
    struct expression expression = {term.formula, term.type, binder_outcome(binder, node),
                                    term.length, binder->thread_local_count > thread_local_count};
    return arena_copy(&binder->program->arena, &expression, sizeof expression);
}

const struct expression *bind_value(struct binder *binder, const struct profile_node *node,
                                    const struct binding *bindings)
{
    return bind_node(binder, node, bindings, NULL);
}

const struct expression *bind_task_reference(struct binder *binder, const struct profile_node *node,
                                             const struct binding *bindings)
{
    const struct expression *value = bind_value(binder, node, bindings);
    if (!value || value->type->size >= WORD_SIZE || text_ends_with(node->key->name, "_id"))
        return value;
    return binder_fail(
        binder,
        arena_format(&binder->program->arena, "for a task's id, write `%s_id`", node->key->name),
        "this number is too small to be a task's address");
}

const struct expression *bind_place(struct binder *binder, const struct profile_node *node,
                                    const struct binding *bindings, struct member *field)
{
    return bind_node(binder, node, bindings, field);
}

bool bind_constant(struct binder *binder, const struct profile_node *node, uint64_t *value)
{
    const struct expression *expression = bind_value(binder, node, NULL);
    if (expression && expression->formula.kind != FORMULA_CONSTANT)
        return binder_fail(binder, "write a number, an enumerator, a function, or &variable",
                           "this is no constant");
    *value = expression ? expression->formula.number : 0;
    return expression;
}
