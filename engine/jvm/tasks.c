/// The snapshot's tasks and their frames, and the tree of their jobs.
#include "base/pages.h"
#include "jvm/frame_classes.h"

uint32_t reader_add_frame(struct jvm_reader *reader, uint64_t address, uint32_t site,
                          uint32_t parent)
{
    struct ascope_frame *frame = vector_append(&reader->builder.frames);
    if (!reader_check(reader, frame))
        return parent;
    frame->address = address;
    frame->site = site;
    frame->parent = parent;
    return reader->builder.frames.count - 1;
}

/// A job with no frame left is shown by its class.
static uint32_t job_site(struct jvm_reader *reader, uint32_t job)
{
    struct heap_class *class = class_of(reader->heap, job);
    if (!class->job_site)
        class->job_site =
            1 + builder_site(&reader->builder,
                             (struct ascope_site){source_name(reader->heap, class->name, NULL),
                                                  .state = ASCOPE_NONE, .library = true});
    return class->job_site - 1;
}

static void add_frames(struct jvm_reader *reader, const struct coroutine *coroutine)
{
    struct heap *heap = reader->heap;
    const struct java_activation *activation =
        coroutine->activation ? &reader->activations.items[coroutine->activation - 1] : NULL;
    uint32_t parent = ASCOPE_NONE, running = 0;
    for (uint32_t i = coroutine->frames.count; i--;) {
        uint32_t frame = reader->chains.items[coroutine->frames.first + i];
        if (!i && activation && activation->has_frame)
            running = frame;
        else
            parent = reader_add_frame(
                reader, object_address(heap, frame),
                frame_site(reader, frame, !i && role_of(heap, coroutine->root) == ROLE_SEQUENCE),
                parent);
    }
    if (activation)
        reader_add_activation(reader, activation, running, parent);
    else if (!coroutine->frames.count)
        reader_add_frame(reader, object_address(heap, coroutine->root),
                         job_site(reader, coroutine->root), ASCOPE_NONE);
}

void reader_make_room(struct jvm_reader *reader)
{
    // Each coroutine has a frame or a job of its own. Room that is not used costs nothing.
    size_t most = 0;
    for (enum role role = ROLE_FRAME; role <= ROLE_JOB; role++)
        most += reader->heap->listed[role].count;
    struct ascope_task_details *details = allocate_array(most, sizeof *details);
    if (reader_check(reader, details) && arena_keep(reader->builder.arena, details))
        reader->details = details;
    reader->most_tasks = most;
    reader_check(reader, vector_reserve(&reader->builder.tasks, most) &&
                             vector_reserve(&reader->builder.frames, most) &&
                             vector_reserve(&reader->coroutines, most) &&
                             vector_reserve(&reader->chains, most));
}

void reader_add_task(struct jvm_reader *reader)
{
    struct builder *builder = &reader->builder;
    uint32_t index = reader->coroutines.count - 1, first = builder->frames.count;
    struct coroutine *coroutine = &reader->coroutines.items[index];
    add_frames(reader, coroutine);
    if (builder->arena->failed)
        return;
    builder->frames.items[first].marks = coroutine->marks;
    struct ascope_task_details *details = &reader->details[index];
    bool has_job = is_job(reader->heap, coroutine->root);
    coroutine->parent_job = has_job ? job_parent(reader->heap, coroutine->root) : 0;
    details->record = has_job ? object_address(reader->heap, coroutine->root)
                              : builder->frames.items[first].address;
    details->age_ms = -1;
    details->spawn_site = details->queue = ASCOPE_NONE;
    uint32_t thread = coroutine->activation
                          ? reader->activations.items[coroutine->activation - 1].thread
                          : ASCOPE_NONE;
    builder->tasks.items[builder->tasks.count++] = (struct ascope_task){
        index + 1, {first, builder->frames.count - first}, coroutine->state, thread, details};
    reader_add_context(reader, index);
    reader_add_guards(reader, index);
}

/// The nearest ancestor that is part of a task, which the job of a CoroutineScope() is not.
void reader_add_spawners(struct jvm_reader *reader)
{
    enum { MOST_PLAIN_JOBS = 64 };
    for (size_t i = 0; i < reader->coroutines.count; i++) {
        uint32_t job = reader->coroutines.items[i].parent_job;
        for (int j = 0; j < MOST_PLAIN_JOBS && job && !owner_of(reader, job); j++)
            job = job_parent(reader->heap, job);
        reader->details[i].spawner = owner_of(reader, job);
    }
}
