/// tokio's tasks, on every kind of scheduler. Each is a `Cell`: a header, a core with the future,
/// and a trailer that links it into its scheduler's list.
#include "base/clock.h"
#include "base/text.h"
#include "debuginfo/rust_entries.h"
#include "runtimes/task_headers.h"

/// Constants leave no DWARF. These have been the same since tokio 1.0.
enum { RUNNING = 1, COMPLETE = 2, NOTIFIED = 4, JOIN_INTEREST = 8, REFERENCE_SHIFT = 6 };

enum {
    MOST_SHARDS = 1 << 16,
    MOST_BLOCKING_REFERENCES = 8,
    MOST_FINISHED_REFERENCES = 8,
};

struct tokio_kind {
    uint64_t stage_offset;
    struct number_test has_future;
    bool is_blocking;
    uint64_t owner_offset;
    uint64_t link_offsets[2];
    /// 0 if the scheduler's list was not found. It leads to `scheduler`, which has `owned`.
    uint64_t scheduler_offset;
    struct route scheduler, owned, owner_id;
};

static const struct type *cell_of(const struct type *harness)
{
    struct route cell = {harness};
    return harness && text_starts_with(harness->name, "Harness<") &&
                   route_find_number(&cell, "cell") && cell.type->kind == TYPE_POINTER
               ? type_target(cell.type)
               : NULL;
}

static const struct type *cell_type(const struct function *poll)
{
    const struct variable *harness = function_find_variable(poll, "harness");
    const struct type *cell = harness ? cell_of(variable_type(poll, harness)) : NULL;
    for (size_t i = 1; !cell && i < poll->scopes.count; i++)
        if (poll->scopes.items[i].kind == SCOPE_INLINED)
            cell = cell_of(rust_first_parameter(poll->module, poll->scopes.items[i].entry));
    return cell;
}

static const struct type *header_type(const struct function *poll)
{
    struct route header = {cell_type(poll)};
    return header.type && route_find(&header, "header") ? header.type : NULL;
}

/// The offset of a member that is in the cell itself, or 0.
static uint64_t offset_of(const struct type *cell, const char *path)
{
    struct route route = {cell};
    return route_find(&route, path) && !route.object && route.offset + WORD_SIZE <= cell->size
               ? route.offset
               : 0;
}

static void describe_scheduler(struct tokio_kind *own, const struct type *cell)
{
    struct route pointer = {cell};
    own->owner_offset = offset_of(cell, "header.owner_id");
    own->link_offsets[0] = offset_of(cell, "trailer.owned.prev|header.owned.prev");
    own->link_offsets[1] = offset_of(cell, "trailer.owned.next|header.owned.next");
    if (!route_find_number(&pointer, "core.scheduler") || pointer.type->kind != TYPE_POINTER)
        return;
    own->owned = own->scheduler = (struct route){type_target(pointer.type)};
    if (!route_find(&own->owned, "owned") || !own->link_offsets[0] || !own->link_offsets[1])
        return;
    own->owner_id = own->owned;
    if (route_find_number(&own->owner_id, "id"))
        own->scheduler_offset = pointer.offset;
}

static const char *describe(struct task_kind *kind, struct task_layout *layout)
{
    const struct type *cell = cell_type(kind->function);
    struct route *future = &layout->future;
    size_t guards = future->step_count;
    future->type = cell;
    if (!route_find(future, "core.stage.Running.__0") || future->object ||
        future->step_count == guards)
        return "core.stage.Running";
    // A worker thread is a blocking task.
    struct tokio_kind *own = arena_allocate(&kind->module->program->arena, sizeof *own);
    if (!own || text_starts_with(future->type->name, "BlockingTask<tokio::runtime::"))
        return NULL;
    own->stage_offset = future->steps[future->step_count - 1].offset;
    own->has_future = future->steps[future->step_count - 1].test;
    own->is_blocking = text_starts_with(future->type->name, "BlockingTask<");
    describe_scheduler(own, cell);
    kind->own = own;
    kind->id_offset = offset_of(cell, "core.task_id|header.id");
    uint64_t offsets[] = {kind->id_offset,   own->owner_offset,    own->scheduler_offset,
                          own->stage_offset, own->link_offsets[0], own->link_offsets[1]};
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        kind->read_size = MAX(kind->read_size, offsets[i] + WORD_SIZE);
    layout->size = cell->size;
    layout->is_ambiguous = rust_has_lost_twin(kind->function, cell);
    return NULL;
}

static enum header_state read_state(const struct task_kind *kind, const uint8_t *bytes)
{
    const struct tokio_kind *own = kind->own;
    uint64_t state = load_word(bytes + kind->state_offset), references = state >> REFERENCE_SHIFT;
    bool has_future = number_passes(own->has_future, load_word(bytes + own->stage_offset));
    if ((state & (RUNNING | COMPLETE | JOIN_INTEREST)) == (COMPLETE | JOIN_INTEREST) &&
        references && references <= MOST_FINISHED_REFERENCES && !has_future)
        return HEADER_FINISHED;
    if (state & COMPLETE || !references ||
        references > (own->is_blocking ? MOST_BLOCKING_REFERENCES : MOST_REFERENCES) || !has_future)
        return HEADER_DEAD;
    return state & RUNNING                                ? HEADER_RUNNING
           : state & NOTIFIED                             ? HEADER_READY
           : own->is_blocking                             ? HEADER_DEAD
           : references == 1U + !!(state & JOIN_INTEREST) ? HEADER_FORSAKEN
                                                          : HEADER_WAITING;
}

