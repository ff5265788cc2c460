#include "jvm/heap.h"

#include "base/text.h"

#include <unistr.h>

enum { LONGEST_NAME = 1024, DEEPEST_HIERARCHY = 100 };

void heap_deinit(struct heap *heap)
{
    void *arrays[] = {heap->classes.items, heap->objects, heap->roots.items,
                      heap->stack_roots.items, heap->threads.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    for (size_t i = 0; i < ROLE_COUNT; i++)
        free(heap->listed[i].items);
    struct word_map *maps[] = {&heap->name_records, &heap->names, &heap->call_records,
                               &heap->class_by_id, &heap->class_by_serial};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        word_map_deinit(maps[i]);
    object_index_deinit(&heap->index);
    arena_deinit(&heap->arena);
}

const char *heap_name(struct heap *heap, uint64_t id)
{
    char *name = word_map_get_pointer(&heap->names, id);
    const uint8_t *record = name ? NULL : word_map_get_pointer(&heap->name_records, id);
    if (record) {
        // A record's length stands just before it.
        size_t length = MIN(load_big(record - 4, 4) - heap->id_size, LONGEST_NAME);
        if ((name = arena_allocate(&heap->arena, length + 1))) {
            memcpy(name, record + heap->id_size, length);
            arena_check(&heap->arena, word_map_set(&heap->names, id, (uintptr_t)name));
        }
    }
    return name ? name : "";
}

static void lay_out(struct heap *heap, struct heap_class *class, unsigned levels_left)
{
    if (class->depth)
        return;
    uint64_t super = word_map_get(&heap->class_by_id, class->super_id);
    if (class->super_id) {
        if (super && levels_left)
            lay_out(heap, &heap->classes.items[super], levels_left - 1);
        uint32_t depth = heap->classes.items[super].depth;
        if (!depth || depth == DEEPEST_HIERARCHY)
            return;
        class->super = &heap->classes.items[super];
        class->size = class->super->size;
    }
    class->depth = 1 + (class->super ? class->super->depth : 0);
    for (size_t i = class->fields.count; i--;)
        class->fields.items[i].place = class->size +=
            java_type_size(heap, class->fields.items[i].type);
    class->is_library = class_name_is_library(class->name);
    class->shape = shape_of_class(class->name);
    // The first that String declares is `value`, in every JDK.
    if (class->shape.role == ROLE_STRING && class->fields.count)
        heap->has_fields_backwards =
            !text_equals(heap_name(heap, class->fields.items->name), "value");
    if (!class->shape.role && class->super)
        class->shape = class->super->shape;
}

void heap_lay_out_classes(struct heap *heap)
{
    for (size_t i = 1; i < heap->classes.count; i++)
        lay_out(heap, &heap->classes.items[i], DEEPEST_HIERARCHY);
}

const struct heap_field *class_find_members(struct heap *heap, struct heap_class *class)
{
    static const struct heap_field none[MEMBER_COUNT];
    if (class->members)
        return class->members;
    const struct heap_field *inherited =
        class->super ? class_find_members(heap, class->super) : none;
    struct heap_field *members = NULL;
    VECTOR_EACH (field, &class->fields) {
        enum member_name member = member_of_field(heap_name(heap, field->name));
        if (member && (members || (members = arena_copy(&heap->arena, inherited, sizeof none))))
            members[member] = *field;
    }
    return class->members = members ? members : inherited;
}

const struct heap_field *find_field(struct heap *heap, struct field_list fields, const char *name)
{
    VECTOR_EACH (field, &fields)
        if (text_equals(heap_name(heap, field->name), name))
            return field;
    return NULL;
}

bool class_extends(const struct heap_class *class, const char *name)
{
    while (class && !class_name_is(class->name, name))
        class = class->super;
    return class;
}

struct java_array object_elements(struct heap *heap, uint32_t object)
{
    if (role_of(heap, object) != ROLE_LIST)
        return array_elements(heap,
                              class_of(heap, object)->depth ? MEMBER(heap, object, array) : object);
    struct java_array array = array_elements(heap, MEMBER(heap, object, elementData));
    array.count = MIN(array.count, (uint64_t)NUMBER(heap, object, size));
    return array;
}

size_t string_copy(struct heap *heap, uint32_t string, char *buffer, size_t size)
{
    struct java_array array = array_elements(
        heap, role_of(heap, string) == ROLE_STRING ? MEMBER(heap, string, value) : 0);
    // Bytes that hold UTF-16 are in the order of the JVM's machine.
    bool is_packed = array.first.type == JAVA_BYTE && NUMBER(heap, string, coder);
    size_t count = is_packed ? array.count / 2 : array.count, length = 0;
    for (size_t i = 0; i < count;) {
        uint16_t units[2] = {0};
        for (size_t j = 0; j < MIN(2, count - i); j++)
            units[j] = is_packed ? load_unsigned(array.first.bytes + 2 * (i + j), 2)
                       : array.first.type == JAVA_CHAR
                           ? load_big(array.first.bytes + 2 * (i + j), 2)
                           : array.first.bytes[i + j];
        ucs4_t character;
        i += u16_mbtouc(&character, units, MIN(2, count - i));
        int added = u8_uctomb((uint8_t *)buffer + length, character, (int)(size - 1 - length));
        if (added < 0)
            break;
        length += added;
    }
    buffer[length] = 0;
    return length;
}

bool string_equals(struct heap *heap, uint32_t string, const char *text)
{
    char own[64];
    return string_copy(heap, string, own, sizeof own) == strlen(text) && text_equals(own, text);
}

struct java_call thread_call(const struct heap *heap, const struct java_thread *thread,
                             uint32_t depth)
{
    size_t id_size = heap->id_size;
    const uint8_t *record = word_map_get_pointer(
        &heap->call_records, load_big(thread->calls + depth * id_size, id_size));
    if (!record)
        return (struct java_call){heap->classes.items};
    uint64_t class_id = word_map_get(&heap->class_by_serial, load_big(record + 4 * id_size, 4));
    return (struct java_call){&heap->classes.items[word_map_get(&heap->class_by_id, class_id)],
                              load_big(record + id_size, id_size),
                              load_big(record + 3 * id_size, id_size),
                              (int32_t)load_big(record + 4 * id_size + 4, 4)};
}
