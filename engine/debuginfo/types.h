/// DWARF types as plain data, read when first asked for. Typedefs and qualifiers are seen through.
#ifndef ENGINE_DEBUGINFO_TYPES_H
#define ENGINE_DEBUGINFO_TYPES_H

#include "debuginfo/function.h"

enum type_kind {
    TYPE_UNKNOWN, ///< void, functions, and what cannot be read
    TYPE_BOOL,
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_ENUM,
    TYPE_POINTER,
    TYPE_REFERENCE,
    TYPE_ARRAY,
    TYPE_STRUCT,
    TYPE_UNION,
};

struct member {
    const char *name;        ///< NULL for a base class or an anonymous union
    const struct type *type; ///< NULL for an enumerator
    uint64_t offset;         ///< in bytes, and may be negative; an enumerator's value
    uint8_t bit_offset;      ///< from `offset`, for a bit field
    uint8_t bit_size;
    bool is_artificial;
    struct entry entry;
};

struct member_list {
    const struct member *items;
    size_t count;
};

/// The part of a struct whose members depend on a tag.
struct variant_part {
    struct member tag; ///< its type is NULL where there is no tag, and so at most one variant
    const struct variant {
        bool is_default; ///< for every value that no other has
        uint64_t value;
        struct member member;
    } * items;
    size_t count;
};

/// Whether a number lies in a range, which may wrap around, once it is masked.
struct number_test {
    uint8_t size; ///< in bytes
    bool is_negated;
    uint64_t mask;
    uint64_t low;
    uint64_t span; ///< from `low` to the last that passes
};

static inline bool number_passes(struct number_test test, uint64_t number)
{
    return (((number - test.low) & test.mask) <= test.span) != test.is_negated;
}

/// What the tag must pass for a variant to be the active one. The part must have a tag.
struct number_test variant_test(const struct variant_part *part, const struct variant *variant);

struct type {
    enum type_kind kind;
    const char *name; ///< without its namespaces; may be NULL
    uint64_t size;
    bool is_signed;
    bool is_text; ///< plain `char` or `char8_t`
    bool is_artificial;
    bool is_rust;
    bool is_incomplete; ///< only declared: its members are not known, and its size may be 0

    struct module *module;
    struct entry entry;
    const struct type *target;
    const char *qualified_name;
    const char *path; ///< rust_entries.c's
    bool has_read_members;
    struct member_list members;
    struct variant_part variants;
};

/// The type of a variable, a member or the like. Never NULL, like all types here unless noted.
const struct type *type_of_entry(struct module *module, struct entry entry);

/// The type that an entry itself is.
const struct type *type_at_entry(struct module *module, struct entry entry);

/// What a pointer or a reference leads to, or an array's element.
const struct type *type_target(const struct type *type);

/// May be NULL.
const char *type_qualified_name(const struct type *type);

/// A struct's bases and non-static data members, or an enum's enumerators.
struct member_list type_members(const struct type *type);

/// Empty for a type that has none.
const struct variant_part *type_variants(const struct type *type);

/// Finds a data member, in bases and anonymous members too, and gives its offset in `type`.
bool type_find_member(const struct type *type, const char *name, struct member *member);

/// Finds a member function, in bases too. `result`, unless NULL, receives what it returns.
bool type_find_method(const struct type *type, const char *name, const struct type **result);

/// The largest alignment that the type or a member asks for, and at least 1.
uint64_t type_alignment(const struct type *type);

/// The name of the namespace or class directly around a type, inline or not; or NULL.
const char *type_enclosing_name(const struct type *type);

/// The line and column at which a type is declared.
struct position type_position(const struct type *type);

#endif
