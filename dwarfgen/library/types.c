/// Making the types of locals.
#include "description.h"

#include <inttypes.h>

struct ascope_dwarfgen_type *dwarfgen_new_type(struct ascope_dwarfgen *gen, enum type_kind kind,
                                               const char *name, uint64_t size)
{
    struct ascope_dwarfgen_type *type = dwarfgen_allocate(gen, sizeof *type);
    name = dwarfgen_copy(gen, name);
    if (has_failed(gen))
        return NULL;
    type->gen = gen;
    type->name = name;
    type->size = size;
    type->origin = gen->origin;
    type->kind = kind;
    type->bare = type->stored = type->link_end = type;
    return chain_append(&gen->types, type);
}

bool dwarfgen_accept_type(struct ascope_dwarfgen *gen, struct place place,
                          const struct ascope_dwarfgen_type *type)
{
    if (!type)
        return dwarfgen_refuse(gen, place, "a type is NULL: for void, call ascope_dwarfgen_void()");
    if (type->gen != gen)
        return dwarfgen_refuse(gen, place, "a type belongs to another description");
    if (type->kind == TYPE_STATE)
        return dwarfgen_refuse(gen, place, "a state is not a type: use its coroutine");
    return true;
}

bool dwarfgen_is_integer(const struct ascope_dwarfgen_type *type)
{
    type = type->bare;
    return type->kind == TYPE_ENUM ||
           (type->kind == TYPE_BASE && type->encoding != ASCOPE_DWARFGEN_FLOAT &&
            type->encoding != ASCOPE_DWARFGEN_COMPLEX);
}

const char *ascope_dwarfgen_type_name(const struct ascope_dwarfgen_type *type)
{
    return type ? type->name : NULL;
}

static struct ascope_dwarfgen_type *unless_failed(const struct ascope_dwarfgen *gen,
                                                  struct ascope_dwarfgen_type *type)
{
    return has_failed(gen) ? NULL : type;
}

struct ascope_dwarfgen_type *ascope_dwarfgen_void(struct ascope_dwarfgen *gen)
{
    if (has_failed(gen))
        return NULL;
    if (!gen->void_type)
        gen->void_type = dwarfgen_new_type(gen, TYPE_VOID, "void", ASCOPE_DWARFGEN_UNKNOWN);
    return gen->void_type;
}

static bool is_size_of(enum ascope_dwarfgen_encoding encoding, uint64_t size)
{
    static const uint64_t SIZES[] = {
        [ASCOPE_DWARFGEN_SIGNED] = 1 | 2 | 4 | 8 | 16,
        [ASCOPE_DWARFGEN_UNSIGNED] = 1 | 2 | 4 | 8 | 16,
        [ASCOPE_DWARFGEN_SIGNED_CHAR] = 1,
        [ASCOPE_DWARFGEN_UNSIGNED_CHAR] = 1,
        [ASCOPE_DWARFGEN_BOOLEAN] = 1 | 2 | 4 | 8,
        [ASCOPE_DWARFGEN_FLOAT] = 2 | 4 | 8 | 16,
        [ASCOPE_DWARFGEN_COMPLEX] = 4 | 8 | 16 | 32,
        [ASCOPE_DWARFGEN_UNICODE] = 1 | 2 | 4,
    };
    return __builtin_popcountll(size) == 1 && (SIZES[encoding] & size);
}

struct ascope_dwarfgen_type *ascope_dwarfgen_base(struct ascope_dwarfgen *gen, const char *name,
                                                  enum ascope_dwarfgen_encoding encoding,
                                                  uint64_t size)
{
    struct ascope_dwarfgen_type *type =
        has_failed(gen) ? NULL : dwarfgen_new_type(gen, TYPE_BASE, name, size);
    if (!type)
        return NULL;
    type->encoding = encoding;
    struct place place = here(gen, type, NULL);
    if (!type->name)
        dwarfgen_refuse(gen, place, "a base type needs a name");
    else if ((unsigned)encoding > ASCOPE_DWARFGEN_UNICODE)
        dwarfgen_refuse(gen, place, "there is no encoding %d", encoding);
    else if (!is_size_of(encoding, size))
        dwarfgen_refuse(gen, place, "no value of this encoding has %" PRIu64 " bytes", size);
    return unless_failed(gen, type);
}

