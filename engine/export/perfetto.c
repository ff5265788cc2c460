/// The timeline in the JSON trace event format, which Perfetto opens. Each task is given as a
/// thread, since that makes it a track between whose slices arrows can run.
#include "base/bytes.h"
#include "export/json_writer.h"
#include "export/trace.h"

#include <inttypes.h>

struct timeline_writer {
    struct json_writer json;
    const struct ascope_trace *trace;
    struct word_map tracks; ///< by task
};

static void write_microseconds(FILE *out, const char *name, uint64_t time)
{
    fprintf(out, ",\"%s\":%" PRIu64 ".%03" PRIu64, name, time / 1000, time % 1000);
}

/// Leaves the object open.
static void begin_event(const struct timeline_writer *writer, char phase, uint64_t task,
                        uint64_t time)
{
    fprintf(writer->json.out, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%" PRIu64, phase,
            writer->trace->wall.pid, word_map_get(&writer->tracks, task));
    write_microseconds(writer->json.out, "ts", time - writer->trace->start);
}

static void add_track(struct timeline_writer *writer, const struct timeline_run *run)
{
    // Above any thread's id, so that no track is taken for the process's main thread.
    enum { FIRST_TRACK = 1 << 23 };
    writer->json.failed |=
        !word_map_set(&writer->tracks, run->task, FIRST_TRACK + writer->tracks.count);
    struct label_text name = {0};
    label_append(&name, writer->trace->has_addresses ? "%.200s 0x%" PRIx64 : "%.200s %" PRIu64,
                 run->function ? run->function : "task", run->task);
    begin_event(writer, 'M', run->task, writer->trace->start);
    fputs(",\"name\":\"thread_name\",\"args\":{\"name\":", writer->json.out);
    json_write_text(&writer->json, name.text);
    fputs("}}", writer->json.out);
}

/// Leaves the object open, and returns true, unless the slice is unknown or before the trace.
static bool begin_slice(const struct timeline_writer *writer, uint64_t task, struct range time,
                        const char *name)
{
    uint64_t start = MAX(time.start, writer->trace->start);
    if (!time.start || time.end <= start)
        return false;
    begin_event(writer, 'X', task, start);
    write_microseconds(writer->json.out, "dur", time.end - start);
    fprintf(writer->json.out, ",\"name\":\"%s\",\"cat\":\"task\"", name);
    return true;
}

static void write_run(const struct timeline_writer *writer, const struct timeline_run *run)
{
    FILE *out = writer->json.out;
    struct range waiting = {run->suspended, run->ready ? run->ready : run->start};
    if (begin_slice(writer, run->task, waiting, run->ready ? "waiting" : "suspended"))
        fprintf(out, ",\"args\":{\"wait\":\"%s\"}}", wait_kind_name(run->wait));
    if (begin_slice(writer, run->task, (struct range){run->ready, run->start}, "ready"))
        fputc('}', out);
    if (begin_slice(writer, run->task, (struct range){run->start, run->end}, "running"))
        fprintf(out, ",\"args\":{\"thread\":%d}}", run->thread);
    if (!run->waker || run->ready < writer->trace->start ||
        !word_map_get(&writer->tracks, run->waker))
        return;
    size_t arrow = run - writer->trace->timeline.items + 1;
    // An arrow starts from a slice, and not from a moment in one.
    if (begin_slice(writer, run->waker, (struct range){run->ready, run->ready + 1}, "wakes"))
        fputc('}', out);
    begin_event(writer, 's', run->waker, run->ready);
    fprintf(out, ",\"name\":\"wake\",\"cat\":\"task\",\"id\":%zu}", arrow);
    begin_event(writer, 'f', run->task, run->start);
    fprintf(out, ",\"name\":\"wake\",\"cat\":\"task\",\"id\":%zu,\"bp\":\"e\"}", arrow);
}

static uint64_t naming_rank(const struct timeline_run *run)
{
    return run->function ? 1 + run->end - (run->suspended ? run->suspended : run->start) : 0;
}

static bool perfetto_write_trace(const struct ascope_trace *trace, FILE *out)
{
    struct timeline_writer writer = {{.out = out}, trace};
    fprintf(out,
            "{\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\","
            "\"args\":{\"name\":",
            trace->wall.pid);
    json_write_text(&writer.json, trace->wall.program);
    fputs("}}", out);
    // A task goes by the function of the run that it waited longest for. Its first and last may be
    // its library's alone.
    CLEANUP(word_map_deinit) struct word_map namers = {0};
    VECTOR_EACH (run, &trace->timeline) {
        const struct timeline_run *known = word_map_get_pointer(&namers, run->task);
        if (!known || naming_rank(run) > naming_rank(known))
            writer.json.failed |= !word_map_set(&namers, run->task, (uintptr_t)run);
    }
    VECTOR_EACH (run, &trace->timeline)
        if (word_map_get_pointer(&namers, run->task) == run)
            add_track(&writer, run);
    VECTOR_EACH (run, &trace->timeline)
        write_run(&writer, run);
    fputs("\n]}\n", out);
    word_map_deinit(&writer.tracks);
    return !writer.json.failed;
}

const struct ascope_format perfetto_format = {"perfetto", .write_trace = perfetto_write_trace,
                                              .needs_timeline = true};
