/// The files that a target has loaded. All addresses are those in the target.
/// Nothing here may be used by two threads at once.
#ifndef ENGINE_DEBUGINFO_PROGRAM_H
#define ENGINE_DEBUGINFO_PROGRAM_H

#include "base/page_warmer.h"
#include "base/word_map.h"
#include "debuginfo/elf_files.h"
#include "target/target.h"

#include <pthread.h>

struct symbol {
    struct range range;
    const char *name;
    bool is_function;
};

typedef VECTOR(struct symbol) symbol_list;

struct unit_range {
    struct range range;
    struct unit *unit;
};

/// A program or a shared library.
struct module {
    struct program *program;
    const char *path;
    struct range range;
    uint64_t bias;
    time_t modified;
    bool is_system; ///< installed with the system, and not the main program
    bool has_rust;  ///< its symbols show that rustc compiled some of it
    struct Elf *elf;
    struct elf_file file;           ///< owns `elf`, unless the module is an image in memory
    const char *real_path;          ///< of the file that was opened, or NULL
    struct Dwarf *image_dwarf;      ///< of a module that is no file, but a JIT's image in memory
    VECTOR(struct extent) segments; ///< `source` is the offset in the file

    // debug_files.c
    struct elf_file debug_file;
    const char *debug_path; ///< or NULL
    struct elf_file shared_file;
    bool has_sought_debug_file;

    // symbols.c
    const void *symbol_table;
    size_t symbol_count;
    const char *symbol_names;
    size_t symbol_names_size;
    bool is_stripped;             ///< it has only the symbols that it exports
    bool lacks_local_symbols;     ///< though it is not stripped
    bool exports_coroutine_types; ///< noted only where its own file has no local symbols
    bool has_packed_symbols;      ///< from .gnu_debugdata, which has no variables
    bool has_indexed_imports;
    symbol_list functions;
    symbol_list variables;
    size_t searches;               ///< by name
    struct word_map first_by_hash; ///< from a name's hash to an index, plus one
    struct word_map imports;
    struct word_map stand_ins;

    // units.c
    struct Dwarf *dwarf, *shared_dwarf;
    const char *dwarf_path; ///< `real_path` or `debug_path`
    size_t missing_split_units;
    bool has_sought_dwarf;
    bool has_listed_units;
    uint64_t dwarf_bias;
    VECTOR(struct unit_range) units;

    // unwind.c
    bool has_loaded_cfi;
    struct Dwarf_CFI_s *cfi;
};

struct program {
    struct ascope_target *target;
    struct arena arena;
    struct page_warmer warmer; ///< idle between captures
    VECTOR(struct module *) modules;
    struct module *main;
    VECTOR(struct ascope_error) warnings;
    bool has_given_up_server;
    struct word_map units;     ///< by their libdw handles
    struct word_map functions; ///< by their DWARF entries
    struct word_map types;     ///< likewise
    pthread_mutex_t lock;      ///< for this and its catalog, while several threads run; recursive
};

/// Deinitialize the program even if this fails.
ASCOPE_MUST_CHECK struct ascope_error *program_init(struct program *program,
                                                    struct ascope_target *target);

void program_deinit(struct program *program);

/// Takes over an error that makes the result less complete, but does not prevent it.
void program_warn(struct program *program, struct ascope_error *warning);

struct module *program_module_at(const struct program *program, uint64_t address);

/// Reads the target, or else the files: cores leave out constants, and a process may not have
/// them resident. Several threads may call it.
bool program_read(const struct program *program, uint64_t address, void *buffer, size_t size);

/// Copies a string of at most `longest` bytes into an arena. NULL if it cannot be read.
char *program_read_string(const struct program *program, uint64_t address, size_t longest,
                          struct arena *arena);

/// Adds a module for an ELF image that is in the program's arena. NULL if it is not one.
struct module *program_add_image(struct program *program, const char *name, char *image,
                                 size_t size, uint64_t start);

/// The address of the contents of the module's first note with a name and a type, or 0.
uint64_t module_find_note(const struct module *module, const char *name, uint32_t type);

/// The bytes of the module's file that are loaded at an address, or NULL.
const uint8_t *module_bytes(const struct module *module, uint64_t address, size_t size);

#endif
