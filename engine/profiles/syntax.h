/// The expressions and types of a profile, which are C's, as trees.
#ifndef ENGINE_PROFILES_SYNTAX_H
#define ENGINE_PROFILES_SYNTAX_H

#include "base/arena.h"

/// An operator of two characters, as one number.
#define PAIR(first, second) ((first) << 8 | (second))

enum syntax_kind {
    SYNTAX_NUMBER,
    SYNTAX_NAME,         ///< `text`, which may be qualified
    SYNTAX_SYMBOL,       ///< symbol("text"), or with `left` symbol("text", "file")
    SYNTAX_MODULE,       ///< module("text")
    SYNTAX_MEMBER,       ///< left.text or left->text
    SYNTAX_INDEX,        ///< left[right]
    SYNTAX_UNARY,        ///< `number` is the operator, here and in the next
    SYNTAX_BINARY,       ///< left and right
    SYNTAX_CHOICE,       ///< third ? left : right
    SYNTAX_CAST,         ///< (right)left
    SYNTAX_READ,         ///< text(left), where `text` is a scalar type
    SYNTAX_SIZEOF,       ///< sizeof(right)
    SYNTAX_OFFSETOF,     ///< offsetof(right, third)
    SYNTAX_CONTAINER_OF, ///< container_of(left, right, third)
    SYNTAX_TYPE,         ///< `text`; `number` is 1 after struct, union, class or enum
    SYNTAX_POINTER,      ///< to the type `left`
    SYNTAX_ARRAY,        ///< `number` of the type `left`
};

struct syntax {
    enum syntax_kind kind;
    const struct syntax *left, *right, *third;
    const char *text;
    uint64_t number;
};

/// Both return NULL, and say why in `fault` unless they are out of memory.
const struct syntax *syntax_parse(struct arena *arena, const char *text, const char **fault);
const struct syntax *syntax_parse_type(struct arena *arena, const char *text, const char **fault);

#endif
