#include "snapshot/recorded/history.h"

#include "base/clock.h"
#include "base/error.h"

enum { LONGEST_HISTORY = 16 };

static struct ascope_event describe_event(const struct recorded_event *event, uint64_t now)
{
    uint64_t wait = event->kind == ASCOPE_EVENT_PARK ? event->detail >> ASCOPE_WAIT_KIND_SHIFT : 0;
    return (struct ascope_event){
        .kind = event->kind,
        .thread = event->thread,
        .age_ns = now - event->time,
        .waker = event->kind == ASCOPE_EVENT_WAKE ? event->detail : 0,
        .wait = wait < ASCOPE_WAIT_KIND_COUNT ? wait : ASCOPE_WAIT_UNKNOWN,
    };
}

static void hand_out(struct builder *builder, const event_list *events)
{
    // A core has no clock, and a process in another time namespace may be ahead of us.
    uint64_t now = MAX(vector_last(events)->time, builder->is_time_estimated ? 0 : clock_now());
    CLEANUP(word_map_deinit) struct word_map counts = {0};
    VECTOR_EACH (event, events)
        arena_check(builder->arena,
                    word_map_set(&counts, event->task, word_map_get(&counts, event->task) + 1));

    struct recorded *recorded = builder->walker->recorded;
    CLEANUP(word_map_deinit) struct word_map owners = {0};
    VECTOR_EACH (entry, &recorded->entries) {
        uint64_t id = entry_task_id(entry, entry->task.id);
        size_t count = MIN(word_map_get(&counts, id), LONGEST_HISTORY);
        struct ascope_task_details *details = &recorded->details[entry - recorded->entries.items];
        struct ascope_event *room =
            count ? arena_allocate(builder->arena, count * sizeof *room) : 0;
        if (room && arena_check(builder->arena, word_map_set(&owners, id, (uintptr_t)details)))
            details->history = room;
    }
    for (size_t i = events->count; i--;) {
        struct ascope_task_details *details = word_map_get_pointer(&owners, events->items[i].task);
        if (details && details->history_count < LONGEST_HISTORY)
            ((struct ascope_event *)details->history)[details->history_count++] =
                describe_event(&events->items[i], now);
    }
}

/// A thread in another pid namespace records its own id. One that has ended keeps that.
static void translate_threads(const struct walker *walker, event_list *events)
{
    int inner = 0, outer = 0;
    VECTOR_EACH (event, events) {
        if (event->thread != inner) {
            uint32_t index = walker_thread_index(walker, inner = event->thread);
            outer = index == ASCOPE_NONE ? inner : walker->stacks.items[index].thread->id;
        }
        event->thread = outer;
    }
}

void builder_add_histories(struct builder *builder)
{
    enum { ATTEMPTS = 4 };
    CLEANUP(recorder_deinit) struct recorder recorder;
    AUTO_VECTOR event_list events = {0};
    bool fits = recorder_init(&recorder, &builder->walker->recorded->tables);
    // A thread that does nothing but switch tasks can lap its ring while that is copied.
    for (int i = 0; i < ATTEMPTS; i++)
        fits = fits && recorder_drain(&recorder, &events);
    if (!arena_check(builder->arena, fits && vector_sort_by_key(&events)))
        return;
    if (!events.count && builder->walker->options->history)
        program_warn(&builder->walker->program,
                     error_format(ASCOPE_NOT_FOUND,
                                  "its runtime must call awaitscope's hooks, with "
                                  "AWAITSCOPE_RECORDER not set to 0",
                                  "%s has recorded no events, so tasks have no history",
                                  builder->walker->target->label));
    if (!events.count)
        return;
    translate_threads(builder->walker, &events);
    hand_out(builder, &events);
    if (builder->walker->options->causes && !builder->arena->failed)
        history_add_symptoms(builder, &events);
}
