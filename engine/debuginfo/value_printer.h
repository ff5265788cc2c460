/// What values.c shares with the printers of the standard library's types.
#ifndef ENGINE_DEBUGINFO_VALUE_PRINTER_H
#define ENGINE_DEBUGINFO_VALUE_PRINTER_H

#include "debuginfo/values.h"

enum { MOST_SCALARS = 64 };

struct printer {
    struct value_reader *reader;
    FILE *out;
    int budget; ///< how many more scalars may be written
    int depth;
};

/// A variable or a part of one.
struct object {
    const struct type *type;
    uint64_t base;
    const struct value_place *place; ///< NULL if it is simply at `base`
    uint64_t offset;
};

static inline struct object object_part(struct object whole, const struct type *type,
                                        uint64_t offset)
{
    return (struct object){type, whole.base, whole.place, whole.offset + offset};
}

/// How to print an object. False, having written nothing, if it is not of a type for that.
typedef bool object_printing(struct printer *printer, struct object object);

/// What has been worked out from a type's names, which would cost most of the time of each value.
struct type_note {
    const struct type *type;
    const char *path; ///< of a member, or NULL for the type itself
    object_printing *print;
    const struct type *member; ///< NULL if there is none
    uint64_t offset;
};

/// The place for a note. It has another's, or none, unless `type` and `path` are the same.
struct type_note *printer_note(struct printer *printer, const struct type *type, const char *path);

/// Reads up to a word of an object. On failure, writes why and returns false.
bool printer_fetch(struct printer *printer, struct object object, uint64_t offset, size_t size,
                   uint64_t *number);

void print_object(struct printer *printer, struct object object);

/// `first` is the first of `count` elements.
void print_elements(struct printer *printer, struct object first, uint64_t count);

/// `length` characters, or with `ends_at_zero` at most that many.
void print_text(struct printer *printer, struct object first, uint64_t length, bool ends_at_zero);

/// In standard_values.c. False, having written nothing, if the type is none that it knows.
bool print_standard_object(struct printer *printer, struct object object);

/// In rust_values.c, likewise.
bool print_rust_object(struct printer *printer, struct object object);

#endif
