/// Tells dwarfgen of C types.
#ifndef LOWERING_BACK_DWARF_TYPES_H
#define LOWERING_BACK_DWARF_TYPES_H

#include "front/parse.h"

#include <awaitscope/dwarfgen.h>

struct type_describer {
    struct ascope_dwarfgen *gen;
    void *known;
    struct ascope_dwarfgen_type *call;
};

/// With `is_decayed`, the pointer that a parameter of this array or function type really is.
struct ascope_dwarfgen_type *describe_type(struct type_describer *describer, CXType type,
                                           bool is_decayed);

/// A `struct ascope_call`, as a link to its frame.
struct ascope_dwarfgen_type *describe_call(struct type_describer *describer);

/// An operation as a link to the calls in it, or NULL if it has none.
struct ascope_dwarfgen_type *describe_links(struct type_describer *describer, CXType operation);

#endif
