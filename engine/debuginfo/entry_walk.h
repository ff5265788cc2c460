/// Going through a unit's entries in order, without reading their attributes. libdw takes ten times
/// as long over each; and where a compiler writes no DW_AT_sibling, as LLVM does not, it goes
/// through the children again at every level.
#ifndef ENGINE_DEBUGINFO_ENTRY_WALK_H
#define ENGINE_DEBUGINFO_ENTRY_WALK_H

#include "debuginfo/units.h"

/// What all entries with one code have in common.
struct abbreviation {
    uint16_t tag;
    uint16_t fixed_size; ///< of the attributes before the first run
    bool has_children;
    bool has_addresses : 1;
    bool is_declaration : 1;
    bool ends_with_sibling : 1;
    uint8_t run_count;
    const struct attribute_run *runs;
};

/// It ends early, and for good, at an entry that is damaged.
struct entry_walk {
    struct unit *unit;
    uint8_t *at;
    uint8_t *place; ///< of the entry that it last passed
};

/// A walk that stands before an entry's children. False if there are none.
bool entry_walk_enter(struct entry_walk *walk, struct module *module, Dwarf_Die *parent);

/// Passes an entry, and stands before its children if it has any. At the end of a list of children
/// it passes that instead, and returns NULL.
const struct abbreviation *entry_walk_next(struct entry_walk *walk);

/// Passes the children, if any, of the entry that was just returned.
void entry_walk_skip(struct entry_walk *walk, const struct abbreviation *entry);

static inline Dwarf_Die entry_walk_die(const struct entry_walk *walk)
{
    return (Dwarf_Die){.addr = walk->place, .cu = walk->unit->root.cu};
}

#endif
