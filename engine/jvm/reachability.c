/// Which objects the roots lead to. A dump may have garbage too, and does not say whether it has.
/// References are first copied out in the order of the objects, which can be done in parallel. To
/// search that copy waits far less for memory than to search the dump.
#include "base/pages.h"
#include "base/parallel.h"
#include "base/text.h"
#include "jvm/heap.h"

/// The references of a range of objects.
struct graph_part {
    const struct heap *heap;
    uint32_t first, end;
    uint32_t *starts;    ///< for each object of the heap, an index in its part's `targets`
    object_list targets; ///< each object's end with a 0, and so does the empty list at the start
    bool failed;
} PER_JOB;

struct marker {
    struct heap *heap;
    uint64_t *marks; ///< a bit for each object
    object_list open;
};

static void find_references(struct heap *heap, struct heap_class *class)
{
    uint32_t *places = arena_allocate(&heap->arena, class->size / heap->id_size * sizeof *places);
    for (const struct heap_class *part = class; part && places; part = part->super)
        VECTOR_EACH (field, &part->fields)
            if (field->type == JAVA_OBJECT &&
                !(class->shape.role == ROLE_WEAK_REFERENCE &&
                  text_equals(heap_name(heap, field->name), "referent")))
                places[class->reference_count++] = field->place;
    class->references = places;
}

static void *copy_references(void *job)
{
    struct graph_part *part = job;
    const struct heap *heap = part->heap;
    size_t id_size = heap->id_size;
    object_list targets = {0};
    part->failed = !vector_reserve(&targets, 3 * (size_t)(part->end - part->first)) ||
                   !vector_push(&targets, 0);
    for (uint32_t object = part->first; object < part->end && !part->failed; object++) {
        const struct heap_class *class = class_of(heap, object);
        struct java_array array =
            class->depth ? (struct java_array){0} : array_elements(heap, object);
        size_t count = array.first.type == JAVA_OBJECT ? array.count : class->reference_count,
               start = targets.count;
        if (!count || (part->failed = start + count >= UINT32_MAX ||
                                      !vector_reserve(&targets, start + count + 1)))
            continue;
        const uint8_t *end = instance_end(heap, object);
        for (size_t i = 0; i < count; i++) {
            const uint8_t *id =
                array.count ? array.first.bytes + i * id_size : end - class->references[i];
            uint32_t target = object_index_find(&heap->index, load_big(id, id_size));
            targets.items[targets.count] = target;
            targets.count += target != 0;
        }
        targets.items[targets.count++] = 0;
        part->starts[object] = start;
    }
    part->targets = targets;
    return NULL;
}

static inline void reach(struct marker *marker, uint32_t object)
{
    uint64_t bit = UINT64_C(1) << object % 64;
    if (marker->marks[object / 64] & bit)
        return;
    marker->marks[object / 64] |= bit;
    if (!vector_push(&marker->open, object))
        marker->heap->arena.failed = true;
}

static void mark(struct marker *marker, const struct graph_part *parts)
{
    struct heap *heap = marker->heap;
    marker->marks[0] = 1;
    VECTOR_EACH (root, &heap->roots)
        reach(marker, object_index_find(&heap->index, *root));
    VECTOR_EACH (class, &heap->classes)
        VECTOR_EACH (field, &class->statics)
            reach(marker, value_object(heap, static_value(heap, field)));
    // An object waits in the ring while its references are fetched.
    const uint32_t *ring[16];
    for (size_t added = 0, taken = 0; marker->open.count || taken < added;) {
        if (marker->open.count && added - taken < COUNT_OF(ring)) {
            uint32_t object = marker->open.items[--marker->open.count];
            const struct graph_part *part = parts;
            while (object >= part->end)
                part++;
            const uint32_t *targets = &part->targets.items[part->starts[object]];
            __builtin_prefetch(targets);
            ring[added++ % COUNT_OF(ring)] = targets;
            continue;
        }
        for (const uint32_t *target = ring[taken++ % COUNT_OF(ring)]; *target; target++) {
            __builtin_prefetch(&parts->starts[*target]);
            reach(marker, *target);
        }
    }
    free(marker->open.items);
}

static void list_marked(struct heap *heap, const uint64_t *marks)
{
    for (uint32_t object = 1; object <= heap->index.count; object++) {
        struct heap_class *class = class_of(heap, object);
        if (class->shape.role >= FIRST_LISTED_ROLE && marks[object / 64] >> object % 64 & 1) {
            class->has_listed = true;
            arena_check(&heap->arena, vector_push(&heap->listed[class->shape.role], object));
        }
    }
}

void heap_list_reachable(struct heap *heap)
{
    VECTOR_EACH (class, &heap->classes)
        if (class->has_instances)
            find_references(heap, class);
    uint64_t count = heap->index.count;
    AUTO_FREE uint64_t *marks = allocate_array(count / 64 + 1, sizeof *marks);
    AUTO_FREE uint32_t *starts = allocate_array(count, sizeof *starts);
    if (!arena_check(&heap->arena, marks && starts) || heap->arena.failed)
        return;
    struct graph_part parts[MAX_JOBS];
    size_t part_count = parallel_job_count(heap->size);
    for (size_t i = 0; i < part_count; i++)
        parts[i] = (struct graph_part){heap, 1 + count * i / part_count,
                                       1 + count * (i + 1) / part_count, starts};
    parallel_run(copy_references, parts, sizeof *parts, part_count);
    for (size_t i = 0; i < part_count; i++)
        arena_check(&heap->arena, !parts[i].failed);
    if (!heap->arena.failed)
        mark(&(struct marker){heap, marks}, parts);
    for (size_t i = 0; i < part_count; i++)
        free(parts[i].targets.items);
    list_marked(heap, marks);
}
