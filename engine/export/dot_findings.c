/// The graph around each finding, for Graphviz. An arrow leads from a waiter to what it wants, and
/// from there to the holder.
#include "base/cleanup.h"
#include "base/text.h"
#include "export/formats.h"

#include <inttypes.h>

/// Graphviz gives backslashes and entities in a label meanings of its own, so the escaped text is
/// escaped once more. False if out of memory.
static bool write_label_line(FILE *out, const char *text)
{
    AUTO_FREE char *printable = NULL;
    size_t size;
    FILE *memory = open_memstream(&printable, &size);
    if (memory)
        ascope_write_escaped(memory, text);
    if (!memory || fclose(memory))
        return false;
    for (const char *at = printable; *at; at++) {
        if (*at == '&')
            fputs("&amp;", out);
        else
            fprintf(out, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    }
    fputs("\\n", out);
    return true;
}

struct dot_writer {
    const struct report *report;
    size_t finding;
    bool failed;
};

static void write_text(struct dot_writer *writer, const char *text)
{
    writer->failed |= !write_label_line(writer->report->out, text);
}

static void write_site(struct dot_writer *writer, uint32_t index)
{
    const struct ascope_site *site = &writer->report->snapshot->sites[index];
    struct label_text label = {.length = 0};
    label_append(&label, "%.200s", site->function);
    if (site->file)
        label_append(&label, "  %s:%" PRIu32, basename(site->file), site->line);
    write_text(writer, label.text);
}

/// The innermost frame of the program's own in each of the task's stacks.
static void write_party(struct dot_writer *writer, const struct ascope_finding *finding,
                        size_t index)
{
    const struct ascope_snapshot *snapshot = writer->report->snapshot;
    const struct ascope_party *party = &finding->parties[index];
    FILE *out = writer->report->out;
    struct label_text label = {.length = 0};
    party_label(snapshot, party, &label);
    fprintf(out, "    f%zu_p%zu [shape=box, label=\"", writer->finding, index);
    write_text(writer, label.text);
    uint32_t leaf = party->thread != ASCOPE_NONE ? snapshot->threads[party->thread].top
                                                 : snapshot->tasks[party->task].frames.first;
    while (party->thread == ASCOPE_NONE &&
           !frame_is_leaf(snapshot, snapshot->tasks[party->task].frames, leaf))
        leaf++;
    if (leaf != ASCOPE_NONE)
        write_site(writer, snapshot->frames[frame_outside_libraries(snapshot, leaf)].site);
    fputs("\"];\n", out);
}

static void write_relation(struct dot_writer *writer, const struct ascope_finding *finding,
                           size_t party, const struct ascope_relation *relation)
{
    const struct ascope_snapshot *snapshot = writer->report->snapshot;
    FILE *out = writer->report->out;
    uint32_t resource = relation->hold ? relation->hold->resource : relation->wait.resource;
    size_t own = writer->finding;
    if (resource == ASCOPE_NONE) {
        for (size_t i = 0; relation->wait.kind == ASCOPE_WAIT_TASK && i < finding->party_count; i++)
            if (finding->parties[i].task != ASCOPE_NONE &&
                snapshot->tasks[finding->parties[i].task].id == relation->wait.task)
                fprintf(out, "    f%zu_p%zu -> f%zu_p%zu [label=\"joins\"];\n", own, party, own, i);
        return;
    }
    struct label_text label = {.length = 0};
    resource_label(&snapshot->resources[resource], snapshot->resources[resource].kind, &label);
    fprintf(out, "    f%zu_r%" PRIu32 " [label=\"", own, resource);
    write_text(writer, label.text);
    if (relation->hold)
        fprintf(out, "\"];\n    f%zu_r%" PRIu32 " -> f%zu_p%zu [label=\"held by\\n", own, resource,
                own, party);
    else
        fprintf(out, "\"];\n    f%zu_p%zu -> f%zu_r%" PRIu32 " [label=\"wants", own, party, own,
                resource);
    if (relation->hold && relation->hold->site != ASCOPE_NONE)
        write_site(writer, relation->hold->site);
    fputs("\"];\n", out);
}

static bool dot_write_findings(const struct report *report)
{
    struct dot_writer writer = {report};
    FILE *out = report->out;
    fputs("digraph why {\n", out);
    for (; writer.finding < report->snapshot->finding_count; writer.finding++) {
        const struct ascope_finding *finding = &report->snapshot->findings[writer.finding];
        fprintf(out, "  subgraph cluster_%zu {\n    label=\"%s (%s)\\n", writer.finding,
                ascope_finding_kind_name(finding->kind), finding_certainty(finding));
        write_text(&writer, finding->summary);
        fputs("\";\n", out);
        // A cluster with no node is not drawn.
        if (!finding->party_count)
            fprintf(out, "    f%zu [shape=point];\n", writer.finding);
        for (size_t i = 0; i < finding->party_count; i++) {
            write_party(&writer, finding, i);
            for (size_t j = 0; j < finding->parties[i].relation_count; j++)
                write_relation(&writer, finding, i, &finding->parties[i].relations[j]);
        }
        fputs("  }\n", out);
    }
    fputs("}\n", out);
    return !writer.failed;
}

const struct ascope_format dot_format = {"dot", dot_write_findings, .is_for_findings = true};
