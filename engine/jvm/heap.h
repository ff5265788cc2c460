/// The objects, classes and threads of an HPROF file, read in place. An object is a number from 1,
/// and 0 is null. Whatever is asked of null, or of an object that lacks it, gives 0.
#ifndef ENGINE_JVM_HEAP_H
#define ENGINE_JVM_HEAP_H

#include "base/arena.h"
#include "base/byte_reader.h"
#include "jvm/object_index.h"
#include "jvm/shapes.h"

#include <awaitscope/error.h>
#include <stdatomic.h>

/// The format's own numbers.
enum java_type {
    JAVA_OBJECT = 2,
    JAVA_BOOLEAN = 4,
    JAVA_CHAR,
    JAVA_FLOAT,
    JAVA_DOUBLE,
    JAVA_BYTE,
    JAVA_SHORT,
    JAVA_INT,
    JAVA_LONG,
};
enum { RECORD_INSTANCE = 0x21, RECORD_OBJECT_ARRAY, RECORD_PRIMITIVE_ARRAY };

struct java_value {
    const uint8_t *bytes; ///< NULL for none
    enum java_type type;
};

struct heap_field {
    uint64_t name; ///< for heap_name()
    /// Of an instance's field, back from the end of its data, where those of its ancestors lie. Of
    /// a static one, in the file.
    uint64_t place : 56;
    uint64_t type : 8; ///< 0 for no field
};

struct field_list {
    struct heap_field *items;
    size_t count;
};

struct heap_class {
    const char *name; ///< with slashes
    uint64_t super_id;
    uint64_t domain_id; ///< of its ProtectionDomain, which tells where it was loaded from
    struct heap_class *super;
    struct field_list fields, statics; ///< its own
    uint32_t size;                     ///< of an instance's data
    uint32_t depth;                    ///< 1 with no ancestor; 0 if its instances cannot be read
    struct shape shape;
    bool is_library;
    atomic_bool has_instances;

    // Made when first needed.
    const struct heap_field *members; ///< by enum member_name
    const uint32_t *references;       ///< the places of the strong ones
    uint32_t reference_count;

    // A reader's, and cleared for the next.
    const struct class_file *file; ///< see class_path_find()
    bool is_file_sought;
    uint32_t job_site;               ///< plus one; see tasks.c
    struct frame_class *frame_class; ///< see frame_class_of()
};

struct java_call {
    struct heap_class *class;
    uint64_t method, file; ///< for heap_name()
    int32_t line;          ///< not above 0 where unknown
};

struct java_thread {
    uint64_t id; ///< of its object
    uint32_t serial;
    uint32_t call_count;
    const uint8_t *calls; ///< the innermost first
};

/// An object that a call on a thread's stack still uses.
struct stack_root {
    uint64_t place; ///< the thread's serial number, then the call's depth, in 32 bits each
    uint64_t id;
};

typedef VECTOR(uint32_t) object_list;

struct heap {
    const uint8_t *bytes;
    size_t size;
    size_t id_size;
    uint64_t time_ms;          ///< since 1970
    bool has_fields_backwards; ///< in each class, against the order of the source
    struct arena arena;        ///< records a failed allocation for all

    VECTOR(struct heap_class) classes; ///< the first stands for arrays and all that is unreadable
    struct object_index index;
    uint64_t *objects; ///< for each, its record's offset above CLASS_BITS of a class's index
    VECTOR(uint64_t) roots;
    VECTOR(struct stack_root) stack_roots; ///< sorted
    VECTOR(struct java_thread) threads;    ///< those that are in some method
    object_list listed[ROLE_COUNT];        ///< the instances of each listed role
    /// Set from another thread, once some of those have turned out to be garbage.
    atomic_bool lists_garbage;

    /// From an id or a serial number to a record, a text or a class's index.
    struct word_map name_records, names, call_records, class_by_id, class_by_serial;
};

enum { CLASS_BITS = 24 };

/// In hprof.c. The heap is zeroed, and borrows the bytes. Deinitialize it even if this fails.
ASCOPE_MUST_CHECK struct ascope_error *heap_read(struct heap *heap, const void *bytes, size_t size,
                                                 const char *label);

void heap_deinit(struct heap *heap);

/// A name of the dump's. Never NULL.
const char *heap_name(struct heap *heap, uint64_t id);

/// Sets each class's ancestry, size and shape, and the places of its fields.
void heap_lay_out_classes(struct heap *heap);

