/// The records of an HPROF file. They are gone through twice: to learn which ids there are, and
/// then to note where each object is.
#include "base/error.h"
#include "base/pages.h"
#include "base/parallel.h"
#include "jvm/heap.h"
#include "jvm/heap_dump.h"

static const char SIGNATURE[] = "JAVA PROFILE 1.0.";
static const char DUMP_AGAIN[] = "copy it again, or take a new one with jcmd PID GC.heap_dump FILE";

#define LARGEST_FILE (UINT64_C(1) << (64 - CLASS_BITS))
#define MOST_OBJECTS (UINT32_MAX - 1)

enum {
    TAG_NAME = 0x01,
    TAG_LOAD_CLASS = 0x02,
    TAG_CALL = 0x04,
    TAG_STACK = 0x05,
    TAG_HEAP = 0x0c,
    TAG_HEAP_SEGMENT = 0x1c,
    TAG_HEAP_END = 0x2c,
};
enum { RECORD_STACK_ROOT = 0x03, RECORD_THREAD = 0x08, RECORD_CLASS = 0x20, RECORD_ROOT = 0xff };

struct hprof_reader {
    struct heap *heap;
    VECTOR(struct byte_reader) segments;
    struct word_map class_names; ///< from a class's id to its name's
    struct word_map stacks;      ///< from a serial number to a record
    bool is_complete;
    const uint8_t *damage; ///< the first record that makes no sense
};

bool hprof_is_one(const void *start, size_t size)
{
    return size >= strlen(SIGNATURE) && !memcmp(start, SIGNATURE, strlen(SIGNATURE));
}

static void note(struct heap *heap, struct word_map *map, uint64_t key, uint64_t value)
{
    arena_check(&heap->arena, !value || word_map_set(map, key, value));
}

static bool read_record(struct hprof_reader *reader, unsigned tag, struct byte_reader body)
{
    struct heap *heap = reader->heap;
    size_t id_size = heap->id_size;
    const uint8_t *start = body.at;
    if (tag == TAG_NAME || tag == TAG_CALL) {
        if (read_bytes(&body, tag == TAG_NAME ? id_size : 4 * id_size + 8))
            note(heap, tag == TAG_NAME ? &heap->name_records : &heap->call_records,
                 load_big(start, id_size), (uintptr_t)start);
    } else if (tag == TAG_LOAD_CLASS) {
        uint64_t serial = read_big_endian(&body, 4), id = read_big_endian(&body, id_size);
        read_bytes(&body, 4);
        note(heap, &heap->class_by_serial, serial, id);
        note(heap, &reader->class_names, id, read_big_endian(&body, id_size));
    } else if (tag == TAG_STACK) {
        read_bytes(&body, 8);
        read_bytes(&body, read_big_endian(&body, 4) * id_size);
        if (!body.failed)
            note(heap, &reader->stacks, load_big(start, 4), (uintptr_t)start);
    } else if (tag == TAG_HEAP || tag == TAG_HEAP_SEGMENT) {
        arena_check(&heap->arena, vector_push(&reader->segments, body));
        reader->is_complete = tag == TAG_HEAP;
    }
    reader->is_complete |= tag == TAG_HEAP_END;
    return !body.failed;
}

/// Fails the input if there is no such type.
static const uint8_t *take_values(const struct heap *heap, struct byte_reader *input, unsigned type,
                                  uint64_t count)
{
    size_t size = java_type_size(heap, type);
    return read_bytes(input, size ? size * count : UINT64_MAX);
}

static void read_fields(struct heap *heap, struct byte_reader *input, struct field_list *fields,
                        bool is_static)
{
    size_t count = read_big_endian(input, 2);
    if (fields && !(fields->items = arena_allocate(&heap->arena, count * sizeof *fields->items)))
        fields = NULL;
    for (size_t i = 0; i < count && !input->failed; i++) {
        uint64_t name = read_big_endian(input, heap->id_size), type = read_big_endian(input, 1);
        const uint8_t *value = take_values(heap, input, type, is_static);
        if (fields && value)
            fields->items[fields->count++] = (struct heap_field){name, value - heap->bytes, type};
    }
}

