#include "command_bridge.h"

#include "report_options.h"

#include <stdlib.h>
#include <string.h>

struct gdb_host {
    struct command_host host;
    const struct ascope_gdb_scene *scene;
    FILE *warnings;
    FILE *errors;
};

static struct ascope_error *capture(const struct command_host *host, struct report_request *request,
                                    struct ascope_capture_options *options,
                                    struct ascope_snapshot **snapshot)
{
    const struct ascope_gdb_scene *scene = ((const struct gdb_host *)host)->scene;
    struct ascope_profiles *profiles;
    struct ascope_error *err = ascope_profiles_load(request->reading.profile_paths, &profiles);
    options->profiles = profiles;
    if (!err)
        err = ascope_capture(scene->target, options, snapshot);
    ascope_profiles_destroy(profiles);
    request->report.marked_task = scene->task;
    for (size_t i = 0; !err && i < (*snapshot)->thread_count; i++) {
        const struct ascope_thread *thread = &(*snapshot)->threads[i];
        if (thread->id == scene->thread && thread->task != ASCOPE_NONE)
            request->report.marked_task = (*snapshot)->tasks[thread->task].id;
    }
    return err;
}

static void record_problem(const struct command_host *host, bool is_warning,
                           const struct ascope_error *problem)
{
    const struct gdb_host *own = (const struct gdb_host *)host;
    FILE *out = is_warning ? own->warnings : own->errors;
    fputs(is_warning ? "warning: " : "", out);
    ascope_write_escaped(out, problem->cause);
    if (problem->remedy) {
        fputs("; ", out);
        ascope_write_escaped(out, problem->remedy);
    }
    fputc('\n', out);
}

const char *ascope_gdb_command_name(size_t index)
{
    return report_commands[index].name;
}

const char *ascope_gdb_command_summary(size_t index)
{
    return report_commands[index].summary;
}

static ssize_t append(void *cookie, const char *bytes, size_t size)
{
    struct ascope_gdb_text *text = cookie;
    if (text->size + size > text->capacity) {
        size_t capacity = 2 * (text->size + size);
        char *larger = realloc(text->bytes, capacity);
        if (!larger)
            return 0;
        text->bytes = larger;
        text->capacity = capacity;
    }
    memcpy(text->bytes + text->size, bytes, size);
    text->size += size;
    return (ssize_t)size;
}

/// open_memstream() copies and clears as it grows, and a report may have hundreds of megabytes.
static FILE *open_text(struct ascope_gdb_text *text)
{
    return fopencookie(text, "w", (cookie_io_functions_t){.write = append});
}

static bool close_text(FILE *stream)
{
    bool is_whole = stream && !ferror(stream);
    return stream && !fclose(stream) && is_whole;
}

bool ascope_gdb_run(size_t index, const struct ascope_gdb_scene *scene, int argc, char **argv,
                    struct ascope_gdb_transcript *transcript)
{
    *transcript = (struct ascope_gdb_transcript){0};
    struct gdb_host own = {{.name = "async",
                            .inputs = scene->inputs,
                            .out = open_text(&transcript->output),
                            .colour = scene->colour,
                            .capture = capture,
                            .complain = record_problem},
                           scene,
                           open_text(&transcript->warnings),
                           open_text(&transcript->errors)};
    if (own.host.out && own.warnings && own.errors)
        command_run(&report_commands[index], &own.host, argc, argv);
    bool is_whole = close_text(own.host.out);
    is_whole &= close_text(own.warnings);
    return close_text(own.errors) && is_whole;
}

void ascope_gdb_transcript_deinit(struct ascope_gdb_transcript *transcript)
{
    free(transcript->output.bytes);
    free(transcript->warnings.bytes);
    free(transcript->errors.bytes);
}

struct ascope_error *ascope_gdb_capture(struct ascope_target *target, const char *const *paths,
                                        struct ascope_profiles **profiles,
                                        struct ascope_snapshot **snapshot)
{
    struct ascope_error *err = ascope_profiles_load(paths, profiles);
    struct ascope_capture_options options = {.profiles = *profiles, .keep_program = true};
    return err ? err : ascope_capture(target, &options, snapshot);
}
