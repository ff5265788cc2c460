/// Who holds each mutex and semaphore, and what the program calls the objects that are waited for.
#include "base/text.h"
#include "jvm/frame_classes.h"

/// What it is to hold this object, or 0 if it is no lock, or nobody has it.
static enum ascope_wait_kind kind_of_hold(struct heap *heap, uint32_t lock)
{
    enum role role = role_of(heap, lock);
    if (role != ROLE_MUTEX && role != ROLE_SEMAPHORE)
        return 0;
    bool is_free = HAS_MEMBER(heap, lock, permits)
                       ? NUMBER(heap, lock, availablePermits) >= NUMBER(heap, lock, permits)
                       : false;
    return is_free ? 0 : role == ROLE_MUTEX ? ASCOPE_WAIT_MUTEX : ASCOPE_WAIT_SEMAPHORE;
}

static void add_hold(struct jvm_reader *reader, uint32_t lock, struct ascope_hold hold)
{
    hold.kind = kind_of_hold(reader->heap, lock);
    hold.amount = 1;
    if (hold.kind)
        builder_add_hold(&reader->builder, hold, object_address(reader->heap, lock));
}

/// The properties of a Kotlin `object` are static fields.
static uint32_t follow_field(struct heap *heap, uint32_t object, const char *name)
{
    for (const struct heap_class *class = class_of(heap, object); class; class = class->super) {
        const struct heap_field *field = find_field(heap, class->fields, name);
        if (field)
            return value_object(heap, field_value(heap, object, field));
        if ((field = find_field(heap, class->statics, name)))
            return value_object(heap, static_value(heap, field));
    }
    return 0;
}

static uint32_t guarded_object(struct heap *heap, uint32_t frame, const struct guard *guard)
{
    uint32_t object =
        !guard->start
            ? frame
            : value_object(heap, guard->is_static ? static_value(heap, guard->start)
                                                  : field_value(heap, frame, guard->start));
    for (size_t i = 0; i < guard->field_count; i++)
        object = follow_field(heap, object, guard->fields[i]);
    return object;
}

void reader_add_guards(struct jvm_reader *reader, uint32_t index)
{
    struct heap *heap = reader->heap;
    const struct coroutine *coroutine = &reader->coroutines.items[index];
    // A running frame's variables are on the thread's stack, and its fields are stale.
    uint32_t first =
        coroutine->activation && reader->activations.items[coroutine->activation - 1].has_frame;
    uint32_t end = reader->builder.tasks.items[index].frames.first + coroutine->frames.count;
    for (uint32_t i = first; i < coroutine->frames.count; i++) {
        uint32_t frame = reader->chains.items[coroutine->frames.first + i];
        const struct suspension *suspension = frame_suspension(reader, frame);
        for (uint32_t j = 0; suspension && j < suspension->guard_count; j++) {
            const struct guard *guard = &suspension->guards[j];
            add_hold(reader, guarded_object(heap, frame, guard),
                     (struct ascope_hold){index + 1, .site = guard->site, .frame = end - 1 - i,
                                          .is_inferred = true, .is_doubtful = guard->is_doubtful});
        }
    }
}

static struct ascope_resource *resource_at(const struct jvm_reader *reader, uint64_t address)
{
    uint64_t known = word_map_get(&reader->builder.resource_at, address);
    return known ? &reader->builder.resources.items[known - 1] : NULL;
}

/// The owner that was passed to lock() is often the caller's job.
static void add_owners(struct jvm_reader *reader)
{
    struct heap *heap = reader->heap;
    CLEANUP(word_map_deinit) struct word_map guarded = {0};
    VECTOR_EACH (hold, &reader->builder.holds)
        reader_check(
            reader,
            word_map_set(&guarded, reader->builder.resources.items[hold->resource].address, true));
    VECTOR_EACH (mutex, &heap->listed[ROLE_MUTEX]) {
        uint32_t state = MEMBER(heap, *mutex, state);
        uint32_t owner = !state                           ? MEMBER(heap, *mutex, owner)
                         : HAS_MEMBER(heap, state, owner) ? MEMBER(heap, state, owner)
                                                          : MEMBER(heap, state, locked);
        if (is_job(heap, owner) && owner_of(reader, owner) &&
            !word_map_get(&guarded, object_address(heap, *mutex)))
            add_hold(reader, *mutex,
                     (struct ascope_hold){owner_of(reader, owner), .site = ASCOPE_NONE,
                                          .frame = ASCOPE_NONE});
    }
}

