/// Describes a compiler's coroutine frames as DWARF, for awaitscope and for stock debuggers.
///
/// Create a description, add types and coroutines, then write an object or register a JIT image.
/// The first error sticks: every later call does nothing and returns NULL or that error, so it is
/// enough to check the last call. Strings are copied. Types and the error belong to their
/// description. One description is for one thread at a time; separate ones are independent.
/// All sizes and offsets are in bytes unless they say otherwise, and a pointer has 8.
#ifndef AWAITSCOPE_DWARFGEN_H
#define AWAITSCOPE_DWARFGEN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define ASCOPE_DWARFGEN_CONVENTION 1
#define ASCOPE_DWARFGEN_MUST_CHECK __attribute__((warn_unused_result))

/// The length of a flexible array, or the size of a struct or union that is only declared.
#define ASCOPE_DWARFGEN_UNKNOWN UINT64_MAX

/// A description under construction.
struct ascope_dwarfgen;

/// A type. A coroutine is its frame's type, and a state is the struct of its live fields.
struct ascope_dwarfgen_type;

// Descriptions and errors

enum ascope_dwarfgen_machine {
    ASCOPE_DWARFGEN_HOST,
    ASCOPE_DWARFGEN_X86_64,
    ASCOPE_DWARFGEN_AARCH64,
};

/// Like every options struct: zero it, set `struct_size` to its sizeof, and fill what you need.
struct ascope_dwarfgen_options {
    size_t struct_size;
    const char *name;      ///< of the compile unit; by default "<frames>"
    const char *directory; ///< what relative source paths start from; by default the current one
    const char *anchor;    ///< a weak symbol to define, by which an archive member is pulled in
    enum ascope_dwarfgen_machine machine;
};

enum ascope_dwarfgen_error_code {
    ASCOPE_DWARFGEN_NO_MEMORY,
    ASCOPE_DWARFGEN_INVALID, ///< the description contradicts itself
    ASCOPE_DWARFGEN_SYSTEM,  ///< the output could not be made
};

struct ascope_dwarfgen_error {
    enum ascope_dwarfgen_error_code code;
    const char *place; ///< such as `coroutine "fetch", state "asleep", field "key"`; may be empty
    const char *cause;
    uint64_t origin; ///< of the entry at fault; see ascope_dwarfgen_set_origin()
};

/// `options` may be NULL. Returns NULL if out of memory, which all other functions accept as a
/// description with that error.
struct ascope_dwarfgen *ascope_dwarfgen_create(const struct ascope_dwarfgen_options *options);

void ascope_dwarfgen_destroy(struct ascope_dwarfgen *gen);

/// The first error so far, or NULL. Faults that involve several entries, such as an overlap, are
/// found only when output is asked for.
const struct ascope_dwarfgen_error *ascope_dwarfgen_first_error(const struct ascope_dwarfgen *gen);

/// Tags all that is added from now on with a number of yours, such as a position in your input.
/// An error gives back the tag of the entry at fault.
void ascope_dwarfgen_set_origin(struct ascope_dwarfgen *gen, uint64_t origin);

// Types

enum ascope_dwarfgen_encoding {
    ASCOPE_DWARFGEN_SIGNED,
    ASCOPE_DWARFGEN_UNSIGNED,
    ASCOPE_DWARFGEN_SIGNED_CHAR,
    ASCOPE_DWARFGEN_UNSIGNED_CHAR,
    ASCOPE_DWARFGEN_BOOLEAN,
    ASCOPE_DWARFGEN_FLOAT,
    ASCOPE_DWARFGEN_COMPLEX,
    ASCOPE_DWARFGEN_UNICODE,
};

struct ascope_dwarfgen_type *ascope_dwarfgen_void(struct ascope_dwarfgen *gen);

struct ascope_dwarfgen_type *ascope_dwarfgen_base(struct ascope_dwarfgen *gen, const char *name,
                                                  enum ascope_dwarfgen_encoding encoding,
                                                  uint64_t size);

struct ascope_dwarfgen_type *ascope_dwarfgen_pointer(struct ascope_dwarfgen *gen,
                                                     struct ascope_dwarfgen_type *target);

struct ascope_dwarfgen_type *ascope_dwarfgen_const(struct ascope_dwarfgen *gen,
                                                   struct ascope_dwarfgen_type *target);

struct ascope_dwarfgen_type *ascope_dwarfgen_volatile(struct ascope_dwarfgen *gen,
                                                      struct ascope_dwarfgen_type *target);

