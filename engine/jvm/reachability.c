/// Which objects the roots lead to. A dump may have garbage too, and does not say whether it has.
#include "base/pages.h"
#include "base/text.h"
#include "jvm/heap.h"

struct marker {
    struct heap *heap;
    uint64_t *marks; ///< a bit for each object
    object_list open;
};

static inline void reach(struct marker *marker, uint64_t id)
{
    uint32_t object = object_index_find(&marker->heap->index, id);
    uint64_t bit = UINT64_C(1) << object % 64;
    if (marker->marks[object / 64] & bit)
        return;
    marker->marks[object / 64] |= bit;
    __builtin_prefetch(object_record(marker->heap, object) + 32);
    if (!vector_push(&marker->open, object))
        marker->heap->arena.failed = true;
}

static const uint32_t *find_references(struct heap *heap, struct heap_class *class)
{
    static const uint32_t none[1];
    uint32_t *places =
        arena_allocate(&heap->arena, (class->size / heap->id_size + 1) * sizeof *places);
    size_t count = 0;
    for (const struct heap_class *part = class; part && places; part = part->super)
        VECTOR_EACH (field, &part->fields)
            if (field->type == JAVA_OBJECT &&
                !(class->shape.role == ROLE_WEAK_REFERENCE &&
                  text_equals(heap_name(heap, field->name), "referent")))
                places[count++] = field->place;
    return class->references = places ? places : none;
}

static void scan(struct marker *marker, uint32_t object)
{
    struct heap *heap = marker->heap;
    struct heap_class *class = class_of(heap, object);
    size_t id_size = heap->id_size;
    if (class->depth) {
        const uint8_t *end = instance_end(heap, object);
        for (const uint32_t *place = class->references ? class->references
                                                       : find_references(heap, class);
             *place; place++)
            reach(marker, load_big(end - *place, id_size));
    } else if (*object_record(heap, object) == RECORD_OBJECT_ARRAY) {
        struct java_array array = object_elements(heap, object);
        for (size_t i = 0; i < array.count; i++)
            reach(marker, load_big(array.first.bytes + i * id_size, id_size));
    }
}

void heap_list_reachable(struct heap *heap)
{
    AUTO_FREE uint64_t *marks = allocate_array(heap->index.count / 64 + 1, sizeof *marks);
    if (!arena_check(&heap->arena, marks))
        return;
    struct marker marker = {heap, marks};
    marks[0] = 1;
    VECTOR_EACH (root, &heap->roots)
        reach(&marker, *root);
    VECTOR_EACH (class, &heap->classes)
        VECTOR_EACH (field, &class->statics)
            if (field->type == JAVA_OBJECT)
                reach(&marker, load_big(static_value(heap, field).bytes, heap->id_size));
    while (marker.open.count)
        scan(&marker, marker.open.items[--marker.open.count]);
    free(marker.open.items);

    for (uint32_t object = 1; object <= heap->index.count; object++) {
        struct heap_class *class = class_of(heap, object);
        if (class->shape.role >= FIRST_LISTED_ROLE && marks[object / 64] >> object % 64 & 1) {
            class->has_listed = true;
            arena_check(&heap->arena, vector_push(&heap->listed[class->shape.role], object));
        }
    }
}
