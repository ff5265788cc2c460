#include "command_bridge.h"

#include <stdlib.h>

struct gdb_host {
    struct command_host host;
    struct ascope_target *target;
    FILE *warnings;
    FILE *errors;
};

static struct ascope_error *capture(const struct command_host *host,
                                    const struct report_request *request,
                                    struct ascope_capture_options *options,
                                    struct ascope_snapshot **snapshot)
{
    (void)request;
    return ascope_capture(((const struct gdb_host *)host)->target, options, snapshot);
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

static FILE *open_text(struct ascope_gdb_text *text)
{
    return open_memstream(&text->bytes, &text->size);
}

static bool close_text(FILE *stream)
{
    return stream && !fclose(stream);
}

bool ascope_gdb_run(size_t index, struct ascope_target *target, const char *const *inputs,
                    bool colour, int argc, char **argv, struct ascope_gdb_transcript *transcript)
{
    *transcript = (struct ascope_gdb_transcript){0};
    struct gdb_host own = {{.name = "async",
                            .inputs = inputs,
                            .out = open_text(&transcript->output),
                            .colour = colour,
                            .capture = capture,
                            .complain = record_problem},
                           target,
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
