#include "profiles/scalars.h"

#define SCALAR(kind, name, size, ...)                                                              \
    {                                                                                              \
        kind, name, size, __VA_ARGS__, .qualified_name = (name), .has_read_members = true          \
    }
#define SIGNED(name, size) &(const struct type)SCALAR(TYPE_INTEGER, name, size, .is_signed = true)
#define UNSIGNED(name, size)                                                                       \
    &(const struct type)SCALAR(TYPE_INTEGER, name, size, .is_signed = false)
#define WIDTH(bits)                                                                                \
    SIGNED("i" #bits, (bits) / 8), SIGNED("int" #bits "_t", (bits) / 8),                           \
        UNSIGNED("u" #bits, (bits) / 8), UNSIGNED("uint" #bits "_t", (bits) / 8)
#define C_INTEGER(name, size) SIGNED(name, size), UNSIGNED("unsigned " name, size)

const struct type void_type = SCALAR(TYPE_UNKNOWN, "void", 0, .target = &void_type);
const struct type word_type = SCALAR(TYPE_INTEGER, "u64", WORD_SIZE, .is_signed = false);
const struct type address_type = SCALAR(TYPE_POINTER, "void *", WORD_SIZE, .target = &void_type);

static const struct type *const scalars[] = {
    WIDTH(8),
    WIDTH(16),
    WIDTH(32),
    WIDTH(64),
    C_INTEGER("short", 2),
    C_INTEGER("int", 4),
    C_INTEGER("long", 8),
    C_INTEGER("long long", 8),
    UNSIGNED("unsigned", 4),
    UNSIGNED("unsigned char", 1),
    UNSIGNED("size_t", 8),
    UNSIGNED("uintptr_t", 8),
    SIGNED("intptr_t", 8),
    &(const struct type)SCALAR(TYPE_INTEGER, "char", 1, .is_signed = true, .is_text = true),
    &(const struct type)SCALAR(TYPE_BOOL, "bool", 1, .is_signed = false),
    &(const struct type)SCALAR(TYPE_FLOAT, "float", 4, .is_signed = true),
    &(const struct type)SCALAR(TYPE_FLOAT, "double", 8, .is_signed = true),
};

const struct type *scalar_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        if (!strcmp(scalars[i]->name, name))
            return scalars[i];
    return !strcmp(name, "ptr") ? &address_type : !strcmp(name, "void") ? &void_type : NULL;
}
