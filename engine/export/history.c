#include "export/history.h"

#include "export/weights.h"

#include <inttypes.h>

static const struct {
    const char *name, *verb;
} kinds[ASCOPE_EVENT_KIND_COUNT] = {
    [ASCOPE_EVENT_SPAWN] = {"spawn", "spawned"}, [ASCOPE_EVENT_RUN] = {"run", "ran"},
    [ASCOPE_EVENT_PARK] = {"park", "parked"},    [ASCOPE_EVENT_YIELD] = {"yield", "yielded"},
    [ASCOPE_EVENT_WAKE] = {"wake", "woken"},     [ASCOPE_EVENT_FINISH] = {"finish", "finished"},
};

void text_history(const struct text_writer *writer, const struct ascope_task_details *details,
                  size_t most)
{
    if (details->history_count)
        fputs(writer->snapshot->is_time_estimated ? "  history, before the last event of all:\n"
                                                  : "  history:\n",
              writer->out);
    for (size_t i = MIN(details->history_count, most); i--;) {
        const struct ascope_event *event = &details->history[i];
        struct label_text age = {0};
        label_append_weight(&age, PROFILE_WALL_TIME, event->age_ns);
        fprintf(writer->out, "  %10s ago  %s", age.text, kinds[event->kind].verb);
        if (event->wait)
            fprintf(writer->out, " (%s)", wait_kind_name(event->wait));
        if (event->waker)
            fprintf(writer->out, " by task %" PRIu64, event->waker);
        fprintf(writer->out, " on thread %d\n", event->thread);
    }
}

void json_write_history(struct json_writer *writer, const struct ascope_task_details *details)
{
    fputs(", \"history\": [", writer->out);
    for (size_t i = details->history_count; i--;) {
        const struct ascope_event *event = &details->history[i];
        fprintf(writer->out, "{\"event\": \"%s\", \"age_ns\": %" PRIu64 ", \"thread\": %d",
                kinds[event->kind].name, event->age_ns, event->thread);
        if (event->wait)
            fprintf(writer->out, ", \"wait\": \"%s\"", wait_kind_name(event->wait));
        if (event->waker)
            fprintf(writer->out, ", \"waker\": \"%" PRIu64 "\"", event->waker);
        fputs(i ? "}, " : "}", writer->out);
    }
    fputc(']', writer->out);
}
