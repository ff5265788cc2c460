/// Look-ups in rustc's DWARF, which has no index. They read only the units that they must.
#ifndef ENGINE_DEBUGINFO_RUST_ENTRIES_H
#define ENGINE_DEBUGINFO_RUST_ENTRIES_H

#include "debuginfo/types.h"

/// Whether rustc compiled some of a module that has no symbols to show it. Reads the whole file.
bool rust_is_in_file(const struct module *module);

/// A type's name with its modules and without generic arguments. Never NULL.
const char *rust_type_path(const struct type *type);

/// Each compilation unit has its own copy of a type.
bool rust_is_same_type(const struct type *a, const struct type *b);

/// Whether a type is the state of an async function, block or closure.
bool rust_type_is_coroutine(const struct type *type);

/// A generic argument of a type or a function: the one of a name, or with NULL the last. NULL if
/// there is none.
const struct type *rust_generic_argument(struct module *module, struct entry entry,
                                         const char *name);

/// The type of the first parameter of a function or an inlined call, or NULL.
const struct type *rust_first_parameter(struct module *module, struct entry entry);

/// The function that resumes a coroutine, perhaps only as it is inlined; or NULL.
const struct function *rust_resume_function(const struct type *coroutine);

/// The other way round, by their names, for a function or an inlined call. NULL if there is none.
const struct type *rust_resumed_coroutine(struct module *module, struct entry function);

/// Offers `take` the destructors that are a coroutine's own, called `name`, or have that inlined;
/// in that order, until it returns true.
void rust_find_drop_glue(const struct type *coroutine,
                         bool (*take)(void *context, const struct function *glue, const char *name),
                         void *context);

/// The type whose vtable is at an address, or NULL. `is_shared` says if it is another's too.
const struct type *rust_vtable_type(struct module *module, uint64_t address, bool *is_shared);

/// Whether the optimizer has merged an instance of a generic function with another. `instance` is a
/// type with the same generic arguments, which is there for each instance that was compiled.
bool rust_has_lost_twin(const struct function *function, const struct type *instance);

/// The directory that a function's crate was compiled in, found without reading the function.
const char *rust_crate_directory(struct module *module, uint64_t code);

#endif