struct ascope_dwarfgen_type *ascope_dwarfgen_typedef(struct ascope_dwarfgen *gen, const char *name,
                                                     struct ascope_dwarfgen_type *target);

/// `int[2][3]` is an array of 2 arrays of 3. `length` may be ASCOPE_DWARFGEN_UNKNOWN.
struct ascope_dwarfgen_type *ascope_dwarfgen_array(struct ascope_dwarfgen *gen,
                                                   struct ascope_dwarfgen_type *element,
                                                   uint64_t length);

/// A function type, to point at.
struct ascope_dwarfgen_type *
ascope_dwarfgen_function(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *result,
                         struct ascope_dwarfgen_type *const *parameters, size_t parameter_count,
                         bool variadic);

/// `name` may be NULL. `underlying` is an integer type.
struct ascope_dwarfgen_type *ascope_dwarfgen_enum(struct ascope_dwarfgen *gen, const char *name,
                                                  struct ascope_dwarfgen_type *underlying);

/// An unsigned value above INT64_MAX is given as its bit pattern.
void ascope_dwarfgen_add_enumerator(struct ascope_dwarfgen *gen,
                                    struct ascope_dwarfgen_type *enumeration, const char *name,
                                    int64_t value);

enum ascope_dwarfgen_shape {
    ASCOPE_DWARFGEN_STRUCT,
    ASCOPE_DWARFGEN_UNION,
    ASCOPE_DWARFGEN_KEYED, ///< a frame whose type is chosen at run time: a KEY and a FRAME field
    ASCOPE_DWARFGEN_SLICE, ///< a run of links: an ITEMS and a COUNT field
    ASCOPE_DWARFGEN_LIST,  ///< a node of a list of links: an ITEM and a NEXT field
};

/// A type with fields, which may be added at any time, so it can point to itself.
/// `name` may be NULL. With a `size` of ASCOPE_DWARFGEN_UNKNOWN it is opaque, and takes no fields.
struct ascope_dwarfgen_type *ascope_dwarfgen_struct(struct ascope_dwarfgen *gen,
                                                    enum ascope_dwarfgen_shape shape,
                                                    const char *name, uint64_t size);

/// The empty struct. As the type of a FRAME field, it says that the frame starts at that offset.
struct ascope_dwarfgen_type *ascope_dwarfgen_frame_start(struct ascope_dwarfgen *gen);

/// The name that a type has in the debugger, or NULL if it has none.
const char *ascope_dwarfgen_type_name(const struct ascope_dwarfgen_type *type);

// Fields

/// One role, to which ARTIFICIAL and SHADOWED may be added with `|`.
///
/// The type of a link, and of ITEM, is a *link type*: a frame type; a pointer to or an array of a
/// link type; a KEYED, SLICE or LIST struct; or a struct with AWAITS or OWNS fields.
enum ascope_dwarfgen_field_flags {
    ASCOPE_DWARFGEN_DATA,   ///< a local, or an ordinary member
    ASCOPE_DWARFGEN_AWAITS, ///< a link to children that are being awaited
    ASCOPE_DWARFGEN_OWNS,   ///< a link to children that are held but not awaited
    ASCOPE_DWARFGEN_PARENT, ///< a link to the frame that awaits this one
    ASCOPE_DWARFGEN_KEY,    ///< of KEYED: a word that holds a resume function or another key
    ASCOPE_DWARFGEN_FRAME,  ///< of KEYED: a void pointer to the frame, or the frame's start
    ASCOPE_DWARFGEN_ITEMS,  ///< of SLICE: a pointer to a link type
    ASCOPE_DWARFGEN_COUNT,  ///< of SLICE: an integer
    ASCOPE_DWARFGEN_ITEM,   ///< of LIST: a link type
    ASCOPE_DWARFGEN_NEXT,   ///< of LIST: a pointer to the same struct

    ASCOPE_DWARFGEN_ARTIFICIAL = 0x100, ///< the compiler's own: awaitscope does not show it
    ASCOPE_DWARFGEN_SHADOWED = 0x200,   ///< may share its name with another field
};

/// Adds a field to a struct, to a state, or to a coroutine, where it is live in every state.
/// A state's offsets count from the start of the frame. Only a KEYED, SLICE or LIST struct, or a
/// struct with links, may have negative ones. `name` may be NULL in a struct or union.
void ascope_dwarfgen_add_field(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *owner,
                               const char *name, struct ascope_dwarfgen_type *type, int64_t offset,
                               unsigned flags);