static void note_tail(struct scheduler_notes *notes, const struct route *tail, uint64_t list)
{
    arena_check(&notes->program->arena,
                word_map_set(&notes->listed, route_read(tail, notes->program, list), true));
}

/// The list is one, or a slice of shards. Returns whether it was understood.
static bool note_tails(struct scheduler_notes *notes, const struct route *owned, uint64_t scheduler)
{
    struct route shards = *owned, count = *owned, tail = *owned;
    if (!route_find_number(&shards, "lists.data_ptr") ||
        !route_find_number(&count, "lists.length")) {
        bool has_tail = route_find_number(&tail, "tail");
        if (has_tail)
            note_tail(notes, &tail, scheduler);
        return has_tail;
    }
    const struct type *shard = type_target(shards.type);
    tail = (struct route){shard};
    if (!route_find_number(&tail, "tail"))
        return false;
    uint64_t first = route_read(&shards, notes->program, scheduler);
    for (uint64_t i = MIN(route_read(&count, notes->program, scheduler), MOST_SHARDS); i--;)
        note_tail(notes, &tail, first + i * shard->size);
    return true;
}

/// A core has no clock, but the timer driver keeps the time at which it last ran.
static void note_time(struct scheduler_notes *notes, const struct route *start, uint64_t scheduler)
{
    struct route seconds = *start, fraction = *start, elapsed = *start;
    if (!route_find_number(&seconds, "driver.time.start_time.tv_sec") ||
        !route_find_number(&fraction, "driver.time.start_time.tv_nsec"))
        return;
    uint64_t time = milliseconds_of(route_read(&seconds, notes->program, scheduler),
                                    route_read(&fraction, notes->program, scheduler));
    if (route_find_number(&elapsed, "driver.time.elapsed"))
        time += route_read(&elapsed, notes->program, scheduler);
    notes->latest_ms = MAX(notes->latest_ms, time);
}

static bool is_owner(struct scheduler_notes *notes, const struct tokio_kind *own,
                     uint64_t scheduler, uint64_t id)
{
    if (word_map_get(&notes->owners, scheduler) == id)
        return true;
    if (route_read(&own->owner_id, notes->program, scheduler) != id)
        return false;
    note_time(notes, &own->scheduler, scheduler);
    return arena_check(&notes->program->arena, word_map_set(&notes->owners, scheduler, id));
}

/// A task is put together on a stack before it is moved to the heap.
static bool is_on_stack(const struct ascope_target *target, uint64_t address)
{
    enum { WIDEST_GUARD = 1 << 20 };
    return target_may_be_stack(target, target_mapping_at(target, address), WIDEST_GUARD);
}

static bool is_genuine(const struct task_kind *kind, struct scheduler_notes *notes,
                       uint64_t address, const uint8_t *bytes)
{
    const struct tokio_kind *own = kind->own;
    uint64_t owner = own->owner_offset ? load_word(bytes + own->owner_offset) : 0;
    if (own->is_blocking || !own->owner_offset)
        return !owner && (!kind->id_offset || load_word(bytes + kind->id_offset)) &&
               (load_word(bytes + kind->state_offset) & RUNNING ||
                !is_on_stack(notes->program->target, address));
    if (!owner || !own->scheduler_offset)
        return owner;
    uint64_t scheduler = load_word(bytes + own->scheduler_offset);
    if (!is_owner(notes, own, scheduler, owner))
        return false;
    // One that has finished has left the list.
    if (load_word(bytes + kind->state_offset) & COMPLETE ||
        load_word(bytes + own->link_offsets[0]) || load_word(bytes + own->link_offsets[1]))
        return true;
    // Tasks join a list at its head, so one that was once alone on it stays its tail.
    return word_map_get(&notes->listed, address) || !note_tails(notes, &own->owned, scheduler) ||
           word_map_get(&notes->listed, address);
}

const struct header_runtime tokio_runtime = {
    .name = "tokio",
    .poll_function = "tokio::runtime::task::raw::poll",
    .mangled_part = "4task3raw4poll",
    .poll_member = "vtable.poll",
    .running_call = "poll_future<",
    .running_function = "tokio::runtime::task::harness::poll_future",
    .busy_bits = RUNNING | COMPLETE,
    .ready_bits = NOTIFIED,
    .wake_functions = {"tokio::runtime::task::raw::schedule"},
    .end_function = "tokio::runtime::task::raw::shutdown",
    .blocking_part = "blocking::task::BlockingTask",
    .mangled_module = "5tokio7runtime4task3raw",
    .header_type = header_type,
    .describe = describe,
    .read_state = read_state,
    .is_genuine = is_genuine,
};
