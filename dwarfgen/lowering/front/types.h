/// Questions about libclang's types.
#ifndef LOWERING_FRONT_TYPES_H
#define LOWERING_FRONT_TYPES_H

#include "front/parse.h"

enum { POINTER_SIZE = 8 };

enum CXTypeKind type_kind(CXType type);
bool is_void(CXType type);
bool is_array(CXType type);
bool is_integer(CXType type);

/// An array or a function. libclang gives such a type even to a parameter that is really a pointer.
bool decays(CXType type);

/// These look through arrays. An atomic type counts as volatile.
bool is_const(CXType type);
bool is_volatile(CXType type);

bool is_variably_modified(CXType type);

/// For an integer, a real or a pointer, a type of its size that needs no declaration and that
/// assignment converts to and from without loss. Otherwise NULL.
const char *scalar_stand_in(CXType type);

/// The name of a struct, or NULL.
const char *struct_tag(CXType type);

/// A type specifier for the unqualified type, or NULL if C has no name for it. The names in it are
/// those that were in scope where it was declared.
const char *spell_type(CXType type);

#endif