static void settle_resources(struct jvm_reader *reader)
{
    struct heap *heap = reader->heap;
    VECTOR_EACH (resource, &reader->builder.resources) {
        uint32_t object = object_index_find(&heap->index, resource->address);
        int64_t permits = role_of(heap, object) == ROLE_MUTEX ? 1 : NUMBER(heap, object, permits),
                room = NUMBER(heap, object, capacity);
        if (role_of(heap, object) == ROLE_SEMAPHORE) {
            resource->capacity = MAX(permits, 0);
            resource->has_all_holders = resource->holds.count == permits;
        } else if (room > 0 && room < INT32_MAX) {
            resource->capacity = room;
        }
        // Another than the holder may have unlocked it.
        for (uint32_t i = 0; resource->holds.count > permits && i < resource->holds.count; i++)
            reader->builder.holds.items[resource->holds.first + i].is_doubtful = true;
    }
}

struct namer {
    struct jvm_reader *reader;
    size_t unnamed;
    struct word_map names; ///< by field
};

/// `owner` is the class to name with the field, or NULL.
static void offer_name(struct namer *namer, struct java_value value, const struct heap_field *field,
                       const char *owner)
{
    struct heap *heap = namer->reader->heap;
    struct ascope_resource *resource =
        value.type == JAVA_OBJECT ? resource_at(namer->reader, load_big(value.bytes, heap->id_size))
                                  : NULL;
    if (!resource || resource->name)
        return;
    const char *name = word_map_get_pointer(&namer->names, (uintptr_t)field);
    if (!name) {
        // A lambda has what it captures as `$name`. Other such names are the compiler's own.
        const char *own = heap_name(heap, field->name);
        owner = *own == '$' ? NULL : owner;
        own += *own == '$';
        name = strpbrk(own, "$<")
                   ? ""
                   : arena_format(namer->reader->builder.arena, "%s%s%s",
                                  owner ? basename(owner) : "", owner ? "." : "", own);
        reader_check(namer->reader,
                     name && word_map_set(&namer->names, (uintptr_t)field, (uintptr_t)name));
    }
    if (name && *name) {
        resource->name = name;
        namer->unnamed--;
    }
}

static void offer_fields(struct namer *namer, uint32_t object)
{
    struct heap *heap = namer->reader->heap;
    for (const struct heap_class *class = class_of(heap, object); class && !class->is_library;
         class = class->super)
        VECTOR_EACH (field, &class->fields)
            offer_name(namer, field_value(heap, object, field), field, class->name);
}

/// After a variable of the program's that refers to it: a global, a member, or one that is
/// captured.
static void name_resources(struct jvm_reader *reader)
{
    struct heap *heap = reader->heap;
    struct namer namer = {reader, reader->builder.resources.count};
    VECTOR_EACH (class, &heap->classes)
        for (size_t i = 0; !class->is_library && i < class->statics.count; i++)
            offer_name(&namer, static_value(heap, &class->statics.items[i]),
                       &class->statics.items[i], NULL);
    for (uint32_t object = 1; namer.unnamed && object <= heap->index.count; object++)
        if (role_of(heap, object) != ROLE_FRAME)
            offer_fields(&namer, object);
    for (size_t i = 0; namer.unnamed && i < reader->chains.count; i++)
        offer_fields(&namer, reader->chains.items[i]);
    word_map_deinit(&namer.names);
}

void reader_add_holders(struct jvm_reader *reader)
{
    add_owners(reader);
    builder_sort_holds(&reader->builder);
    settle_resources(reader);
    name_resources(reader);
}
