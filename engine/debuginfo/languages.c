#include "debuginfo/languages.h"

#include "debuginfo/units.h"

const char *entry_language(struct entry entry)
{
    Dwarf_Die die = entry_to_die(entry), root;
    if (!die.addr || !dwarf_diecu(&die, &root, NULL, NULL))
        return NULL;
    switch (dwarf_srclang(&root)) {
    case DW_LANG_C89:
    case DW_LANG_C:
    case DW_LANG_C99:
    case DW_LANG_C11:
        return "c";
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
        return "c++";
    case DW_LANG_Rust:
        return "rust";
    default:
        return NULL;
    }
}