/// 0 for a type that there is not.
static inline size_t java_type_size(const struct heap *heap, unsigned type)
{
    return type == JAVA_OBJECT                         ? heap->id_size
           : type >= JAVA_BOOLEAN && type <= JAVA_LONG ? 1u << type % 4
                                                       : 0;
}

static inline struct heap_class *class_of(const struct heap *heap, uint32_t object)
{
    return &heap->classes.items[low_bits(heap->objects[object], CLASS_BITS)];
}

static inline enum role role_of(const struct heap *heap, uint32_t object)
{
    return class_of(heap, object)->shape.role;
}

/// That of null is the start of the file.
static inline const uint8_t *object_record(const struct heap *heap, uint32_t object)
{
    return heap->bytes + (heap->objects[object] >> CLASS_BITS);
}

static inline uint64_t object_address(const struct heap *heap, uint32_t object)
{
    return object ? load_big(object_record(heap, object) + 1, heap->id_size) : 0;
}

static inline const uint8_t *instance_end(const struct heap *heap, uint32_t object)
{
    return object_record(heap, object) + 1 + 2 * heap->id_size + 8 + class_of(heap, object)->size;
}

/// `field` is one of the object's class, or of an ancestor.
static inline struct java_value field_value(const struct heap *heap, uint32_t object,
                                            const struct heap_field *field)
{
    return (struct java_value){field->type ? instance_end(heap, object) - field->place : NULL,
                               field->type};
}

static inline struct java_value static_value(const struct heap *heap,
                                             const struct heap_field *field)
{
    return (struct java_value){heap->bytes + field->place, field->type};
}

__attribute__((always_inline)) static inline uint32_t value_object(const struct heap *heap,
                                                                   struct java_value value)
{
    return value.bytes && value.type == JAVA_OBJECT
               ? object_index_find(&heap->index, load_big(value.bytes, heap->id_size))
               : 0;
}

static inline int64_t value_number(const struct heap *heap, struct java_value value)
{
    if (!value.bytes || value.type == JAVA_OBJECT)
        return 0;
    size_t size = java_type_size(heap, value.type);
    uint64_t bits = load_big(value.bytes, size);
    return value.type == JAVA_CHAR ? (int64_t)bits : sign_extend(bits, 8 * size);
}

const struct heap_field *class_find_members(struct heap *heap, struct heap_class *class);

static inline struct java_value member_value(struct heap *heap, uint32_t object,
                                             enum member_name member)
{
    struct heap_class *class = class_of(heap, object);
    return field_value(
        heap, object, &(class->members ? class->members : class_find_members(heap, class))[member]);
}

#define MEMBER(heap, object, name) value_object(heap, member_value(heap, object, MEMBER_##name))
#define NUMBER(heap, object, name) value_number(heap, member_value(heap, object, MEMBER_##name))

#define HAS_MEMBER(heap, object, name) (member_value(heap, object, MEMBER_##name).bytes != NULL)

/// One of the class's own, or NULL.
const struct heap_field *find_field(struct heap *heap, struct field_list fields, const char *name);

/// `name` is as for class_name_is().
bool class_extends(const struct heap_class *class, const char *name);

struct java_array {
    struct java_value first;
    uint32_t count;
};

/// Empty for what is no array.
static inline struct java_array array_elements(const struct heap *heap, uint32_t object)
{
    const uint8_t *record = object_record(heap, object), *count = record + 1 + heap->id_size + 4;
    if (*record == RECORD_OBJECT_ARRAY)
        return (struct java_array){{count + 4 + heap->id_size, JAVA_OBJECT}, load_big(count, 4)};
    if (*record == RECORD_PRIMITIVE_ARRAY)
        return (struct java_array){{count + 5, count[4]}, load_big(count, 4)};
    return (struct java_array){0};
}

/// The elements of an array, an atomic array or an ArrayList.
struct java_array object_elements(struct heap *heap, uint32_t object);

static inline struct java_value array_value(const struct heap *heap, struct java_array array,
                                            size_t index)
{
    array.first.bytes += index * java_type_size(heap, array.first.type);
    return array.first;
}

static inline uint32_t array_object(const struct heap *heap, struct java_array array, size_t index)
{
    return value_object(heap, array_value(heap, array, index));
}

/// Copies as much of a String as fits, in UTF-8 and with a zero after it. Returns that length.
/// `size` is at least 1.
size_t string_copy(struct heap *heap, uint32_t string, char *buffer, size_t size);

/// `text` is short.
bool string_equals(struct heap *heap, uint32_t string, const char *text);

/// `depth` is below the thread's count of calls.
struct java_call thread_call(const struct heap *heap, const struct java_thread *thread,
                             uint32_t depth);

#endif
