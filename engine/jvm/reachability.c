/// References are first copied out in the order of the objects, which can be done in parallel. To
/// search that copy waits far less for memory than to search the dump.
#include "jvm/reachability.h"

#include "base/pages.h"
#include "base/parallel.h"
#include "base/text.h"

/// The references of a range of objects.
struct graph_part {
    const struct heap *heap;
    uint32_t first, end;
    uint32_t *starts;    ///< for each object of the heap, an index in its part's `targets`
    object_list targets; ///< each object's end with a 0, and so does the empty list at the start
    bool failed;
} PER_JOB;

struct marker {
    const struct heap *heap;
    uint64_t *marks; ///< a bit for each object
    object_list open;
    bool failed;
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
    // Room that is not used costs nothing, and to grow means to copy.
    part->failed = !vector_reserve(&targets, 5 * (size_t)(part->end - part->first)) ||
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
        marker->failed = true;
}

static void mark(struct marker *marker, const struct graph_part *parts)
{
    const struct heap *heap = marker->heap;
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

void heap_list_objects(struct heap *heap)
{
    VECTOR_EACH (class, &heap->classes)
        if (class->has_instances)
            find_references(heap, class);
    for (uint32_t object = 1; object <= heap->index.count; object++) {
        enum role role = role_of(heap, object);
        if (role >= FIRST_LISTED_ROLE && !vector_push(&heap->listed[role], object))
            heap->arena.failed = true;
    }
}

static bool is_marked(const uint64_t *marks, uint32_t object)
{
    return marks[object / 64] >> object % 64 & 1;
}

static bool lists_garbage(const struct heap *heap, const uint64_t *marks)
{
    for (size_t role = 0; role < ROLE_COUNT; role++)
        VECTOR_EACH (object, &heap->listed[role])
            if (!is_marked(marks, *object))
                return true;
    return false;
}

uint64_t *heap_mark_reachable(struct heap *heap, size_t job_count)
{
    uint64_t count = heap->index.count;
    struct marker marker = {heap, allocate_array(count / 64 + 1, sizeof *marker.marks)};
    AUTO_FREE uint32_t *starts = allocate_array(count, sizeof *starts);
    struct graph_part parts[MAX_JOBS];
    marker.failed = !marker.marks || !starts;
    for (size_t i = 0; i < job_count; i++)
        parts[i] = (struct graph_part){heap, 1 + count * i / job_count,
                                       1 + count * (i + 1) / job_count, starts};
    if (!marker.failed)
        parallel_run(copy_references, parts, sizeof *parts, job_count);
    for (size_t i = 0; i < job_count; i++)
        marker.failed |= parts[i].failed;
    if (!marker.failed)
        mark(&marker, parts);
    for (size_t i = 0; i < job_count; i++)
        free(parts[i].targets.items);
    if (marker.failed) {
        free(marker.marks);
        return NULL;
    }
    heap->lists_garbage = lists_garbage(heap, marker.marks);
    return marker.marks;
}

void heap_unlist_garbage(struct heap *heap, const uint64_t *marks)
{
    for (object_list *list = heap->listed; list < heap->listed + ROLE_COUNT; list++) {
        size_t kept = 0;
        VECTOR_EACH (object, list)
            if (is_marked(marks, *object))
                list->items[kept++] = *object;
        list->count = kept;
    }
    heap->lists_garbage = false;
}
