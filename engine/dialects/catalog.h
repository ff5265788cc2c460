/// Every coroutine in a program, known at first by its symbols alone. DWARF and code are read only
/// for the types and states that frames are found in.
#ifndef ENGINE_DIALECTS_CATALOG_H
#define ENGINE_DIALECTS_CATALOG_H

#include "dialects/frame_type.h"

#include <awaitscope/profile.h>

/// The two words that a frame starts with. Identical-code folding can give several coroutines one
/// destroy function, so it takes both to tell the type.
struct signature {
    uint64_t resume;
    uint64_t destroy;
    struct frame_type *type;
    bool is_elided;         ///< such a frame lives inside its caller's, or on a stack
    struct signature *next; ///< with the same destroy function
};

struct catalog {
    struct program *program;
    const struct ascope_profiles *profiles;
    VECTOR(struct frame_type *) types;
    struct word_map signatures;        ///< by destroy function
    struct word_map keyed_types;       ///< by key
    struct word_map keyed_modules;     ///< to one more than the number of keys found in each
    struct word_map shapes;            ///< by the DWARF type that they were made from
    struct word_map types_by_layout;   ///< likewise
    struct word_map ownerships;        ///< of what Rust's frames have saved, by state
    struct word_map task_kinds;        ///< of Rust's runtimes, by vtable
    struct profiled_program *profiled; ///< NULL unless a profile has roots
    bool knows_task_kinds, has_header_runtime;
    bool has_read_images; ///< those of a JIT
};

/// Deinitialize the catalog even if this fails.
ASCOPE_MUST_CHECK struct ascope_error *catalog_init(struct catalog *catalog,
                                                    struct program *program,
                                                    const struct ascope_profiles *profiles);

void catalog_deinit(struct catalog *catalog);

/// For dialects. False if out of memory.
bool catalog_add_signature(struct catalog *catalog, struct signature signature);

/// For dialects: says what an address stands for. False if out of memory.
bool catalog_add_key(struct catalog *catalog, uint64_t key, struct frame_type *type);

/// The type that a key stands for, described. Where there is no description it is a type with no
/// states that goes by the key's symbol. NULL if out of memory.
struct frame_type *catalog_keyed_type(struct catalog *catalog, uint64_t key);

/// Adds all the keyed types of the program's own modules, which are otherwise found as needed.
void catalog_find_all_keys(struct catalog *catalog);

/// Reasons to think that a module which lacks symbols has coroutines, the weakest first.
enum suspicion { HAS_CPP, IS_PROGRAMS_OWN, HAS_THEIR_TYPES };
bool module_may_hide_coroutines(const struct module *module, enum suspicion least);
ASCOPE_MUST_CHECK struct ascope_error *module_explain_hiding(const struct module *module);

/// Why a program in which nothing was found cannot be read.
ASCOPE_MUST_CHECK struct ascope_error *catalog_explain_emptiness(struct catalog *catalog);

/// The signature that two words are, or NULL. A finished frame has 0 for `resume`.
static inline const struct signature *catalog_match(const struct catalog *catalog, uint64_t resume,
                                                    uint64_t destroy)
{
    const struct signature *signature = word_map_get_pointer(&catalog->signatures, destroy);
    while (signature && resume && signature->resume != resume)
        signature = signature->next;
    return signature;
}

/// These three may be called from several threads.
void catalog_describe(struct catalog *catalog, struct frame_type *type);

/// A state of which only the kind is known. NULL if out of memory.
struct frame_state *catalog_bare_state(struct catalog *catalog, struct frame_type *type,
                                       enum ascope_site_kind kind);

/// NULL if out of memory.
struct frame_state *catalog_state(struct catalog *catalog, struct frame_type *type, uint32_t number,
                                  bool is_finished);

#endif
