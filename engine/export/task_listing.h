/// Writing a report's tasks one by one, which for a million is worth every processor.
#ifndef ENGINE_EXPORT_TASK_LISTING_H
#define ENGINE_EXPORT_TASK_LISTING_H

#include "base/parallel.h"
#include "export/formats.h"

/// `writer` is one of those given, which no other thread uses meanwhile.
typedef void task_writing(void *writer, FILE *out, size_t index);

/// `writers` is an array of MAX_JOBS. The output is in order, and only the calling thread uses the
/// report's stream. False if out of memory.
bool report_list_tasks(const struct report *report, task_writing *write, void *writers,
                       size_t writer_size);

#endif
