/// libdwarf's producer, with errors that stick to the description: after one, calls do nothing.
#ifndef DWARFGEN_LIBRARY_PRODUCER_H
#define DWARFGEN_LIBRARY_PRODUCER_H

#include "sections.h"

#include <dwarf.h>
#include <libdwarf.h>

// After 2021 the producer moved to a library of its own, and its indices lost their sign.
#if __has_include(<libdwarfp.h>)
#include <libdwarfp.h>
typedef Dwarf_Unsigned producer_index;
#else
typedef Dwarf_Signed producer_index;
#endif

struct producer {
    struct ascope_dwarfgen *gen;
    Dwarf_P_Debug debug;
    Dwarf_Error error;
};

bool dwarfgen_producer_init(struct producer *producer, struct ascope_dwarfgen *gen);
void dwarfgen_producer_deinit(struct producer *producer);

/// Encodes the tree under `unit`, and a line table that lists the description's files.
bool dwarfgen_producer_encode(struct producer *producer, Dwarf_P_Die unit,
                              struct debug_section sections[DEBUG_SECTION_COUNT]);

/// Appends an entry to the children of `parent`, which is NULL for the unit.
Dwarf_P_Die dwarfgen_entry(struct producer *producer, Dwarf_P_Die parent, Dwarf_Tag tag);

/// A NULL `text` or `target` adds nothing.
void dwarfgen_put_text(struct producer *producer, Dwarf_P_Die entry, Dwarf_Half attribute,
                       const char *text);
void dwarfgen_put_reference(struct producer *producer, Dwarf_P_Die entry, Dwarf_Half attribute,
                            Dwarf_P_Die target);
void dwarfgen_put_unsigned(struct producer *producer, Dwarf_P_Die entry, Dwarf_Half attribute,
                           uint64_t value);
void dwarfgen_put_signed(struct producer *producer, Dwarf_P_Die entry, Dwarf_Half attribute,
                         int64_t value);
void dwarfgen_put_flag(struct producer *producer, Dwarf_P_Die entry, Dwarf_Half attribute);
void dwarfgen_put_member_offset(struct producer *producer, Dwarf_P_Die entry, int64_t offset);
void dwarfgen_put_location(struct producer *producer, Dwarf_P_Die entry, const struct key *key);

#endif
