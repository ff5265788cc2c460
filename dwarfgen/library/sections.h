/// A description's way out: first to DWARF sections, then to an ELF file around them.
#ifndef DWARFGEN_LIBRARY_SECTIONS_H
#define DWARFGEN_LIBRARY_SECTIONS_H

#include "description.h"

enum { DEBUG_INFO, DEBUG_ABBREV, DEBUG_LINE, DEBUG_ARANGES, DEBUG_SECTION_COUNT };

extern const char *const dwarfgen_section_names[DEBUG_SECTION_COUNT];

/// A word of a section that holds an offset, to which the address of `target` is to be added.
struct reference {
    uint64_t offset;
    uint32_t size;
    /// 0 for none; 1 plus a section; or DEBUG_SECTION_COUNT plus a key's `symbol_number`.
    uint32_t target;
};

struct bytes {
    char *start; ///< from malloc()
    size_t size;
};

struct debug_section {
    struct bytes contents;
    struct reference *references; ///< from malloc()
    size_t reference_count;
};

enum elf_kind { RELOCATABLE_OBJECT, JIT_IMAGE };

/// For a description that has passed its check. `sections` is to be freed even on failure.
bool dwarfgen_encode(struct ascope_dwarfgen *gen,
                     struct debug_section sections[DEBUG_SECTION_COUNT]);

bool dwarfgen_wrap_in_elf(struct ascope_dwarfgen *gen, enum elf_kind kind,
                          struct debug_section sections[DEBUG_SECTION_COUNT], struct bytes *file);

/// The check, then both of the steps above.
bool dwarfgen_make_elf(struct ascope_dwarfgen *gen, enum elf_kind kind, struct bytes *file);

#endif
