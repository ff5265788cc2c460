/// A task's last events, oldest first.
#ifndef ENGINE_EXPORT_HISTORY_H
#define ENGINE_EXPORT_HISTORY_H

#include "export/json_writer.h"
#include "export/text_writer.h"

enum { EVENTS_IN_A_FINDING = 3 };

/// Whole lines for so many events at most, or none for a task that has no events.
void text_history(const struct text_writer *writer, const struct ascope_task_details *details,
                  size_t most);

/// A member of an object, with a comma before it.
void json_write_history(struct json_writer *writer, const struct ascope_task_details *details);

#endif