static bool accept_target(struct ascope_dwarfgen *gen, const char *name,
                          const struct ascope_dwarfgen_type *target)
{
    return !has_failed(gen) && dwarfgen_accept_type(gen, here(gen, NULL, name), target);
}

static struct ascope_dwarfgen_type *derive(struct ascope_dwarfgen *gen, enum type_kind kind,
                                           const char *name, uint64_t size,
                                           struct ascope_dwarfgen_type *target)
{
    struct ascope_dwarfgen_type *type = dwarfgen_new_type(gen, kind, name, size);
    if (type)
        type->target = target;
    return type;
}

static struct ascope_dwarfgen_type *alias(struct ascope_dwarfgen *gen, enum type_kind kind,
                                          const char *name, struct ascope_dwarfgen_type *target)
{
    struct ascope_dwarfgen_type *type = derive(gen, kind, name, target->size, target);
    if (type) {
        type->bare = target->bare;
        type->stored = target->stored;
        type->link_end = target->link_end;
    }
    return type;
}

struct ascope_dwarfgen_type *ascope_dwarfgen_pointer(struct ascope_dwarfgen *gen,
                                                     struct ascope_dwarfgen_type *target)
{
    if (!accept_target(gen, NULL, target))
        return NULL;
    if (!target->as_pointer) {
        target->as_pointer = derive(gen, TYPE_POINTER, NULL, POINTER_SIZE, target);
        if (target->as_pointer)
            target->as_pointer->link_end = target->link_end;
    }
    return target->as_pointer;
}

struct ascope_dwarfgen_type *ascope_dwarfgen_const(struct ascope_dwarfgen *gen,
                                                   struct ascope_dwarfgen_type *target)
{
    if (!accept_target(gen, NULL, target))
        return NULL;
    if (!target->as_const)
        target->as_const = alias(gen, TYPE_CONST, NULL, target);
    return target->as_const;
}

struct ascope_dwarfgen_type *ascope_dwarfgen_volatile(struct ascope_dwarfgen *gen,
                                                      struct ascope_dwarfgen_type *target)
{
    if (!accept_target(gen, NULL, target))
        return NULL;
    if (!target->as_volatile)
        target->as_volatile = alias(gen, TYPE_VOLATILE, NULL, target);
    return target->as_volatile;
}

struct ascope_dwarfgen_type *ascope_dwarfgen_typedef(struct ascope_dwarfgen *gen, const char *name,
                                                     struct ascope_dwarfgen_type *target)
{
    if (!accept_target(gen, name, target))
        return NULL;
    if (!name || !*name)
        dwarfgen_refuse(gen, here(gen, NULL, NULL), "a typedef needs a name");
    return alias(gen, TYPE_TYPEDEF, name, target);
}

struct ascope_dwarfgen_type *ascope_dwarfgen_array(struct ascope_dwarfgen *gen,
                                                   struct ascope_dwarfgen_type *element,
                                                   uint64_t length)
{
    if (!accept_target(gen, NULL, element))
        return NULL;
    bool is_bounded = length != ASCOPE_DWARFGEN_UNKNOWN;
    if (element->size == ASCOPE_DWARFGEN_UNKNOWN)
        dwarfgen_refuse(gen, here(gen, element, NULL), "it has no size, so no array can hold it");
    else if (is_bounded && length > SIZE_LIMIT / (element->size ?: 1))
        dwarfgen_refuse(gen, here(gen, element, NULL),
                        "an array of %" PRIu64 " of it is larger than the address space", length);

    uint64_t size = is_bounded ? length * element->size : ASCOPE_DWARFGEN_UNKNOWN;
    struct ascope_dwarfgen_type *type = derive(gen, TYPE_ARRAY, NULL, size, element);
    if (!type)
        return NULL;
    type->length = length;
    type->stored = element->stored;
    if (is_bounded)
        type->link_end = element->link_end;
    return type;
}

