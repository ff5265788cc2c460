/// JSON, streamed. Jansson encodes the texts from the target, once for each site; the punctuation
/// and the numbers around those are written here, since a dump can have millions of frames.
#include "base/clock.h"
#include "base/text.h"
#include "export/history.h"
#include "export/json_writer.h"
#include "export/task_listing.h"

#include <inttypes.h>

bool json_writer_init(struct json_writer *writer, const struct report *report)
{
    *writer = (struct json_writer){report, report->snapshot, report->out,
                                   calloc(report->snapshot->site_count + 1, sizeof *writer->sites)};
    return writer->sites;
}

void json_writer_deinit(struct json_writer *writer)
{
    for (size_t i = 0; writer->sites && i < writer->snapshot->site_count; i++)
        free(writer->sites[i]);
    free(writer->sites);
}

json_t *json_from_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;
    // It is not UTF-8.
    AUTO_FREE char *escaped = NULL;
    size_t size;
    FILE *memory = open_memstream(&escaped, &size);
    if (memory)
        ascope_write_escaped(memory, text);
    return memory && !fclose(memory) ? json_string(escaped) : NULL;
}

/// All that is not ASCII is escaped, so that the output is safe on a terminal too.
enum { ENCODING = JSON_ENCODE_ANY | JSON_ENSURE_ASCII };

void json_write_value(struct json_writer *writer, json_t *value)
{
    writer->failed |= !value;
    json_dumpf(value, writer->out, ENCODING);
    json_decref(value);
}

void json_write_text(struct json_writer *writer, const char *text)
{
    // Jansson would take most of the time of a dump with locals, to copy texts like this.
    size_t length = text ? text_plain_length(text, strlen(text), '"') : 0;
    if (!text) {
        fputs("null", writer->out);
    } else if (!text[length]) {
        putc_unlocked('"', writer->out);
        fwrite_unlocked(text, 1, length, writer->out);
        putc_unlocked('"', writer->out);
    } else {
        json_write_value(writer, json_from_text(text));
    }
}

static json_t *json_from_number(uint32_t number, uint32_t unknown)
{
    return number == unknown ? json_null() : json_integer(number);
}

const char *json_site_members(struct json_writer *writer, uint32_t index)
{
    static const char *const kinds[] = {
        [ASCOPE_SITE_AWAIT] = "await",     [ASCOPE_SITE_YIELD] = "yield",
        [ASCOPE_SITE_START] = "start",     [ASCOPE_SITE_DONE] = "done",
        [ASCOPE_SITE_RUNNING] = "running", [ASCOPE_SITE_NATIVE] = "native",
        [ASCOPE_SITE_PLACE] = "place",
    };
    if (writer->sites[index])
        return writer->sites[index];
    const struct ascope_site *site = &writer->snapshot->sites[index];
    json_t *object =
        json_pack("{so so so sb ss so sb so}", "function", json_from_text(site->function), "file",
                  json_from_text(site->file), "line", json_from_number(site->line, 0), "library",
                  site->library, "kind", kinds[site->kind], "state",
                  json_from_number(site->state, ASCOPE_NONE), "inlined", site->inlined, "awaits",
                  json_from_text(site->awaits));
    writer->sites[index] = json_dumps(object, ENCODING | JSON_EMBED);
    json_decref(object);
    writer->failed |= !writer->sites[index];
    return writer->sites[index] ? writer->sites[index] : "";
}

static void write_locals(struct json_writer *writer, const struct ascope_frame *frame)
{
    fputs(", \"locals\": [", writer->out);
    for (uint32_t i = 0; i < frame->local_count; i++) {
        const struct ascope_local *local = &writer->snapshot->locals[frame->first_local + i];
        fputs(i ? ", {\"name\": " : "{\"name\": ", writer->out);
        json_write_text(writer, local->name);
        fputs(", \"value\": ", writer->out);
        json_write_text(writer, local->value);
        fputc('}', writer->out);
    }
    fputc(']', writer->out);
}

/// `is_own` says that the frame stands for itself and not for a group.
static void write_frame(struct json_writer *writer, uint32_t index, bool is_own)
{
    const struct ascope_frame *frame = &writer->snapshot->frames[index];
    fputc('{', writer->out);
    fputs(json_site_members(writer, frame->site), writer->out);
    if (is_own) {
        fputs(", \"address\": \"", writer->out);
        text_write_hex(writer->out, frame->address);
        fputc('"', writer->out);
    }
    if (is_own && writer->report->options->locals)
        write_locals(writer, frame);
    fputc('}', writer->out);
}

