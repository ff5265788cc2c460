/// What DWARF says of one function, as plain data.
#ifndef ENGINE_DEBUGINFO_FUNCTION_H
#define ENGINE_DEBUGINFO_FUNCTION_H

#include "debuginfo/program.h"

/// A DWARF entry, for the code of this folder to go back to.
struct entry {
    void *place;
    void *unit;
};

struct position {
    const char *file;
    uint32_t line; ///< 0 where unknown
    uint32_t column;
};

/// Where a type, a member or the like is declared.
struct position entry_position(struct module *module, struct entry entry);

/// Its DW_AT_description, or NULL.
const char *entry_description(struct entry entry);

enum scope_kind { SCOPE_FUNCTION, SCOPE_BLOCK, SCOPE_INLINED };

struct scope {
    enum scope_kind kind;
    uint32_t parent;      ///< ASCOPE_NONE for the function itself, which is scope 0
    uint32_t end;         ///< the index after the last scope inside it
    uint32_t first_range; ///< an inlined call may have left no code
    uint32_t range_count;
    struct entry entry;
};

/// One of the function's own: those of inlined functions are left out.
struct variable {
    const char *name;
    uint32_t scope;
    struct position declared;
    bool is_parameter;
    bool is_artificial;
    bool is_constant; ///< const, a reference, or `this`
    struct entry entry;
};

struct label {
    const char *name;
    struct position position;
};

struct function {
    struct module *module;
    struct unit *unit;
    struct position declared;
    VECTOR(struct scope) scopes; ///< in pre-order
    VECTOR(struct range) ranges;
    VECTOR(struct variable) variables;
    VECTOR(struct label) labels;
};

/// NULL where the code has no DWARF.
const struct function *module_function_info(struct module *module, uint64_t address);

/// An inlined call, as a function with variables of its own. NULL if out of memory.
const struct function *function_of_scope(const struct function *function, uint32_t scope);

/// The function that an inlined call is of, with even the variables that the call has lost. It has
/// no code. NULL if it is unknown.
const struct function *scope_callee(const struct function *function, uint32_t scope);

bool scope_contains(const struct function *function, uint32_t scope, uint64_t address);

/// The innermost scope at an address.
uint32_t function_scope_at(const struct function *function, uint64_t address);

/// The function that a scope's code was written in: the nearest inlined scope at or around it, or
/// 0.
uint32_t scope_owner(const struct function *function, uint32_t scope);

/// Where `owner`'s own source is at an address inside it: for inlined code, the call. If `call` is
/// not NULL it receives that inlined scope, or ASCOPE_NONE.
struct position function_position(const struct function *function, uint32_t owner, uint64_t address,
                                  uint32_t *call);

struct line_row {
    struct position position;
    bool starts_statement;
};

/// The rows of the line table that start exactly at an address, the last one first.
size_t function_rows_at(const struct function *function, uint64_t address, struct line_row *found,
                        size_t capacity);

/// For a function or an inlined scope. The names may be NULL.
const char *scope_name(const struct function *function, uint32_t scope);
const char *scope_symbol(const struct function *function, uint32_t scope);
const char *scope_qualified_name(const struct function *function, uint32_t scope);
struct position scope_declaration(const struct function *function, uint32_t scope);
struct position scope_call(const struct function *function, uint32_t scope);

/// The class of which the scope's function is a non-static member, or NULL.
const struct type *scope_class(const struct function *function, uint32_t scope);

/// What the scope's function returns. Never NULL.
const struct type *scope_result(const struct function *function, uint32_t scope);

const struct variable *function_find_variable(const struct function *function, const char *name);

/// Never NULL.
const struct type *variable_type(const struct function *function, const struct variable *variable);

#endif
