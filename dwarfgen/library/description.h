/// What a description holds, and how its errors are recorded.
#ifndef DWARFGEN_LIBRARY_DESCRIPTION_H
#define DWARFGEN_LIBRARY_DESCRIPTION_H

#include "pool.h"

#include <awaitscope/dwarfgen.h>

enum { POINTER_SIZE = 8, ROLE_MASK = 0xff };

/// Bounds every size and offset, so that sums of them, also in bits, cannot overflow.
#define SIZE_LIMIT (INT64_C(1) << 48)

#define CHAIN(item_type)                                                                           \
    struct {                                                                                       \
        item_type *first, *last;                                                                   \
        size_t count;                                                                              \
    }

#define chain_append(chain, item)                                                                  \
    (*((chain)->count++ ? &(chain)->last->next : &(chain)->first) = (item), (chain)->last = (item))

enum type_kind {
    TYPE_VOID,
    TYPE_BASE,
    TYPE_POINTER,
    TYPE_CONST,
    TYPE_VOLATILE,
    TYPE_TYPEDEF,
    TYPE_ARRAY,
    TYPE_FUNCTION,
    TYPE_ENUM,
    TYPE_STRUCT, ///< of any shape
    TYPE_FRAME,
    TYPE_STATE,
};

/// A field, an enumerator or a parameter.
struct member {
    struct member *next;
    const char *name;
    struct ascope_dwarfgen_type *type;
    uint64_t origin;
    union {
        int64_t first_bit;
        int64_t value;
    };
    uint32_t bit_size; ///< 0 unless it is a bit field
    uint32_t flags;
};

struct source_file {
    struct source_file *next;
    const char *path;
    uint32_t number; ///< in the line table, from 1
};

struct position {
    const struct source_file *file;
    uint32_t line, column;
};

struct state {
    struct state *next;
    struct ascope_dwarfgen_type *fields;
    const struct coroutine *coroutine;
    const char *name;
    const char *role;
    struct position position;
    const struct member *enumerator;
};

struct coroutine {
    const char *name;
    struct position position;
    struct member state_field;
    CHAIN(struct state) states;
    bool has_key, has_resume, library;
};

struct key {
    struct key *next;
    const struct ascope_dwarfgen_type *frame;
    const char *symbol; ///< NULL for an absolute address
    uint64_t address;   ///< or the offset from the symbol
    uint64_t code_size;
    uint64_t origin;
    bool is_resume;
    uint32_t symbol_number; ///< among the distinct symbols, from 1; set by the check
};

struct ascope_dwarfgen_type {
    struct ascope_dwarfgen_type *next;
    const struct ascope_dwarfgen *gen;
    const char *name;
    uint64_t size; ///< or ASCOPE_DWARFGEN_UNKNOWN
    uint64_t origin;
    enum type_kind kind;
    bool has_children; ///< among its fields is one with the role AWAITS or OWNS

    struct ascope_dwarfgen_type *target;   ///< pointee, element, result or underlying type
    struct ascope_dwarfgen_type *bare;     ///< without typedefs and qualifiers
    struct ascope_dwarfgen_type *stored;   ///< the same, and without arrays
    struct ascope_dwarfgen_type *link_end; ///< the same, and without pointers
    struct ascope_dwarfgen_type *as_pointer, *as_const, *as_volatile;

    CHAIN(struct member) members;
    union {
        enum ascope_dwarfgen_encoding encoding;
        enum ascope_dwarfgen_shape shape;
        uint64_t length;
        bool variadic;
        struct coroutine *coroutine;
        const struct state *state;
    };

    /// What the pass that is under way knows of the type.
    union {
        struct search {
            struct ascope_dwarfgen_type *container;
            const struct member *next_field;
            const struct state *next_state;
            bool is_open;
        } search;
        void *entry;
    };
};

struct ascope_dwarfgen {
    struct pool pool;
    struct ascope_dwarfgen_options options;
    uint64_t origin;
    const struct ascope_dwarfgen_error *error;

    CHAIN(struct ascope_dwarfgen_type) types;
    CHAIN(struct key) keys;
    CHAIN(struct source_file) files;
    void *files_by_path, *frame_names; ///< tsearch() trees
    size_t frame_count;
    struct ascope_dwarfgen_type *void_type, *frame_start;
    struct ascope_dwarfgen_type *state_integers[4]; ///< of 1, 2, 4 and 8 bytes

    /// Set by the check: the keys in order of symbol and address.
    struct key **sorted_keys;
};

/// The entry that an error is about. `owner` and `member` may be NULL.
struct place {
    const struct ascope_dwarfgen_type *owner;
    const char *member;
    uint64_t origin;
};

static inline bool has_failed(const struct ascope_dwarfgen *gen)
{
    return !gen || gen->error;
}

/// The place of what is being added now.
static inline struct place here(const struct ascope_dwarfgen *gen,
                                const struct ascope_dwarfgen_type *owner, const char *member)
{
    return (struct place){owner, member, gen->origin};
}

/// These record an error unless there is one, and return false.
__attribute__((format(printf, 3, 4))) bool
dwarfgen_refuse(struct ascope_dwarfgen *gen, struct place place, const char *format, ...);
__attribute__((format(printf, 2, 3))) bool dwarfgen_fail(struct ascope_dwarfgen *gen,
                                                         const char *format, ...);
bool dwarfgen_no_memory(struct ascope_dwarfgen *gen);

/// These take memory from the description's pool. Without it they record that and return NULL.
void *dwarfgen_allocate(struct ascope_dwarfgen *gen, size_t size);
/// An empty string gives NULL, as NULL does.
const char *dwarfgen_copy(struct ascope_dwarfgen *gen, const char *text);
__attribute__((format(printf, 2, 3))) const char *dwarfgen_format(struct ascope_dwarfgen *gen,
                                                                  const char *format, ...);

/// Copies a caller's options struct, which may be of a later version, to `options`.
bool dwarfgen_read_options(struct ascope_dwarfgen *gen, void *options, size_t size,
                           const void *given);

/// Starts a type, which so far is its own `bare`, `stored` and `link_end`.
struct ascope_dwarfgen_type *dwarfgen_new_type(struct ascope_dwarfgen *gen, enum type_kind kind,
                                               const char *name, uint64_t size);

/// Refuses a type that is NULL, a state, or of another description.
bool dwarfgen_accept_type(struct ascope_dwarfgen *gen, struct place place,
                          const struct ascope_dwarfgen_type *type);

/// Whether it is an integer, a character, a boolean or an enumeration.
bool dwarfgen_is_integer(const struct ascope_dwarfgen_type *type);

/// Whether `size` bytes can hold `value`, as a signed or as an unsigned number.
static inline bool value_fits(int64_t value, uint64_t size)
{
    return size >= sizeof value ||
           (value >= -(INT64_C(1) << (size * 8 - 1)) && value < INT64_C(1) << (size * 8));
}

/// Where a field ends. A flexible array takes no room.
static inline int64_t end_bit(const struct member *field)
{
    uint64_t size = field->type->size == ASCOPE_DWARFGEN_UNKNOWN ? 0 : field->type->size;
    return field->first_bit + (int64_t)(field->bit_size ?: size * 8);
}

static inline bool is_signed(const struct ascope_dwarfgen_type *enumeration)
{
    enum ascope_dwarfgen_encoding encoding = enumeration->target->bare->encoding;
    return encoding == ASCOPE_DWARFGEN_SIGNED || encoding == ASCOPE_DWARFGEN_SIGNED_CHAR;
}

#endif
