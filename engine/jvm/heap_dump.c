#include "jvm/heap_dump.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/pages.h"
#include "base/parallel.h"
#include "base/text.h"
#include "diagnosis/diagnosis.h"
#include "jvm/reachability.h"
#include "jvm/reader.h"

#include <sys/stat.h>

enum { MOST_WARNINGS = CLASS_FAULT_COUNT + 1 };

static void report_stage(const struct ascope_capture_options *options, const char *stage)
{
    if (options->progress)
        options->progress(options->progress_context, stage, 0);
}

/// A system property's String, or 0. They are in a hash table of one of two kinds.
static uint32_t find_property(struct heap *heap, const char *key)
{
    VECTOR_EACH (class, &heap->classes) {
        const struct heap_field *field = text_equals(class->name, "java/lang/System")
                                             ? find_field(heap, class->statics, "props")
                                             : NULL;
        if (!field)
            continue;
        uint32_t properties = value_object(heap, static_value(heap, field)),
                 map = MEMBER(heap, properties, map);
        struct java_array table =
            object_elements(heap, MEMBER(heap, map ? map : properties, table));
        size_t steps_left = heap->index.count;
        for (size_t i = 0; i < table.count; i++)
            for (uint32_t node = array_object(heap, table, i); node && steps_left;
                 node = MEMBER(heap, node, next), steps_left--)
                if (string_equals(heap, MEMBER(heap, node, key), key))
                    return map ? MEMBER(heap, node, val) : MEMBER(heap, node, value);
        break;
    }
    return 0;
}

/// The main class or the jar, without the arguments, which may hold secrets.
static const char *program_name(struct heap *heap, const char *path, struct arena *arena)
{
    char command[1024];
    string_copy(heap, find_property(heap, "sun.java.command"), command, sizeof command);
    char *jar = *command == '/' ? strstr(command, ".jar") : NULL, *rest = jar ? jar : command;
    rest[strcspn(rest, " ")] = 0;
    return arena_string(arena, basename(*command ? command : path));
}

static struct ascope_error *check_for_kotlin(const struct heap *heap, const char *path)
{
    VECTOR_EACH (class, &heap->classes)
        if (class->shape.role == ROLE_FRAME)
            return NULL;
    return error_format(ASCOPE_NO_COROUTINES,
                        "if the program is obfuscated, keep the names in kotlin.coroutines and "
                        "kotlinx.coroutines",
                        "the JVM of %s had not loaded Kotlin's coroutines", path);
}

static struct ascope_error *explain_strange_class(struct heap *heap)
{
    VECTOR_EACH (class, &heap->classes) {
        enum member_name key =
            class->has_instances ? role_key_member(class->shape.role) : NO_MEMBER;
        if (!key || class_find_members(heap, class)[key].type)
            continue;
        VECTOR_EACH (object, &heap->listed[class->shape.role])
            if (class_of(heap, *object) == class)
                return error_format(
                    ASCOPE_UNSUPPORTED,
                    "if the program is obfuscated, keep the names in "
                    "kotlinx.coroutines; else this version of it is not supported",
                    "%s is not laid out as expected, so tasks or waits may be missing",
                    class->name);
    }
    return NULL;
}

static void add_warnings(struct jvm_reader *reader, struct ascope_snapshot *snapshot)
{
    struct arena *arena = reader->builder.arena;
    struct ascope_error *warnings = arena_allocate(arena, MOST_WARNINGS * sizeof *warnings);
    for (int i = 0; warnings && i < MOST_WARNINGS; i++) {
        struct ascope_error *warning = i < CLASS_FAULT_COUNT
                                           ? class_path_explain(&reader->class_path, i)
                                           : explain_strange_class(reader->heap);
        if (warning)
            warnings[snapshot->warning_count++] =
                (struct ascope_error){warning->code, arena_string(arena, warning->cause),
                                      arena_string(arena, warning->remedy)};
        ascope_error_destroy(warning);
    }
    snapshot->warnings = warnings;
}

/// NULL if out of memory, and perhaps if the heap's lists turn out to have garbage.
static struct stored_snapshot *build(struct heap *heap, const struct source_file *file,
                                     const struct ascope_capture_options *options)
{
    struct stored_snapshot *stored = calloc(1, sizeof *stored);
    if (!stored)
        return NULL;
    VECTOR_EACH (class, &heap->classes) {
        class->file = NULL;
        class->is_file_sought = false;
        class->job_site = 0;
        class->frame_class = NULL;
    }
    void (*const stages[])(struct jvm_reader *) = {
        reader_make_room,      reader_link_pipelines, reader_find_running,
        reader_find_suspended, reader_add_spawners,   reader_add_threads,
        reader_add_waits,      reader_add_holders,    options->locals ? reader_add_locals : NULL,
    };
    struct arena *arena = &stored->arena;
    AUTO_FREE uint32_t *owners = allocate_array(heap->index.count, sizeof *owners);
    struct jvm_reader reader = {heap, options, .builder.arena = arena, .owners = owners};
    class_path_init(&reader.class_path, heap, file->options);
    java_printer_init(&reader.printer, heap, arena);
    arena_check(arena, owners);
    for (size_t i = 0; i < COUNT_OF(stages) && stages[i] && !reader_has_stopped(&reader); i++)
        stages[i](&reader);

    arena_adopt(arena, &reader.contexts.values);
    stored->snapshot = (struct ascope_snapshot){
        .program = program_name(heap, file->path, arena),
        .is_heap_dump = true,
        .is_time_estimated = reader.builder.is_time_estimated,
        .is_one_instant = true,
        .taken_at_ms = (int64_t)(heap->time_ms & INT64_MAX),
        .context_values = reader.contexts.values.items,
        .context_value_count = reader.contexts.values.count,
    };
    add_warnings(&reader, &stored->snapshot);
    builder_hand_over(&reader.builder, stored);
    class_path_deinit(&reader.class_path);
    java_printer_deinit(&reader.printer);
    contexts_deinit(&reader.contexts);
    word_map_deinit(&reader.class_by_name);
    word_map_deinit(&reader.step_callers);
    word_map_deinit(&reader.callee_counts);
    free(reader.coroutines.items);
    free(reader.chains.items);
    free(reader.activations.items);
    if (!reader_has_stopped(&reader))
        return stored;
    ascope_snapshot_destroy(&stored->snapshot);
    return NULL;
}

