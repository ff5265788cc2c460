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
static uint32_t job_site(struct jvm_reader *reader, uint32_t job, struct word_map *sites)
{
    const struct heap_class *class = class_of(reader->heap, job);
    uint64_t site = word_map_get(sites, (uintptr_t) class);
    if (!site) {
        site = 1 + builder_site(&reader->builder,
                                (struct ascope_site){source_name(reader->heap, class->name, NULL),
                                                     .state = ASCOPE_NONE, .library = true});
        reader_check(reader, word_map_set(sites, (uintptr_t) class, site));
    }
    return site - 1;
}

static void add_frames(struct jvm_reader *reader, const struct coroutine *coroutine,
                       struct word_map *job_sites)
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
                         job_site(reader, coroutine->root, job_sites), ASCOPE_NONE);
}

/// The nearest ancestor that is part of a task: a scope's own job is not.
static uint32_t find_spawner(struct jvm_reader *reader, uint32_t job)
{
    enum { MOST_PLAIN_JOBS = 64 };
    for (int i = 0; i < MOST_PLAIN_JOBS && (job = job_parent(reader->heap, job)); i++)
        if (owner_of(reader, job))
            return owner_of(reader, job);
    return 0;
}

void reader_add_tasks(struct jvm_reader *reader)
{
    struct builder *builder = &reader->builder;
    size_t count = reader->coroutines.count;
    struct ascope_task_details *details = allocate_array(count, sizeof *details);
    if (!reader_check(reader, details) || !arena_keep(builder->arena, details) ||
        !reader_check(reader, vector_reserve(&builder->tasks, count) &&
                                  vector_reserve(&builder->frames, reader->chains.count + 1024)))
        return;
    reader->details = details;
    CLEANUP(word_map_deinit) struct word_map job_sites = {0};
    for (uint32_t i = 0; i < count; i++) {
        const struct coroutine *coroutine = &reader->coroutines.items[i];
        bool has_job = is_job(reader->heap, coroutine->root);
        uint32_t record =
            has_job || !coroutine->frames.count
                ? coroutine->root
                : reader->chains.items[coroutine->frames.first + coroutine->frames.count - 1];
        details[i].record = object_address(reader->heap, record);
        details[i].age_ms = -1;
        details[i].spawner = has_job ? find_spawner(reader, coroutine->root) : 0;
        details[i].spawn_site = details[i].queue = ASCOPE_NONE;

        uint32_t first = builder->frames.count;
        add_frames(reader, coroutine, &job_sites);
        if (builder->arena->failed)
            return;
        builder->frames.items[first].marks = coroutine->marks;
        builder->tasks.items[builder->tasks.count++] = (struct ascope_task){
            i + 1,
            {first, builder->frames.count - first},
            coroutine->state,
            coroutine->activation ? reader->activations.items[coroutine->activation - 1].thread
                                  : ASCOPE_NONE,
            &details[i]};
    }
}
