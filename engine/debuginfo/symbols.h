/// A module's symbol table.
#ifndef ENGINE_DEBUGINFO_SYMBOLS_H
#define ENGINE_DEBUGINFO_SYMBOLS_H

#include "debuginfo/program.h"

/// Finds the fullest table: the file's own, its separate debug file's, or the exported symbols.
void module_load_symbols(struct module *module);

/// False unless the symbol at `index` is a function or a variable that the module defines.
bool module_symbol(const struct module *module, size_t index, struct symbol *symbol);

/// Whether the name of any symbol contains a text.
bool module_has_symbol_with(const struct module *module, const char *text);

/// Looks at every symbol. False if the module defines none of that name.
bool module_find_symbol(const struct module *searched, const char *name, struct symbol *symbol);

/// The function that contains an address, or NULL.
const struct symbol *module_function_at(struct module *module, uint64_t address);

/// If a linker has folded functions of other names into one that module_function_at() gave, all
/// their names, as name_either() lists them. Otherwise NULL. The module may be NULL, with the
/// symbol.
const char *module_folded_names(struct module *module, const struct symbol *function);

/// The variable that contains an address, or NULL.
const struct symbol *module_variable_at(struct module *module, uint64_t address);

/// The function or variable at an address, as the source has it and with any offset into it; or
/// else the module and the offset; or the bare address. In the program's arena, and never NULL.
const char *program_name_address(struct program *program, uint64_t address);

/// The name of what the dynamic linker puts in the table entry at `address`, or NULL.
const char *module_import_at(struct module *module, uint64_t address);

/// An executable may hold a copy of a library's variable, or a stub of its function, whose address
/// the whole process then uses. Returns the library's own address for one of those, or else 0.
uint64_t program_original_of(struct program *program, uint64_t address);

/// Whether the module takes from another any symbol whose name starts so.
bool module_imports(const struct module *module, const char *prefix);

#endif
