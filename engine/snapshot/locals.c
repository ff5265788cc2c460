/// Reading the locals of suspended frames into the snapshot.
#include "snapshot/builder.h"

#include <stdio_ext.h>

struct local_reader {
    struct builder *builder;
    struct value_reader *values;
    FILE *text;              ///< every value, each ending in a zero
    struct word_map layouts; ///< from a state to its frame_locals
    struct arena scratch;    ///< has those. The program's would grow with each capture
};

static const frame_locals *layout_of(struct local_reader *reader, const struct frame_state *state)
{
    frame_locals *layout = word_map_get_pointer(&reader->layouts, (uintptr_t)state);
    struct arena *scratch = &reader->scratch;
    if (layout || !(layout = arena_allocate(scratch, sizeof *layout)))
        return layout;
    state->type->dialect->list_locals(state, layout);
    arena_adopt(scratch, layout);
    VECTOR_EACH (local, layout)
        local->name = arena_string(reader->builder->arena, local->name);
    arena_check(scratch, word_map_set(&reader->layouts, (uintptr_t)state, (uintptr_t)layout));
    return layout;
}

/// A running target may have moved on since the frame was linked.
static bool is_still_there(struct local_reader *reader, uint64_t address,
                           const struct frame_state *state)
{
    const struct frame_type *type = state->type;
    uint64_t resume, number = 0;
    return (type->is_keyed || (value_reader_read(reader->values, address, &resume, sizeof resume) &&
                               resume == type->resume.start)) &&
           value_reader_read(reader->values, address + type->state_offset, &number,
                             type->state_size) &&
           (number == state->number || !type->state_size);
}

static void read_frame(struct local_reader *reader, struct ascope_frame *frame,
                       const struct frame_state *state, bool is_ambiguous)
{
    struct builder *builder = reader->builder;
    const frame_locals *layout = layout_of(reader, state);
    if (!layout || !layout->count || !is_still_there(reader, frame->address, state))
        return;
    frame->first_local = builder->locals.count;
    for (size_t i = 0; i < MIN(layout->count, UINT16_MAX); i++) {
        const struct frame_local *local = &layout->items[i];
        if (!arena_check(builder->arena, vector_push(&builder->locals, {local->name})))
            return;
        if (is_ambiguous && local->is_generic)
            fputs("<ambiguous>", reader->text);
        else
            value_write(reader->values, local->type, frame_local_base(local, frame->address),
                        &local->place, reader->text);
        fputc(0, reader->text);
        frame->local_count++;
    }
}

static void read_tasks(struct local_reader *reader)
{
    struct builder *builder = reader->builder;
    const struct walker *walker = builder->walker;
    VECTOR_EACH (task, &builder->tasks) {
        if (walker->options->locals_task && walker->options->locals_task != task->id)
            continue;
        for (uint32_t i = task->frames.first; i < task->frames.first + task->frames.count; i++) {
            const struct frame_state *state = builder->origins.items[i].state;
            if (state && state->kind < ASCOPE_SITE_DONE)
                read_frame(reader, &builder->frames.items[i], state,
                           builder->frames.items[task->frames.first].marks & ASCOPE_MARK_AMBIGUOUS);
        }
    }
}

void builder_add_locals(struct builder *builder)
{
    char *text = NULL;
    size_t size;
    AUTO_FREE struct value_reader *values = value_reader_create(&builder->walker->program);
    struct local_reader reader = {builder, values, values ? open_memstream(&text, &size) : NULL};
    if (!arena_check(builder->arena, reader.text))
        return;
    __fsetlocking(reader.text, FSETLOCKING_BYCALLER);
    read_tasks(&reader);
    word_map_deinit(&reader.layouts);
    arena_check(builder->arena, !reader.scratch.failed);
    arena_deinit(&reader.scratch);
    bool is_whole = !ferror(reader.text);
    is_whole &= !fclose(reader.text);
    if (!arena_keep(builder->arena, text) || !arena_check(builder->arena, is_whole && text))
        return;
    VECTOR_EACH (local, &builder->locals) {
        local->value = text;
        text += strlen(text) + 1;
    }
}

void builder_drop_locals(struct builder *builder, const struct ascope_task *task)
{
    for (uint32_t i = 0; i < task->frames.count; i++)
        builder->frames.items[task->frames.first + i].local_count = 0;
}