/// Of the two jobs below, one builds and the other marks.
struct reading {
    struct heap *heap;
    const struct source_file *file;
    const struct ascope_capture_options *options;
    size_t marker_count; ///< 0 for the one that builds
    uint64_t *marks;
    struct stored_snapshot *stored;
};

static void *run_reading(void *job)
{
    struct reading *reading = job;
    if (reading->marker_count)
        reading->marks = heap_mark_reachable(reading->heap, reading->marker_count);
    else
        reading->stored = build(reading->heap, reading->file, reading->options);
    return NULL;
}

/// Most dumps are taken after a collection. So if there is a processor to spare, tasks are built
/// from all objects while the reachable ones are sought, and again only if that was wrong.
static struct stored_snapshot *build_from_reachable(struct heap *heap,
                                                    const struct source_file *file,
                                                    const struct ascope_capture_options *options)
{
    size_t count = parallel_job_count(heap->size);
    struct reading jobs[] = {{heap, .marker_count = MAX(count - 1, 1)}, {heap, file, options}};
    parallel_run(run_reading, jobs, sizeof *jobs, MIN(count, COUNT_OF(jobs)));
    AUTO_FREE uint64_t *marks = jobs[0].marks;
    struct stored_snapshot *stored = jobs[1].stored;
    if (stored && marks && !heap->lists_garbage)
        return stored;
    ascope_snapshot_destroy(stored ? &stored->snapshot : NULL);
    if (!marks)
        return NULL;
    heap_unlist_garbage(heap, marks);
    return build(heap, file, options);
}

static bool add_findings(struct stored_snapshot *stored)
{
    struct inquiry inquiry = {0};
    bool fits = diagnose(&stored->snapshot, &stored->arena, &inquiry);
    free(inquiry.suspects.items);
    return fits;
}

struct ascope_error *heap_dump_read(const void *bytes, size_t size, const struct source_file *file,
                                    const struct ascope_capture_options *options,
                                    struct ascope_snapshot **snapshot)
{
    uint64_t start = clock_now();
    CLEANUP(heap_deinit) struct heap heap = {0};
    report_stage(options, "indexing objects");
    struct ascope_error *err = heap_read(&heap, bytes, size, file->path);
    if (err || (err = check_for_kotlin(&heap, file->path)))
        return err;
    report_stage(options, "listing tasks");
    heap_list_objects(&heap);
    struct stored_snapshot *stored =
        heap.arena.failed ? NULL : build_from_reachable(&heap, file, options);
    if (!stored)
        return error_no_memory();
    if (options->causes && !add_findings(stored)) {
        ascope_snapshot_destroy(&stored->snapshot);
        return error_no_memory();
    }
    stored->snapshot.read_ns = clock_now() - start;
    *snapshot = &stored->snapshot;
    return NULL;
}

struct ascope_error *heap_dump_read_file(const struct source_file *file,
                                         const struct ascope_capture_options *options,
                                         struct ascope_snapshot **snapshot)
{
    struct stat status;
    void *bytes = fstat(file->descriptor, &status)
                      ? MAP_FAILED
                      : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE,
                             file->descriptor, 0);
    if (bytes == MAP_FAILED)
        return error_format(ASCOPE_SYSTEM, NULL, "cannot read %s: %m", file->path);
    struct ascope_error *err = heap_dump_read(bytes, status.st_size, file, options, snapshot);
    munmap(bytes, status.st_size);
    return err;
}

struct ascope_error *heap_dump_advise(const struct ascope_target *target, struct ascope_error *err)
{
    if (!err || (err->code != ASCOPE_NO_COROUTINES && err->code != ASCOPE_NO_DEBUG_INFO))
        return err;
    VECTOR_EACH (mapping, &target->mappings) {
        if (!text_contains(mapping->path, "/libjvm.so"))
            continue;
        ascope_error_destroy(err);
        char remedy[256];
        snprintf(remedy, sizeof remedy,
                 target->is_live
                     ? "take one, which pauses it, and give that file in place of the pid: "
                       "jcmd %1$d GC.heap_dump /tmp/heap-%1$d.hprof"
                     : "make one, and give that file in place of the core: "
                       "jhsdb jmap --binaryheap --dumpfile heap-%1$d.hprof --exe JAVA --core CORE",
                 target->pid);
        return error_format(ASCOPE_UNSUPPORTED, remedy,
                            "%s is a JVM, whose coroutines are read from a heap dump",
                            target->label);
    }
    return err;
}