void json_write_stack(struct json_writer *writer, struct branches branches, bool is_own)
{
    uint32_t leaf = branches.leaf;
    const struct ascope_frame *frames = writer->snapshot->frames;
    uint16_t marks = 0;
    uint32_t at = leaf;
    fputs("\"frames\": [", writer->out);
    for (size_t count = 0; at != ASCOPE_NONE && count < writer->report->longest_stack; count++) {
        fputs(count ? ", " : "", writer->out);
        write_frame(writer, at, is_own);
        marks |= frames[at].marks;
        at = frames[at].parent;
    }
    bool is_incomplete = at != ASCOPE_NONE || leaf == ASCOPE_NONE || marks & ASCOPE_MARK_INCOMPLETE;
    fputs(is_incomplete ? "], \"incomplete\": true" : "], \"incomplete\": false", writer->out);
    fputs(marks & ASCOPE_MARK_NOT_AWAITED ? ", \"awaited\": false" : ", \"awaited\": true",
          writer->out);
    fputs(marks & ASCOPE_MARK_AMBIGUOUS ? ", \"ambiguous\": true" : "", writer->out);
    fputs(marks & ASCOPE_MARK_CYCLE          ? ", \"damage\": \"cycle\", \"wait\": "
          : marks & ASCOPE_MARK_WILD_POINTER ? ", \"damage\": \"wild-pointer\", \"wait\": "
                                             : ", \"damage\": null, \"wait\": ",
          writer->out);
    branches.marks = marks;
    struct label_text label;
    json_write_text(writer, report_wait_reason(writer->report, branches, &label));
}

static void write_task_id(struct json_writer *writer, uint32_t task)
{
    if (task == ASCOPE_NONE)
        fputs("null", writer->out);
    else
        fprintf(writer->out, "\"%s\"",
                report_task_id(&writer->snapshot->tasks[task], (char[TASK_ID_SIZE]){0}));
}

static void write_crash(struct json_writer *writer)
{
    const struct ascope_crash *crash = &writer->snapshot->crash;
    if (!crash->signal) {
        fputs("null", writer->out);
        return;
    }
    const struct ascope_thread *thread = &writer->snapshot->threads[crash->thread];
    fprintf(writer->out, "{\"signal\": \"%s\", \"thread\": %d, \"address\": ",
            report_signal_name(crash->signal, (char[32]){0}), thread->id);
    if (crash->has_address)
        fprintf(writer->out, "\"0x%" PRIx64 "\"", crash->address);
    else
        fputs("null", writer->out);
    fputs(", \"task\": ", writer->out);
    write_task_id(writer, thread->task);
    fputs(", ", writer->out);
    json_write_stack(writer, (struct branches){.leaf = thread->top}, true);
    fputc('}', writer->out);
}

static void write_milliseconds(struct json_writer *writer, uint64_t nanoseconds)
{
    uint64_t microseconds = (nanoseconds + MICROSECOND - 1) / MICROSECOND;
    fprintf(writer->out, microseconds ? "%" PRIu64 ".%03" PRIu64 : "0", microseconds / 1000,
            microseconds % 1000);
}

void json_write_target(struct json_writer *writer)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    fprintf(writer->out, "{\"kind\": \"%s\", \"pid\": ",
            snapshot->is_live        ? "process"
            : snapshot->is_heap_dump ? "heap dump"
                                     : "core");
    json_write_value(writer, json_from_number(snapshot->pid, 0));
    fputs(", \"name\": ", writer->out);
    json_write_text(writer, snapshot->program);
    fputs(", \"pause_ms\": ", writer->out);
    if (snapshot->is_live && !snapshot->is_saved)
        write_milliseconds(writer, snapshot->pause_ns);
    else
        fputs("null", writer->out);
    fputs(", \"read_ms\": ", writer->out);
    write_milliseconds(writer, snapshot->read_ns);
    fprintf(writer->out, ", \"estimated_times\": %s", json_truth(snapshot->is_time_estimated));
    fprintf(writer->out, ", \"saved\": %s, \"taken_at_ms\": ", json_truth(snapshot->is_saved));
    json_write_value(writer,
                     snapshot->taken_at_ms ? json_integer(snapshot->taken_at_ms) : json_null());
    fputc('}', writer->out);
}

static void write_head(struct json_writer *writer)
{
    fputs("{\"schema\": 1,\n\"target\": ", writer->out);
    json_write_target(writer);
    const typeof(writer->report->tree.totals) *totals = &writer->report->tree.totals;
    fprintf(writer->out,
            ",\n\"totals\": {\"tasks\": %zu, \"frames\": %zu, \"finished\": %zu, \"unverified\": "
            "%zu},\n\"crash\": ",
            totals->tasks, totals->frames, totals->finished, totals->unverified);
    write_crash(writer);
}

static void write_groups(struct json_writer *writer, const char *name, bool finished)
{
    fprintf(writer->out, ",\n\"%s\": [", name);
    const char *separator = "\n";
    VECTOR_EACH (entry, &writer->report->tree.groups) {
        const struct stack_node *group = *entry;
        if ((group->state == ASCOPE_TASK_FINISHED) != finished)
            continue;
        fprintf(writer->out, "%s{\"count\": %" PRIu32 ", \"unverified\": %s, \"state\": \"%s\", ",
                separator, group->leaves, json_truth(group->marks & ASCOPE_MARK_UNVERIFIED),
                report_state_name(group->state));
        json_write_stack(writer, (struct branches){group->task, group->leaves, group->frame},
                         false);
        json_write_cohorts(writer, group);
        fputc('}', writer->out);
        separator = ",\n";
    }
    fputc(']', writer->out);
}

