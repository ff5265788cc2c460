/// The types that every description has.
#include "reader.h"

#include <string.h>

static const struct base {
    const char *name;
    enum ascope_dwarfgen_encoding encoding;
    unsigned size;
} BASES[] = {
    {"bool", ASCOPE_DWARFGEN_BOOLEAN, 1},
    {"_Bool", ASCOPE_DWARFGEN_BOOLEAN, 1},
    {"char", ASCOPE_DWARFGEN_SIGNED_CHAR, 1},
    {"signed char", ASCOPE_DWARFGEN_SIGNED_CHAR, 1},
    {"unsigned char", ASCOPE_DWARFGEN_UNSIGNED_CHAR, 1},
    {"short", ASCOPE_DWARFGEN_SIGNED, 2},
    {"unsigned short", ASCOPE_DWARFGEN_UNSIGNED, 2},
    {"int", ASCOPE_DWARFGEN_SIGNED, 4},
    {"unsigned", ASCOPE_DWARFGEN_UNSIGNED, 4},
    {"unsigned int", ASCOPE_DWARFGEN_UNSIGNED, 4},
    {"long", ASCOPE_DWARFGEN_SIGNED, 8},
    {"unsigned long", ASCOPE_DWARFGEN_UNSIGNED, 8},
    {"long long", ASCOPE_DWARFGEN_SIGNED, 8},
    {"unsigned long long", ASCOPE_DWARFGEN_UNSIGNED, 8},
    {"float", ASCOPE_DWARFGEN_FLOAT, 4},
    {"double", ASCOPE_DWARFGEN_FLOAT, 8},
    {"long double", ASCOPE_DWARFGEN_FLOAT, 16},
    {"int8_t", ASCOPE_DWARFGEN_SIGNED, 1},
    {"int16_t", ASCOPE_DWARFGEN_SIGNED, 2},
    {"int32_t", ASCOPE_DWARFGEN_SIGNED, 4},
    {"int64_t", ASCOPE_DWARFGEN_SIGNED, 8},
    {"uint8_t", ASCOPE_DWARFGEN_UNSIGNED, 1},
    {"uint16_t", ASCOPE_DWARFGEN_UNSIGNED, 2},
    {"uint32_t", ASCOPE_DWARFGEN_UNSIGNED, 4},
    {"uint64_t", ASCOPE_DWARFGEN_UNSIGNED, 8},
    {"intptr_t", ASCOPE_DWARFGEN_SIGNED, 8},
    {"uintptr_t", ASCOPE_DWARFGEN_UNSIGNED, 8},
    {"size_t", ASCOPE_DWARFGEN_UNSIGNED, 8},
    {"ssize_t", ASCOPE_DWARFGEN_SIGNED, 8},
    {"ptrdiff_t", ASCOPE_DWARFGEN_SIGNED, 8},
    {"char16_t", ASCOPE_DWARFGEN_UNICODE, 2},
    {"char32_t", ASCOPE_DWARFGEN_UNICODE, 4},
    {"i8", ASCOPE_DWARFGEN_SIGNED, 1},
    {"i16", ASCOPE_DWARFGEN_SIGNED, 2},
    {"i32", ASCOPE_DWARFGEN_SIGNED, 4},
    {"i64", ASCOPE_DWARFGEN_SIGNED, 8},
    {"i128", ASCOPE_DWARFGEN_SIGNED, 16},
    {"isize", ASCOPE_DWARFGEN_SIGNED, 8},
    {"u8", ASCOPE_DWARFGEN_UNSIGNED, 1},
    {"u16", ASCOPE_DWARFGEN_UNSIGNED, 2},
    {"u32", ASCOPE_DWARFGEN_UNSIGNED, 4},
    {"u64", ASCOPE_DWARFGEN_UNSIGNED, 8},
    {"u128", ASCOPE_DWARFGEN_UNSIGNED, 16},
    {"usize", ASCOPE_DWARFGEN_UNSIGNED, 8},
    {"f32", ASCOPE_DWARFGEN_FLOAT, 4},
    {"f64", ASCOPE_DWARFGEN_FLOAT, 8},
    {NULL},
};

struct ascope_dwarfgen_type *predefined_type(struct reader *reader, const char *name)
{
    if (!strcmp(name, "void"))
        return ascope_dwarfgen_void(reader->gen);
    if (!strcmp(name, "frame_start"))
        return ascope_dwarfgen_frame_start(reader->gen);
    if (!strcmp(name, "char") && reader->machine == ASCOPE_DWARFGEN_AARCH64)
        return ascope_dwarfgen_base(reader->gen, name, ASCOPE_DWARFGEN_UNSIGNED_CHAR, 1);
    for (const struct base *base = BASES; base->name; base++)
        if (!strcmp(name, base->name))
            return ascope_dwarfgen_base(reader->gen, name, base->encoding, base->size);
    return NULL;
}

void suggest_predefined_type(struct suggestion *suggestion)
{
    suggestion_consider(suggestion, "void");
    suggestion_consider(suggestion, "frame_start");
    for (const struct base *base = BASES; base->name; base++)
        suggestion_consider(suggestion, base->name);
}
