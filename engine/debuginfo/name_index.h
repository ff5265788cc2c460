/// Finding a program's types, variables, functions and enumerators by their names in the source.
#ifndef ENGINE_DEBUGINFO_NAME_INDEX_H
#define ENGINE_DEBUGINFO_NAME_INDEX_H

#include "debuginfo/types.h"

/// A module's DWARF is indexed when a name is first sought in it.
struct name_index {
    struct program *program;
    struct word_map modules; ///< to their lists of names
};

enum named_kind { NAMED_VARIABLE, NAMED_THREAD_LOCAL, NAMED_FUNCTION, NAMED_ENUMERATOR };

/// Clang keeps a variable that only ever has two values in a byte. Unless `factor` is 0, the value
/// is that byte times `factor`, plus `addend`.
struct shrinking {
    uint64_t factor, addend;
};

struct named_value {
    enum named_kind kind;
    struct module *module;
    uint64_t value; ///< an address, an offset in the module's thread-local block, or a number
    const struct type *type; ///< of a variable; NULL without DWARF
    struct shrinking shrunk;
};

enum name_result { NAME_FOUND, NAME_UNKNOWN, NAME_AMBIGUOUS, NAME_OPTIMIZED_OUT };

// These record a failed allocation in the program's arena.

void name_index_deinit(struct name_index *index);

/// `name` is a symbol's, or qualified by namespaces, classes or a function. `file`, unless NULL, is
/// the end of the path of the source file or the module that has it.
enum name_result name_index_find_value(struct name_index *index, const char *name, const char *file,
                                       struct named_value *found);

/// The same for a function that is not the system's. False unless there is just one.
bool name_index_find_code(struct name_index *index, const char *name, struct named_value *found);

/// Finds a complete type. With `is_tag`, a typedef is taken only if no struct has the name. Types
/// of one name count as one if they have the same size and members.
enum name_result name_index_find_type(struct name_index *index, const char *name, bool is_tag,
                                      const struct type **found);

/// The type of a function's parameter or local, also if that is optimized out; or NULL.
const struct type *function_variable_type(struct module *module, struct entry function,
                                          const char *name);

/// A function of the program's own, even if it is only ever inlined. Empty unless just one place in
/// the source defines it.
struct entry name_index_find_function(struct name_index *index, const char *name,
                                      struct module **module);

/// A function's name as the linker has it.
const char *entry_symbol(struct entry function);

/// In static_variables.c. False if the variable is in no one place.
bool entry_locate_variable(struct module *module, struct entry entry, struct named_value *value);

#endif