struct ascope_dwarfgen_type *
ascope_dwarfgen_function(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *result,
                         struct ascope_dwarfgen_type *const *parameters, size_t parameter_count,
                         bool variadic)
{
    if (!accept_target(gen, NULL, result))
        return NULL;
    struct ascope_dwarfgen_type *type =
        derive(gen, TYPE_FUNCTION, NULL, ASCOPE_DWARFGEN_UNKNOWN, result);
    if (!type)
        return NULL;
    type->variadic = variadic;
    for (size_t index = 0; index < parameter_count; index++) {
        struct member *parameter = dwarfgen_allocate(gen, sizeof *parameter);
        if (!accept_target(gen, NULL, parameters[index]))
            return NULL;
        if (parameters[index]->bare->kind == TYPE_VOID)
            dwarfgen_refuse(gen, here(gen, NULL, NULL), "a parameter is void: list none instead");
        parameter->type = parameters[index];
        chain_append(&type->members, parameter);
    }
    return unless_failed(gen, type);
}

struct ascope_dwarfgen_type *ascope_dwarfgen_enum(struct ascope_dwarfgen *gen, const char *name,
                                                  struct ascope_dwarfgen_type *underlying)
{
    if (!accept_target(gen, name, underlying))
        return NULL;
    struct ascope_dwarfgen_type *type = derive(gen, TYPE_ENUM, name, underlying->size, underlying);
    if (type && (!dwarfgen_is_integer(underlying) || underlying->bare->kind != TYPE_BASE ||
                 underlying->size > sizeof(int64_t)))
        dwarfgen_refuse(gen, here(gen, type, NULL),
                        "an enum's type must be an integer of at most 8 bytes");
    return unless_failed(gen, type);
}

void ascope_dwarfgen_add_enumerator(struct ascope_dwarfgen *gen,
                                    struct ascope_dwarfgen_type *enumeration, const char *name,
                                    int64_t value)
{
    if (!accept_target(gen, name, enumeration))
        return;
    struct place place = here(gen, enumeration, name);
    if (enumeration->kind != TYPE_ENUM)
        dwarfgen_refuse(gen, here(gen, enumeration, NULL), "only an enum has enumerators");
    else if (!name || !*name)
        dwarfgen_refuse(gen, place, "an enumerator needs a name");
    else if (!value_fits(value, enumeration->size))
        dwarfgen_refuse(gen, place, "%" PRId64 " does not fit in %" PRIu64 " bits", value,
                        enumeration->size * 8);

    struct member *enumerator = dwarfgen_allocate(gen, sizeof *enumerator);
    name = dwarfgen_copy(gen, name);
    if (has_failed(gen))
        return;
    // The value becomes what the enum's own bits mean, so -1 and 255 are one value in a byte.
    unsigned spare_bits = 64 - enumeration->size * 8;
    uint64_t high = (uint64_t)value << spare_bits;
    value = is_signed(enumeration) ? (int64_t)high >> spare_bits : (int64_t)(high >> spare_bits);
    *enumerator = (struct member){.name = name, .origin = gen->origin, .value = value};
    chain_append(&enumeration->members, enumerator);
}

struct ascope_dwarfgen_type *ascope_dwarfgen_struct(struct ascope_dwarfgen *gen,
                                                    enum ascope_dwarfgen_shape shape,
                                                    const char *name, uint64_t size)
{
    struct ascope_dwarfgen_type *type =
        has_failed(gen) ? NULL : dwarfgen_new_type(gen, TYPE_STRUCT, name, size);
    if (!type)
        return NULL;
    type->shape = shape;
    if ((unsigned)shape > ASCOPE_DWARFGEN_LIST)
        dwarfgen_refuse(gen, here(gen, type, NULL), "there is no shape %d", shape);
    else if (size > SIZE_LIMIT && size != ASCOPE_DWARFGEN_UNKNOWN)
        dwarfgen_refuse(gen, here(gen, type, NULL),
                        "%" PRIu64 " bytes are more than the address space", size);
    return unless_failed(gen, type);
}

struct ascope_dwarfgen_type *ascope_dwarfgen_frame_start(struct ascope_dwarfgen *gen)
{
    if (has_failed(gen))
        return NULL;
    if (!gen->frame_start)
        gen->frame_start = ascope_dwarfgen_struct(gen, ASCOPE_DWARFGEN_STRUCT, "frame_start", 0);
    return gen->frame_start;
}
