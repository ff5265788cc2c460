/// What a debugger has stopped: another target's memory, with the debugger's threads and files.
#include "base/error.h"
#include "base/text.h"
#include "target/remote.h"

struct debuggee {
    struct ascope_target target;
    struct ascope_target *source;
    _Atomic bool is_interrupted;
    VECTOR(struct substitute {
        const char *mapped;
        const char *path;
        const char *debug_path;
    })
    substitutes;
};

static void read_source(struct ascope_target *target, const struct piece *pieces, size_t count)
{
    struct debuggee *debuggee = (struct debuggee *)target;
    if (!debuggee->is_interrupted) {
        debuggee->source->operations->read(debuggee->source, pieces, count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        *pieces[i].failed = true;
}

static const struct substitute *find_substitute(const struct debuggee *debuggee,
                                                const struct mapping *mapping)
{
    VECTOR_EACH (substitute, &debuggee->substitutes)
        if (mapping && text_equals(substitute->mapped, mapping->path))
            return substitute;
    return NULL;
}

static int open_mapped_file(struct ascope_target *target, const struct mapping *mapping)
{
    struct debuggee *debuggee = (struct debuggee *)target;
    const struct substitute *substitute = find_substitute(debuggee, mapping);
    return substitute && substitute->path
               ? open_regular_file(substitute->path)
               : debuggee->source->operations->open_file(debuggee->source, mapping);
}

static const char *debug_path(const struct ascope_target *target, uint64_t address)
{
    const struct substitute *substitute =
        find_substitute((const struct debuggee *)target, target_mapping_at(target, address));
    return substitute ? substitute->debug_path : NULL;
}

static void destroy_debuggee(struct ascope_target *target)
{
    struct debuggee *debuggee = (struct debuggee *)target;
    ascope_target_destroy(debuggee->source);
    free(debuggee->substitutes.items);
}

static const struct target_operations debuggee_operations = {
    .read = read_source,
    .open_file = open_mapped_file,
    .destroy = destroy_debuggee,
    .debug_path = debug_path,
};

static struct ascope_error *open_source(const struct ascope_debuggee *described,
                                        struct ascope_target **source)
{
    if (described->core)
        return ascope_target_open_core(described->core, NULL, source);
    if (described->read)
        return remote_open(described, source);
    struct ascope_error *err = ascope_target_open_process(described->pid, source);
    return err ? err : (*source)->motion->refresh(*source);
}

static bool adopt_source(struct ascope_target *target, const struct ascope_target *source)
{
    *target = *source;
    target->operations = &debuggee_operations;
    target->motion = NULL;
    target->arena = (struct arena){0};
    target->mappings = (typeof(target->mappings)){0};
    target->extents = (typeof(target->extents)){0};
    target->threads = (typeof(target->threads)){0};
    target->mismatched_files = (typeof(target->mismatched_files)){0};
    bool fits = true;
    VECTOR_EACH (mapping, &source->mappings)
        fits = fits && vector_push(&target->mappings, *mapping);
    VECTOR_EACH (extent, &source->extents)
        fits = fits && vector_push(&target->extents, *extent);
    VECTOR_EACH (thread, &source->threads)
        fits = fits && vector_push(&target->threads, *thread);
    return fits;
}

static bool add_threads(struct ascope_target *target, const struct ascope_debuggee *described)
{
    const struct ascope_target *source = ((struct debuggee *)target)->source;
    for (size_t i = 0; i < described->thread_count; i++) {
        struct thread thread = {.id = described->threads[i].id, .system_call = -1};
        if (source->motion)
            thread.inner_id = source->motion->inner_id(source, thread.id);
        for (unsigned number = 0;
             number < MIN(ASCOPE_REGISTER_COUNT, target->architecture->dwarf_count); number++) {
            unsigned role = architecture_register(target->architecture, number);
            if (role < REGISTER_COUNT)
                registers_set(&thread.registers, role, described->threads[i].registers[number]);
        }
        if (!vector_push(&target->threads, thread))
            return false;
    }
    return true;
}

static bool add_substitutes(struct debuggee *debuggee, const struct ascope_debuggee *described)
{
    struct ascope_target *target = &debuggee->target;
    for (size_t i = 0; i < described->file_count; i++) {
        const struct ascope_debuggee_file *file = &described->files[i];
        const struct mapping *mapping =
            target_mapping_at(target, file->address ? file->address : target->entry_point);
        if (mapping && mapping->path &&
            !vector_push(&debuggee->substitutes,
                         {mapping->path, arena_string(&target->arena, file->path),
                          arena_string(&target->arena, file->debug_path)}))
            return false;
    }
    return !target->arena.failed;
}

struct ascope_error *ascope_target_open_debuggee(const struct ascope_debuggee *described,
                                                 struct ascope_target **target)
{
    struct debuggee *debuggee = calloc(1, sizeof *debuggee);
    if (!debuggee)
        return error_no_memory();
    debuggee->target.operations = &debuggee_operations;
    struct ascope_error *err = open_source(described, &debuggee->source);
    if (!err &&
        !(adopt_source(&debuggee->target, debuggee->source) &&
          add_threads(&debuggee->target, described) && add_substitutes(debuggee, described)))
        err = error_no_memory();
    if (err) {
        ascope_target_destroy(&debuggee->target);
        return err;
    }
    *target = &debuggee->target;
    return NULL;
}

void ascope_target_interrupt_debuggee(struct ascope_target *target)
{
    if (target->operations == &debuggee_operations)
        ((struct debuggee *)target)->is_interrupted = true;
}