static void write_task(void *context, FILE *out, size_t index)
{
    struct json_writer *writer = context;
    writer->out = out;
    fputs(index ? ",\n" : "\n", out);
    const struct ascope_task *task = writer->report->tasks.items[index];
    const struct ascope_snapshot *snapshot = writer->snapshot;
    fprintf(writer->out, "{\"id\": \"%s\", \"state\": \"%s\", \"unverified\": %s, \"thread\": ",
            report_task_id(task, (char[TASK_ID_SIZE]){0}), report_state_name(task->state),
            json_truth(snapshot->frames[task->frames.first].marks & ASCOPE_MARK_UNVERIFIED));
    if (task->thread == ASCOPE_NONE)
        fputs("null", writer->out);
    else
        fprintf(writer->out, "%d", snapshot->threads[task->thread].id);
    if (task->details)
        json_write_details(writer, task->details);
    if (task->details && writer->report->options->history)
        json_write_history(writer, task->details);
    fputs(", \"branches\": [", writer->out);
    const char *opening = "{";
    for (uint32_t i = task->frames.first; i < task->frames.first + task->frames.count; i++) {
        if (!frame_is_leaf(snapshot, task->frames, i))
            continue;
        fputs(opening, writer->out);
        json_write_stack(writer, (struct branches){task, 1, i}, true);
        fputc('}', writer->out);
        opening = ", {";
    }
    fputs("]}", writer->out);
}

static void write_tasks(struct json_writer *writer)
{
    fputs(",\n\"tasks\": [", writer->out);
    struct PER_JOB {
        struct json_writer writer;
    } jobs[MAX_JOBS];
    bool fits = true;
    for (size_t i = 0; i < MAX_JOBS; i++)
        fits &= json_writer_init(&jobs[i].writer, writer->report);
    writer->failed |= !fits || !report_list_tasks(writer->report, write_task, jobs, sizeof *jobs);
    for (size_t i = 0; i < MAX_JOBS; i++) {
        writer->failed |= jobs[i].writer.failed;
        json_writer_deinit(&jobs[i].writer);
    }
    fputc(']', writer->out);
}

static void write_threads(struct json_writer *writer)
{
    fputs(",\n\"threads\": [", writer->out);
    for (size_t i = 0; i < writer->snapshot->thread_count; i++) {
        const struct ascope_thread *thread = &writer->snapshot->threads[i];
        fprintf(writer->out, "%s{\"id\": %d, \"task\": ", i ? ",\n" : "\n", thread->id);
        write_task_id(writer, thread->task);
        fputs(", ", writer->out);
        json_write_stack(writer, (struct branches){.leaf = report_native_top(thread)}, true);
        fputc('}', writer->out);
    }
    fputc(']', writer->out);
}

static void write_nodes(struct json_writer *writer)
{
    AUTO_VECTOR outline nodes = {0};
    writer->failed |= !report_outline(writer->report, &nodes);
    fputs(",\n\"nodes\": [", writer->out);
    VECTOR_EACH (node, &nodes) {
        fprintf(writer->out,
                "%s{\"depth\": %" PRIu32 ", \"count\": %" PRIu32
                ", \"state\": \"%s\", \"unverified\": %s, \"frame\": ",
                node == nodes.items ? "\n" : ",\n", node->depth, node->count,
                report_state_name(node->state), json_truth(node->marks & ASCOPE_MARK_UNVERIFIED));
        write_frame(writer, node->frame, writer->report->options->each_task);
        if (!node->depth)
            json_write_origin(writer, node);
        fputc('}', writer->out);
    }
    fputc(']', writer->out);
}

static bool json_write_report(const struct report *report)
{
    const struct ascope_report_options *options = report->options;
    CLEANUP(json_writer_deinit) struct json_writer writer;
    if (!json_writer_init(&writer, report))
        return false;
    write_head(&writer);
    if (options->view == ASCOPE_VIEW_TREE) {
        write_nodes(&writer);
    } else if (options->view == ASCOPE_VIEW_WHY) {
        json_write_findings(&writer);
        if (!report->snapshot->finding_count)
            write_groups(&writer, "waiting", false);
    } else {
        write_groups(&writer, "stacks", false);
        write_groups(&writer, "finished", true);
        if (options->each_task || options->view != ASCOPE_VIEW_DUMP) {
            write_tasks(&writer);
            json_write_queues_and_resources(&writer);
        }
    }
    if (options->full)
        write_threads(&writer);
    fputs("}\n", report->out);
    return !writer.failed;
}

const struct ascope_format json_format = {"json", json_write_report, json_write_changes,
                                          json_write_trace};