/// Only skips it without a `reader`.
static void read_class(struct heap *heap, struct hprof_reader *reader, struct byte_reader *input)
{
    uint64_t id = read_big_endian(input, heap->id_size);
    read_bytes(input, 4);
    struct heap_class class = {.super_id = read_big_endian(input, heap->id_size)};
    // Its loader, signers and protection domain, and two unused ids.
    for (int i = 0; i < 5; i++) {
        uint64_t owned = read_big_endian(input, heap->id_size);
        class.domain_id = i == 2 ? owned : class.domain_id;
        if (reader && owned)
            arena_check(&heap->arena, vector_push(&heap->roots, owned));
    }
    read_bytes(input, 4);
    for (size_t constants = read_big_endian(input, 2); constants-- && read_bytes(input, 2);)
        take_values(heap, input, read_big_endian(input, 1), 1);
    read_fields(heap, input, reader ? &class.statics : NULL, true);
    read_fields(heap, input, reader ? &class.fields : NULL, false);
    if (!reader)
        return;
    class.name = heap_name(heap, word_map_get(&reader->class_names, id));
    if (arena_check(&heap->arena, vector_push(&heap->classes, class)))
        note(heap, &heap->class_by_id, id, heap->classes.count - 1);
}

static void add_thread(struct hprof_reader *reader, const uint8_t *record)
{
    struct heap *heap = reader->heap;
    struct java_thread thread = {load_big(record, heap->id_size),
                                 load_big(record + heap->id_size, 4)};
    uint64_t serial = load_big(record + heap->id_size + 4, 4);
    const uint8_t *stack = word_map_get_pointer(&reader->stacks, serial);
    // Threads that shared a stack would make more frames than the file has bytes.
    if (!stack || stack == heap->bytes || !(thread.call_count = load_big(stack + 8, 4)))
        return;
    thread.calls = stack + 12;
    note(heap, &reader->stacks, serial, (uintptr_t)heap->bytes);
    arena_check(&heap->arena, vector_push(&heap->threads, thread));
}

/// Likewise.
static void read_root(struct heap *heap, struct hprof_reader *reader, struct byte_reader *input,
                      unsigned tag)
{
    size_t id_size = heap->id_size;
    const uint8_t after_id[] = {[1] = id_size, 8, 8, 4, 0, 4, 0, 8};
    uint64_t size = tag == RECORD_ROOT                ? id_size
                    : tag && tag < COUNT_OF(after_id) ? id_size + after_id[tag]
                                                      : UINT64_MAX;
    const uint8_t *record = read_bytes(input, size);
    if (!record || !reader)
        return;
    uint64_t id = load_big(record, id_size);
    arena_check(&heap->arena, vector_push(&heap->roots, id));
    if (tag == RECORD_STACK_ROOT)
        arena_check(&heap->arena,
                    vector_push(&heap->stack_roots, {load_big(record + id_size, 8), id}));
    else if (tag == RECORD_THREAD)
        add_thread(reader, record);
}

/// Moves past one of a segment's records. Returns it if it is a whole object's.
static inline __attribute__((always_inline)) const uint8_t *
next_object(struct heap *heap, struct hprof_reader *reader, struct byte_reader *input)
{
    size_t id_size = heap->id_size;
    const uint8_t *record = input->at++;
    input->left--;
    // Each record's place depends on the one before, so nothing else would fetch ahead.
    __builtin_prefetch((const void *)((uintptr_t)record + 1024));
    if (*record == RECORD_INSTANCE) {
        read_bytes(input, 2 * id_size + 4);
        read_bytes(input, read_big_endian(input, 4));
    } else if (*record == RECORD_OBJECT_ARRAY) {
        read_bytes(input, id_size + 4);
        read_bytes(input, (read_big_endian(input, 4) + 1) * id_size);
    } else if (*record == RECORD_PRIMITIVE_ARRAY) {
        read_bytes(input, id_size + 4);
        uint64_t count = read_big_endian(input, 4);
        take_values(heap, input, read_big_endian(input, 1), count);
    } else {
        struct byte_reader rest = *input;
        if (*record == RECORD_CLASS)
            read_class(heap, reader, &rest);
        else
            read_root(heap, reader, &rest, *record);
        *input = rest;
        return NULL;
    }
    return input->failed ? NULL : record;
}

static void survey_segment(struct hprof_reader *reader, struct byte_reader input)
{
    struct heap *heap = reader->heap;
    while (input.left && !heap->arena.failed) {
        const uint8_t *start = input.at, *record = next_object(heap, reader, &input);
        if (record && !object_index_add(&heap->index, load_big(record + 1, heap->id_size)))
            heap->arena.failed = true;
        if (input.failed)
            reader->damage = start;
    }
}

