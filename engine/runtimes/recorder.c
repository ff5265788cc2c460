#include "runtimes/recorder.h"

/// A bound on a damaged list. Each ring is a thread's.
enum { MOST_RINGS = 1 << 14 };

/// The start of a struct ascope_ring, which is too large for a stack.
struct ring_header {
    uint64_t older, written, origin_ticks, origin_ns, scale;
};

bool recorder_init(struct recorder *recorder, const struct tables *tables)
{
    *recorder = (struct recorder){tables->program->target};
    for (uint32_t copy = 0; copy < tables->registries.count; copy++) {
        const struct module *module =
            program_module_at(tables->program, tables->registries.items[copy]);
        uint64_t note = module ? module_find_note(module, ASCOPE_NOTE_NAME, ASCOPE_NOTE_RINGS) : 0;
        const uint8_t *distance = note ? module_bytes(module, note, sizeof(int32_t)) : NULL;
        if (distance &&
            !vector_push(
                &recorder->copies,
                {note + sign_extend(load_unsigned(distance, sizeof(int32_t)), 32), 0, copy}))
            return false;
    }
    recorder->buffer = malloc(ASCOPE_RING_EVENTS * sizeof *recorder->buffer);
    return recorder->buffer;
}

void recorder_deinit(struct recorder *recorder)
{
    free(recorder->copies.items);
    free(recorder->rings.items);
    free(recorder->buffer);
}

/// A ring may be newer than the list of the target's memory. Only what was written is read.
static bool read_written(const struct recorder *recorder, uint64_t address, void *buffer,
                         size_t size)
{
    return target_read_touched(recorder->target, address, buffer, size);
}

static bool find_new_rings(struct recorder *recorder, struct recorder_copy *copy)
{
    uint64_t newest;
    if (!read_written(recorder, copy->list, &newest, sizeof newest))
        return true;
    CLEANUP(word_map_deinit) struct word_map seen = {0};
    for (uint64_t ring = newest, older;
         ring && ring != copy->newest && recorder->rings.count < MOST_RINGS &&
         !word_map_get(&seen, ring) && read_written(recorder, ring, &older, sizeof older);
         ring = older)
        if (!vector_push(&recorder->rings, {ring, copy->number}) ||
            !word_map_set(&seen, ring, true))
            return false;
    copy->newest = newest;
    return true;
}

/// Copies the events from number `first` up to the header's count into the buffer.
static bool copy_events(struct recorder *recorder, uint64_t ring, uint64_t first, uint64_t end)
{
    const size_t size = sizeof *recorder->buffer;
    uint64_t events = ring + offsetof(struct ascope_ring, events);
    uint64_t start = first % ASCOPE_RING_EVENTS;
    uint64_t before_wrap = MIN(end - first, ASCOPE_RING_EVENTS - start);
    return read_written(recorder, events + start * size, recorder->buffer, before_wrap * size) &&
           (before_wrap == end - first ||
            read_written(recorder, events, recorder->buffer + before_wrap,
                         (end - first - before_wrap) * size));
}

static uint64_t oldest_whole(uint64_t written)
{
    return written < ASCOPE_RING_EVENTS ? 0 : written - ASCOPE_RING_EVENTS + 1;
}

static struct recorded_event decode(const struct ascope_ring_event *raw,
                                    const struct ring_header *header, uint32_t copy)
{
    const struct table_entry owner = {.copy = copy};
    __int128 age = (__int128)(int64_t)(raw->ticks - header->origin_ticks) * (int64_t)header->scale;
    bool has_id = raw->state != ASCOPE_RECORD_FREE || raw->kind == ASCOPE_EVENT_SPAWN;
    return (struct recorded_event){
        .time = header->origin_ns + (uint64_t)(age >> ASCOPE_RING_SCALE_SHIFT),
        .task = has_id ? entry_task_id(&owner, raw->task) : 0,
        .detail = raw->kind == ASCOPE_EVENT_WAKE ? entry_task_id(&owner, raw->detail) : raw->detail,
        .thread = (int)raw->thread,
        .kind = raw->kind,
        .state = raw->state,
    };
}

static bool drain_ring(struct recorder *recorder, struct ring_reader *ring, event_list *events)
{
    struct ring_header header, later;
    if (!read_written(recorder, ring->address, &header, sizeof header) ||
        header.written <= ring->read)
        return true;
    uint64_t copied = MAX(ring->read, oldest_whole(header.written));
    if (!copy_events(recorder, ring->address, copied, header.written) ||
        !read_written(recorder, ring->address, &later, sizeof later))
        return true;
    // The thread has gone on meanwhile, over the oldest of the copy.
    uint64_t first = MAX(copied, oldest_whole(later.written));
    if (first >= header.written)
        return true;
    if (!vector_reserve(events, events->count + (header.written - first)))
        return false;
    bool has_gap = first != ring->read;
    for (uint64_t number = first; number < header.written; number++) {
        const struct ascope_ring_event *raw = &recorder->buffer[number - copied];
        if (raw->kind >= ASCOPE_EVENT_KIND_COUNT)
            continue;
        struct recorded_event *event = &events->items[events->count++];
        *event = decode(raw, &header, ring->copy);
        event->follows_gap = has_gap;
        has_gap = false;
    }
    recorder->lost += first - ring->read;
    recorder->written += header.written - ring->read;
    ring->read = header.written;
    return true;
}

bool recorder_drain(struct recorder *recorder, event_list *events)
{
    bool fits = true;
    VECTOR_EACH (copy, &recorder->copies)
        fits = fits && find_new_rings(recorder, copy);
    VECTOR_EACH (ring, &recorder->rings)
        fits = fits && drain_ring(recorder, ring, events);
    return fits;
}
