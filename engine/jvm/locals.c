/// The variables that frames keep, under their names in the source.
#include "base/text.h"
#include "jvm/frame_classes.h"

struct local_reader {
    struct jvm_reader *reader;
    struct word_map names; ///< from the compiler's to the snapshot's, which is empty for none
};

/// Empty for a variable that the compiler has made, or that is an inlined function's own.
static const char *shown_name(struct arena *arena, const char *name, bool is_captured)
{
    if (text_equals(name, "this$0"))
        return "this";
    if (text_contains(name, "$iv") || text_contains(name, "_u24lambda") || strchr(name, '\\'))
        return "";
    if (text_starts_with(name, "$this$") || text_starts_with(name, "$this_"))
        return arena_format(arena, "this@%.*s", (int)strcspn(name + strlen("$this$"), "$"),
                            name + strlen("$this$"));
    if (is_captured && *name++ != '$')
        return "";
    return strchr(name, '$') ? "" : arena_string(arena, name);
}

/// Returns the new local, whose value is yet to be set, or NULL if it is not to be shown.
static struct ascope_local *add_local(struct local_reader *locals, const char *own,
                                      bool is_captured)
{
    struct builder *builder = &locals->reader->builder;
    const char *name = word_map_get_pointer(&locals->names, (uintptr_t)own);
    if (!name) {
        name = shown_name(builder->arena, own, is_captured);
        arena_check(builder->arena,
                    name && word_map_set(&locals->names, (uintptr_t)own, (uintptr_t)name));
    }
    return name && *name && arena_check(builder->arena, vector_push(&builder->locals, {name}))
               ? vector_last(&builder->locals)
               : NULL;
}

static void add_locals(struct local_reader *locals, uint32_t frame, bool is_running)
{
    struct heap *heap = locals->reader->heap;
    VECTOR_EACH (field, &class_of(heap, frame)->fields) {
        struct ascope_local *local = add_local(locals, heap_name(heap, field->name), true);
        if (local)
            local->value =
                java_value_text(&locals->reader->printer, field_value(heap, frame, field));
    }
    const struct suspension *suspension =
        is_running ? NULL : frame_suspension(locals->reader, frame);
    for (uint32_t i = 0; suspension && i < suspension->spill_count; i++) {
        const struct spill *spill = &suspension->spills[i];
        struct java_value value = field_value(heap, frame, spill->field);
        struct ascope_local *local = add_local(locals, spill->name, false);
        // A debugger's agent keeps what would be cleared.
        if (local)
            local->value = spill->is_cleared && !value_object(heap, value)
                               ? "<optimized out>"
                               : java_value_text(&locals->reader->printer, value);
    }
}

void reader_add_locals(struct jvm_reader *reader)
{
    struct builder *builder = &reader->builder;
    struct local_reader locals = {reader};
    VECTOR_EACH (task, &builder->tasks) {
        if (reader->options->locals_task && reader->options->locals_task != task->id)
            continue;
        struct ascope_span chain = reader->coroutines.items[task->id - 1].frames;
        for (uint32_t i = 0; i < chain.count; i++) {
            struct ascope_frame *frame = &builder->frames.items[task->frames.first + i];
            frame->first_local = builder->locals.count;
            add_locals(&locals, reader->chains.items[chain.first + chain.count - 1 - i],
                       builder->sites.items[frame->site].kind == ASCOPE_SITE_RUNNING);
            frame->local_count = MIN(builder->locals.count - frame->first_local, UINT16_MAX);
        }
    }
    word_map_deinit(&locals.names);
}
