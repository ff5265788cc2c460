#include "vocabulary.h"

#include <awaitscope/dwarfgen.h>

const char *const dwarfgen_role_words[] = {
    [ASCOPE_DWARFGEN_DATA] = "data",
    [ASCOPE_DWARFGEN_AWAITS] = "awaits",
    [ASCOPE_DWARFGEN_OWNS] = "owns",
    [ASCOPE_DWARFGEN_PARENT] = "parent",
    [ASCOPE_DWARFGEN_KEY] = "key",
    [ASCOPE_DWARFGEN_FRAME] = "frame",
    [ASCOPE_DWARFGEN_ITEMS] = "items",
    [ASCOPE_DWARFGEN_COUNT] = "count",
    [ASCOPE_DWARFGEN_ITEM] = "item",
    [ASCOPE_DWARFGEN_NEXT] = "next",
    NULL,
};

const char *const dwarfgen_shape_words[] = {
    [ASCOPE_DWARFGEN_STRUCT] = "struct", [ASCOPE_DWARFGEN_UNION] = "union",
    [ASCOPE_DWARFGEN_KEYED] = "keyed",   [ASCOPE_DWARFGEN_SLICE] = "slice",
    [ASCOPE_DWARFGEN_LIST] = "list",     NULL,
};

const char *const dwarfgen_state_words[] = {
    [ASCOPE_DWARFGEN_AWAIT] = "await",
    [ASCOPE_DWARFGEN_YIELD] = "yield",
    [ASCOPE_DWARFGEN_START] = "start",
    [ASCOPE_DWARFGEN_DONE] = "done",
    NULL,
};
