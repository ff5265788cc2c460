/// What the parts of the JSON report share.
#ifndef ENGINE_EXPORT_JSON_WRITER_H
#define ENGINE_EXPORT_JSON_WRITER_H

#include "export/formats.h"

#include <jansson.h>

struct json_writer {
    const struct report *report;
    const struct ascope_snapshot *snapshot;
    FILE *out;
    char **sites; ///< each as an object without its braces, once it has been used
    bool failed;
};

/// False if out of memory. Deinitialize the writer in any case.
bool json_writer_init(struct json_writer *writer, const struct report *report);
void json_writer_deinit(struct json_writer *writer);

/// Writes the object that says what the snapshot is of.
void json_write_target(struct json_writer *writer);

/// Null for NULL.
json_t *json_from_text(const char *text);

/// Takes over the value, which is NULL if making it failed.
void json_write_value(struct json_writer *writer, json_t *value);
void json_write_text(struct json_writer *writer, const char *text);

const char *json_site_members(struct json_writer *writer, uint32_t index);

/// Writes the members that describe a path from a leaf to its root. `is_own` says that the frames
/// stand for themselves and not for a group.
void json_write_stack(struct json_writer *writer, struct branches branches, bool is_own);

static inline const char *json_truth(bool value)
{
    return value ? "true" : "false";
}

/// In json_details.c. Each writes members of an object, with a comma before them.
void json_write_cohorts(struct json_writer *writer, const struct stack_node *group);
void json_write_spawn_site(struct json_writer *writer, const struct ascope_task *task);
void json_write_origin(struct json_writer *writer, const struct outline_row *root);
void json_write_details(struct json_writer *writer, const struct ascope_task_details *details);
void json_write_queues_and_resources(struct json_writer *writer);
/// These two write objects.
void json_write_wait(struct json_writer *writer, const struct ascope_wait *wait);
void json_write_hold(struct json_writer *writer, const struct ascope_hold *hold);

/// In json_findings.c.
void json_write_findings(struct json_writer *writer);

#endif
