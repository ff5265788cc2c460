#include "jvm/links.h"

#include "base/text.h"

enum { DECISION_SUSPENDED = 1, DECISION_SHIFT = 29 };
enum { MOST_LINKS = 16, LONGEST_PIPELINE = 1024 };

bool has_suspended(struct heap *heap, uint32_t cancellable)
{
    return (HAS_MEMBER(heap, cancellable, decision) ? NUMBER(heap, cancellable, decision)
                                                    : NUMBER(heap, cancellable, decisionAndIndex) >>
                                                          DECISION_SHIFT) == DECISION_SUSPENDED;
}

bool is_pending(struct heap *heap, uint32_t continuation)
{
    if (role_of(heap, continuation) == ROLE_CALLBACK)
        return string_equals(heap, MEMBER(heap, MEMBER(heap, continuation, result), name),
                             "COROUTINE_SUSPENDED");
    enum role state = role_of(heap, MEMBER(heap, continuation, state));
    return (state == ROLE_PENDING || state == ROLE_CHANNEL_SEGMENT || state == ROLE_SELECT) &&
           has_suspended(heap, continuation);
}

static bool is_part(const struct heap *heap, uint32_t object)
{
    return role_of(heap, object) == ROLE_FRAME || is_job(heap, object);
}

uint32_t next_part(struct jvm_reader *reader, uint32_t object)
{
    for (int i = 0; i < MOST_LINKS && (object = next_link(reader, object)); i++)
        if (is_part(reader->heap, object))
            return object;
    return 0;
}

/// The callers of proceed() that have yet to be resumed, the outermost first.
static struct java_array pipeline_callers(struct heap *heap, uint32_t pipeline)
{
    const struct heap_field *outer = find_field(heap, class_of(heap, pipeline)->fields, "this$0");
    uint32_t gun = outer ? value_object(heap, field_value(heap, pipeline, outer)) : 0, count = 0;
    struct java_array callers = object_elements(heap, MEMBER(heap, gun, suspensions));
    while (count < MIN(callers.count, LONGEST_PIPELINE) && array_object(heap, callers, count))
        count++;
    callers.count = count;
    return callers;
}

/// The last of the first `count` callers, or else the pipeline. A step that ends in a tail call of
/// proceed() leaves the pipeline itself there.
static uint32_t last_caller(struct heap *heap, uint32_t pipeline, struct java_array callers,
                            uint32_t count)
{
    while (count--)
        if (array_object(heap, callers, count) != pipeline)
            return array_object(heap, callers, count);
    return pipeline;
}

/// Only a field that was set before the frames were made is sure not to lead back to them.
static bool is_final(struct jvm_reader *reader, struct heap_class *class,
                     const struct heap_field *field)
{
    const struct class_file *file = class_path_find(&reader->class_path, class);
    for (size_t i = 0; file && i < file->final_fields.count; i++)
        if (text_equals(file->final_fields.items[i], heap_name(reader->heap, field->name)))
            return true;
    return false;
}

/// The one continuation that an object keeps for good, or 0. Those that are cancellable or come
/// from suspendCoroutine() do not count, since they are tasks of their own.
static uint32_t find_wrapped(struct jvm_reader *reader, uint32_t wrapper)
{
    struct heap *heap = reader->heap;
    uint32_t found = 0;
    for (struct heap_class *class = class_of(heap, wrapper); class; class = class->super) {
        VECTOR_EACH (field, &class->fields) {
            uint32_t held = value_object(heap, field_value(heap, wrapper, field));
            enum role role = role_of(heap, held);
            if (held == found || (role != ROLE_FRAME && role != ROLE_DISPATCHED))
                continue;
            if (found || !is_final(reader, class, field))
                return 0;
            found = held;
        }
    }
    return found;
}

/// The first frame or job from `object` on, if every wrapper is taken to pass its result on.
static uint32_t possible_part(struct jvm_reader *reader, uint32_t object)
{
    struct heap *heap = reader->heap;
    for (int i = 0; i < MOST_LINKS && object && !is_part(heap, object); i++)
        object = role_of(heap, object) ? own_link(heap, object) : find_wrapped(reader, object);
    return object;
}

static void count_callees(struct jvm_reader *reader)
{
    struct heap *heap = reader->heap;
    for (enum role role = ROLE_FRAME; role <= ROLE_CALLBACK; role++) {
        VECTOR_EACH (object, &heap->listed[role]) {
            if (role == ROLE_DISPATCHED || (is_part(heap, *object) ? has_ended(heap, *object, true)
                                                                   : !is_pending(heap, *object)))
                continue;
            uint32_t caller = possible_part(reader, own_link(heap, *object));
            reader_check(reader, word_map_set(&reader->callee_counts, caller,
                                              word_map_get(&reader->callee_counts, caller) + 1));
        }
    }
}

uint32_t link_beyond(struct jvm_reader *reader, uint32_t object, uint32_t relay)
{
    struct heap *heap = reader->heap;
    if (role_of(heap, relay) == ROLE_PIPELINE) {
        uint32_t caller = word_map_get(&reader->step_callers, object);
        struct java_array callers = caller ? (struct java_array){0} : pipeline_callers(heap, relay);
        return caller ? caller : last_caller(heap, relay, callers, callers.count);
    }
    uint32_t wrapped = find_wrapped(reader, relay);
    if (wrapped && !reader->callee_counts.count)
        count_callees(reader);
    // It may be kept for another reason, such as its context. Then it waits for something else.
    return wrapped && word_map_get(&reader->callee_counts, possible_part(reader, wrapped)) == 1
               ? wrapped
               : relay;
}

/// Every step of a pipeline returns to the same continuation. The step that made one call of
/// proceed() goes on into the call before it, and the step that made none into the last.
void reader_link_pipelines(struct jvm_reader *reader)
{
    struct heap *heap = reader->heap;
    size_t steps_left = heap->size; // in case a damaged dump has cycles
    VECTOR_EACH (pipeline, &heap->listed[ROLE_PIPELINE]) {
        struct java_array callers = pipeline_callers(heap, *pipeline);
        for (uint32_t i = 1; i < callers.count && steps_left; i++) {
            uint32_t at = array_object(heap, callers, i), next;
            steps_left -= MIN(i, steps_left);
            for (; steps_left && (next = own_link(heap, at)) != *pipeline && next; steps_left--) {
                struct java_array inner = role_of(heap, next) == ROLE_PIPELINE
                                              ? pipeline_callers(heap, next)
                                              : (struct java_array){0};
                at = inner.count ? array_object(heap, inner, 0) : next_link(reader, at);
                steps_left -= MIN(inner.count, steps_left - 1);
            }
            if (own_link(heap, at) == *pipeline)
                reader_check(reader, word_map_set(&reader->step_callers, at,
                                                  last_caller(heap, *pipeline, callers, i)));
        }
    }
}