/// `bit_offset` counts from the lowest bit of the owner's first byte.
void ascope_dwarfgen_add_bit_field(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *owner,
                                   const char *name, struct ascope_dwarfgen_type *type,
                                   uint64_t bit_offset, uint64_t bit_size, unsigned flags);

// Coroutines

struct ascope_dwarfgen_coroutine_options {
    size_t struct_size;
    const char *name;       ///< qualified, as in the source: any text
    const char *type_name;  ///< a C identifier for gdb; by default made from `name` and "_frame"
    const char *file;       ///< NULL if unknown
    const char *state_name; ///< of the state field; by default "state"
    uint64_t size;          ///< of the frame
    uint64_t state_offset;
    uint32_t state_size; ///< 1, 2, 4 or 8
    uint32_t line;       ///< 0 if unknown
    bool library;        ///< folded away in backtraces
};

/// Returns the frame's type. It needs at least one state, and a resume function or a key.
struct ascope_dwarfgen_type *
ascope_dwarfgen_coroutine(struct ascope_dwarfgen *gen,
                          const struct ascope_dwarfgen_coroutine_options *options);

enum ascope_dwarfgen_state_kind {
    ASCOPE_DWARFGEN_AWAIT,
    ASCOPE_DWARFGEN_YIELD,
    ASCOPE_DWARFGEN_START,
    ASCOPE_DWARFGEN_DONE,
};

struct ascope_dwarfgen_state_options {
    size_t struct_size;
    const char *name;    ///< by default the kind and the value, as in "await_3"
    const char *file;    ///< by default the coroutine's
    const char *awaited; ///< free text that says what is awaited; may be NULL
    int64_t value;       ///< what the state field holds, signed or unsigned
    enum ascope_dwarfgen_state_kind kind;
    uint32_t line; ///< of the suspension; 0 if unknown
    uint32_t column;
};

/// Returns the owner to which the state's live locals and links are added.
struct ascope_dwarfgen_type *
ascope_dwarfgen_add_state(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *coroutine,
                          const struct ascope_dwarfgen_state_options *options);

/// The resume function is at `symbol` plus `offset`. The symbol may be hidden, but not static.
void ascope_dwarfgen_set_resume(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *coroutine,
                                const char *symbol, int64_t offset);

/// For a JIT: the resume function is the `size` bytes at `address`.
void ascope_dwarfgen_set_resume_code(struct ascope_dwarfgen *gen,
                                     struct ascope_dwarfgen_type *coroutine, uint64_t address,
                                     uint64_t size);

/// Adds an address, such as a descriptor's or a vtable's, that stands for this type at run time.
void ascope_dwarfgen_add_key(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *coroutine,
                             const char *symbol, int64_t offset);

/// The same for a JIT.
void ascope_dwarfgen_add_key_address(struct ascope_dwarfgen *gen,
                                     struct ascope_dwarfgen_type *coroutine, uint64_t address);

// Output

/// Checks the whole description, as each function below does first.
ASCOPE_DWARFGEN_MUST_CHECK const struct ascope_dwarfgen_error *
ascope_dwarfgen_check(struct ascope_dwarfgen *gen);

/// Writes a relocatable object. `path` is replaced atomically, or left as it was.
ASCOPE_DWARFGEN_MUST_CHECK const struct ascope_dwarfgen_error *
ascope_dwarfgen_write_object(struct ascope_dwarfgen *gen, const char *path);

/// Makes the same object in memory. Release `*bytes` with free().
ASCOPE_DWARFGEN_MUST_CHECK const struct ascope_dwarfgen_error *
ascope_dwarfgen_make_object(struct ascope_dwarfgen *gen, void **bytes, size_t *size);

/// An ELF image that is listed in gdb's JIT interface, where awaitscope finds it too.
struct ascope_dwarfgen_image;

/// Makes an image and registers it. All resume functions and keys must be given as addresses.
/// The image outlives the description. Images may come and go on any threads at once.
ASCOPE_DWARFGEN_MUST_CHECK const struct ascope_dwarfgen_error *
ascope_dwarfgen_register(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_image **image);

/// Unregisters and frees an image. Accepts NULL.
void ascope_dwarfgen_unregister(struct ascope_dwarfgen_image *image);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