static void place_objects(struct heap *heap, struct byte_reader input)
{
    size_t id_size = heap->id_size;
    while (input.left) {
        const uint8_t *record = next_object(heap, NULL, &input);
        uint32_t object =
            record ? object_index_find(&heap->index, load_big(record + 1, id_size)) : 0;
        if (!object)
            continue;
        uint64_t class = 0;
        if (*record == RECORD_INSTANCE) {
            class = word_map_get(&heap->class_by_id, load_big(record + 5 + id_size, id_size));
            struct heap_class *own = &heap->classes.items[class];
            if (!own->depth || own->size != load_big(record + 5 + 2 * id_size, 4))
                class = 0;
            else if (!own->has_instances)
                own->has_instances = true;
        }
        // A damaged dump may have one id in the segments of two jobs.
        __atomic_store_n(&heap->objects[object],
                         (uint64_t)(record - heap->bytes) << CLASS_BITS | class, __ATOMIC_RELAXED);
    }
}

struct placing {
    const struct hprof_reader *reader;
    atomic_size_t *next_segment;
};

static void *place_segments(void *job)
{
    const struct placing *placing = job;
    const struct hprof_reader *reader = placing->reader;
    for (size_t i; (i = (*placing->next_segment)++) < reader->segments.count;)
        place_objects(reader->heap, reader->segments.items[i]);
    return NULL;
}

static struct ascope_error *read_header(struct heap *heap, struct byte_reader *file,
                                        const char *label)
{
    const uint8_t *version = read_bytes(file, sizeof SIGNATURE + 1);
    heap->id_size = read_big_endian(file, 4);
    heap->time_ms = read_big_endian(file, 8);
    if (file->failed)
        return error_format(ASCOPE_BAD_INPUT, DUMP_AGAIN, "the heap dump %s is truncated", label);
    if (version[strlen(SIGNATURE)] == '3')
        return error_format(ASCOPE_UNSUPPORTED, "convert it with the Android SDK's hprof-conv",
                            "%s is a heap dump in Android's own format", label);
    if (!hprof_is_one(version, sizeof SIGNATURE) || (heap->id_size != 4 && heap->id_size != 8))
        return error_format(ASCOPE_BAD_INPUT, DUMP_AGAIN, "the heap dump %s has a damaged header",
                            label);
    return NULL;
}

static struct ascope_error *survey(struct hprof_reader *reader, const char *label)
{
    struct heap *heap = reader->heap;
    struct byte_reader file = {heap->bytes, heap->size};
    struct ascope_error *err = read_header(heap, &file, label);
    if (err)
        return err;
    while (file.left && !reader->damage) {
        const uint8_t *record = file.at;
        read_bytes(&file, 5);
        struct byte_reader body = read_part(&file, read_big_endian(&file, 4));
        if (!file.failed && !read_record(reader, *record, body))
            reader->damage = record;
    }
    // The roots may come last, and without them nothing tells the living from the dead.
    if (!reader->damage && !reader->is_complete)
        return error_format(ASCOPE_BAD_INPUT, DUMP_AGAIN,
                            "the heap dump %s is truncated, or is still being written", label);
    for (size_t i = 0; i < reader->segments.count && !reader->damage; i++)
        survey_segment(reader, reader->segments.items[i]);
    return reader->damage ? error_format(ASCOPE_BAD_INPUT, DUMP_AGAIN,
                                         "the heap dump %s is damaged at byte %td", label,
                                         reader->damage - heap->bytes)
                          : NULL;
}

static struct ascope_error *index_objects(struct hprof_reader *reader, const char *label)
{
    struct heap *heap = reader->heap;
    if (heap->arena.failed || !object_index_finish(&heap->index))
        return error_no_memory();
    if (heap->size >= LARGEST_FILE || heap->index.count > MOST_OBJECTS ||
        heap->classes.count >> CLASS_BITS)
        return error_format(ASCOPE_UNSUPPORTED, "take a dump while the heap is smaller",
                            "%s has more than 1 TB, 4 billion objects or 16 million classes",
                            label);
    heap->objects = allocate_array(heap->index.count + 1, sizeof *heap->objects);
    if (!heap->objects || (heap->stack_roots.count > 1 && !vector_sort_by_key(&heap->stack_roots)))
        return error_no_memory();
    heap_lay_out_classes(heap);
    atomic_size_t next_segment = 0;
    // All jobs are the same one.
    parallel_run(place_segments, &(struct placing){reader, &next_segment}, 0,
                 parallel_job_count(heap->size));
    return NULL;
}

struct ascope_error *heap_read(struct heap *heap, const void *bytes, size_t size, const char *label)
{
    heap->bytes = bytes;
    heap->size = size;
    struct hprof_reader reader = {heap};
    struct ascope_error *err =
        vector_push(&heap->classes, {.name = ""}) ? survey(&reader, label) : error_no_memory();
    if (!err)
        err = index_objects(&reader, label);
    free(reader.segments.items);
    word_map_deinit(&reader.class_names);
    word_map_deinit(&reader.stacks);
    return err;
}
