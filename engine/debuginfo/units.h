/// Compilation units, and helpers on libdw for the other files of this folder.
#ifndef ENGINE_DEBUGINFO_UNITS_H
#define ENGINE_DEBUGINFO_UNITS_H

#include "debuginfo/function.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct unit {
    struct module *module;
    Dwarf_Die root;
    Dwarf_Die line_root;  ///< with split DWARF the skeleton, which has the line table
    uint8_t *start, *end; ///< of its bytes. One whose length is damaged has no entries
    bool is_skeleton;
    struct unit *full; ///< what a skeleton stands for, once that has been sought
    bool is_partial;   ///< what dwz found in several units. It names no language
    bool is_rust;

    // entry_walk.c
    struct abbreviation *short_abbreviations; ///< by code
    struct word_map other_abbreviations;

    // unit_index.c
    bool is_indexed;
    /// Every function that has code, by address.
    VECTOR(struct function_range {
        struct range range;
        Dwarf_Die die;
    })
    functions;
    /// Every entry that can have named entries inside it, by where it is in the file.
    VECTOR(struct container {
        uint64_t place;
        uint32_t parent;
        uint32_t end; ///< the index after the last one inside it
    })
    containers;
    VECTOR(Dwarf_Die) variables; ///< those at the top of a Rust unit, which are vtables

    bool has_sought_lines;
    struct line_table *lines;
    struct word_map paths;   ///< from the line table's file names to whole, clean ones
    struct word_map sources; ///< from those to the text, or to "" where it is not to be had
};

#define EACH_CHILD(child, parent)                                                                  \
    for (Dwarf_Die child, *more_##child = dwarf_child(parent, &(child)) ? NULL : &(child);         \
         more_##child; more_##child = dwarf_siblingof(&(child), &(child)) ? NULL : &(child))

/// NULL if the module has none.
Dwarf *module_dwarf(struct module *module);

/// Each unit in turn, those of a shared file last, and then NULL. Start with a NULL cursor.
struct unit *module_next_unit(struct module *module, Dwarf_CU **cursor);

/// For a skeleton, opens the file that has its entries. Any other unit stands for itself, as does
/// one whose file is missing.
struct unit *unit_in_full(struct unit *unit);

/// Opens them all, so that the module's `missing_split_units` is known too.
size_t module_count_split_units(struct module *module);

/// Fills in the module's `units`, once.
void module_list_units(struct module *module);

/// NULL where the code has no DWARF.
struct unit *module_unit_at(struct module *module, uint64_t address);

/// The unit of the module that an entry is in.
struct unit *module_unit_of(struct module *module, const Dwarf_Die *die);

/// Frees what the units of a program hold outside its arena.
void program_free_units(struct program *program);

/// In function.c. NULL if out of memory.
const struct function *unit_load_function(struct unit *unit, Dwarf_Die *die);

/// `name` as DWARF gives it; NULL gives NULL.
const char *unit_path(struct unit *unit, const char *name);

/// In unit_index.c, with the next three. Walks the unit once to fill in `functions`, `containers`
/// and `variables`.
void unit_index(struct unit *unit);

/// The concrete function at an address, or NULL.
Dwarf_Die *unit_function_at(struct unit *unit, uint64_t address);

/// The namespace, class, function or block directly around one of those. False if there is none.
bool die_container(struct module *module, const Dwarf_Die *die, Dwarf_Die *container);

/// An entry's name with its namespaces and classes, or NULL.
const char *die_qualified_name(struct module *module, Dwarf_Die *die);

/// These look through DW_AT_abstract_origin and DW_AT_specification.
const char *die_string(Dwarf_Die *die, unsigned attribute);
bool die_flag(Dwarf_Die *die, unsigned attribute);
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *result);

static inline Dwarf_Die container_die(const struct unit *unit, const struct container *container)
{
    return (Dwarf_Die){.addr = (void *)(uintptr_t)container->place, .cu = unit->root.cu};
}

static inline struct entry entry_from_die(const Dwarf_Die *die)
{
    return (struct entry){die->addr, die->cu};
}

static inline Dwarf_Die entry_to_die(struct entry entry)
{
    return (Dwarf_Die){.addr = entry.place, .cu = entry.unit};
}

#endif
