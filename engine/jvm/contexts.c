/// Each coroutine's CoroutineContext: its name, its dispatcher and the other elements.
#include "base/text.h"
#include "jvm/frame_classes.h"

#include <inttypes.h>

enum { MOST_ELEMENTS = 64, LONGEST_NAME = 256, DEEPEST_VIEW = 4 };

struct element {
    struct ascope_local shown; ///< with no name if it is the library's own business
    bool is_dispatcher;
};

static const char *dispatcher_name(struct jvm_reader *reader, uint32_t dispatcher, int depth)
{
    static const char *const names[][2] = {
        {"kotlinx/coroutines/Unconfined", "Dispatchers.Unconfined"},
        {"kotlinx/coroutines/BlockingEventLoop", "runBlocking"},
        {"kotlinx/coroutines/MainCoroutineDispatcher", "Dispatchers.Main"},
        {"kotlinx/coroutines/scheduling/DefaultIoScheduler", "Dispatchers.IO"},
        {"kotlinx/coroutines/scheduling/UnlimitedIoScheduler", "Dispatchers.IO"},
        {"kotlinx/coroutines/scheduling/DefaultScheduler", "Dispatchers.Default"},
    };
    struct heap *heap = reader->heap;
    struct arena *arena = reader->builder.arena;
    const struct heap_class *class = class_of(heap, dispatcher);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (class_extends(class, names[i][0]))
            return names[i][1];
    char name[LONGEST_NAME];
    if (class->is_library && string_copy(heap, MEMBER(heap, dispatcher, name), name, sizeof name))
        return arena_string(arena, name);
    uint32_t viewed = MEMBER(heap, dispatcher, dispatcher);
    int parallelism = (int)NUMBER(heap, dispatcher, parallelism);
    const char *base = class->is_library && viewed && parallelism && depth < DEEPEST_VIEW
                           ? dispatcher_name(reader, viewed, depth + 1)
                           : NULL;
    return base ? arena_format(arena, "%s.limitedParallelism(%d)", base, parallelism)
                : arena_format(arena, "%s@0x%" PRIx64, basename(class->name),
                               object_address(heap, dispatcher));
}

static struct element describe(struct jvm_reader *reader, uint32_t object)
{
    struct heap *heap = reader->heap;
    const struct heap_class *class = class_of(heap, object);
    if (class_extends(class, "kotlinx/coroutines/CoroutineDispatcher"))
        return (struct element){{"dispatcher", dispatcher_name(reader, object, 0)}, true};
    if (!class->depth || class_name_is(class->name, "kotlin/coroutines/EmptyCoroutineContext") ||
        class_name_is(class->name, "kotlinx/coroutines/UndispatchedMarker"))
        return (struct element){0};
    // Such as a CoroutineId, or the element that stands for a ThreadLocal.
    struct java_value content = member_value(heap, object, MEMBER_value);
    content = content.bytes ? content : member_value(heap, object, MEMBER_id);
    return (struct element){
        {arena_string(reader->builder.arena, source_name(heap, basename(class->name), NULL)),
         class->is_library && content.bytes ? java_value_text(&reader->printer, content)
                                            : java_object_text(&reader->printer, object)}};
}

/// NULL if it is not to be shown.
static const struct element *find_element(struct jvm_reader *reader, uint32_t object)
{
    struct element *element = word_map_get_pointer(&reader->contexts.elements, object);
    if (!element && (element = arena_allocate(&reader->heap->arena, sizeof *element))) {
        *element = describe(reader, object);
        reader_check(reader, word_map_set(&reader->contexts.elements, object, (uintptr_t)element));
    }
    return element && element->shown.name && element->shown.value ? element : NULL;
}

static const char *find_name(struct jvm_reader *reader, uint32_t string)
{
    const char *name = word_map_get_pointer(&reader->contexts.names, string);
    if (!name) {
        char text[LONGEST_NAME];
        string_copy(reader->heap, string, text, sizeof text);
        name = arena_string(reader->builder.arena, text);
        reader_check(reader,
                     name && word_map_set(&reader->contexts.names, string, (uintptr_t)name));
    }
    return name;
}

/// 0 if out of memory.
static uint64_t extend_list(struct jvm_reader *reader, uint64_t list, uint32_t object)
{
    uint64_t key = list << 32 | object;
    if (!word_map_get(&reader->contexts.lists, key))
        reader_check(reader,
                     vector_append(&reader->contexts.spans) &&
                         word_map_set(&reader->contexts.lists, key, reader->contexts.spans.count));
    return word_map_get(&reader->contexts.lists, key);
}

void reader_add_context(struct jvm_reader *reader, uint32_t index)
{
    struct coroutine *coroutine = &reader->coroutines.items[index];
    struct ascope_task_details *details = &reader->details[index];
    struct heap *heap = reader->heap;
    uint32_t context = MEMBER(heap, coroutine->leaf, context);
    if (!context && coroutine->frames.count)
        context = MEMBER(heap, reader->chains.items[coroutine->frames.first], context);
    const struct element *elements[MOST_ELEMENTS];
    uint64_t list = 0;
    size_t count = 0;
    for (size_t i = 0; context && i < MOST_ELEMENTS; i++) {
        bool is_pair = role_of(heap, context) == ROLE_CONTEXT_PAIR;
        uint32_t object = is_pair ? MEMBER(heap, context, element) : context;
        context = is_pair ? MEMBER(heap, context, left) : 0;
        if (role_of(heap, object) == ROLE_COROUTINE_NAME) {
            details->name = find_name(reader, MEMBER(heap, object, name));
        } else if (!is_job(heap, object) && (elements[count] = find_element(reader, object))) {
            coroutine->dispatcher =
                elements[count++]->is_dispatcher ? object : coroutine->dispatcher;
            list = extend_list(reader, list, object);
        }
    }
    if (!list)
        return;
    struct ascope_span *span = &reader->contexts.spans.items[list - 1];
    if (!span->count) {
        *span = (struct ascope_span){reader->contexts.values.count, count};
        for (size_t i = 0; i < count; i++)
            reader_check(reader, vector_push(&reader->contexts.values, elements[i]->shown));
    }
    details->context = *span;
}

void contexts_deinit(struct contexts *contexts)
{
    word_map_deinit(&contexts->names);
    word_map_deinit(&contexts->elements);
    word_map_deinit(&contexts->lists);
    free(contexts->spans.items);
}
