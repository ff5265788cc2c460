/// The tasks of async-task, on which smol's executors and several others are built.
#include "base/text.h"
#include "debuginfo/rust_entries.h"
#include "runtimes/task_headers.h"

/// Constants leave no DWARF. These have been the same since async-task 4.0.
enum { SCHEDULED = 1, RUNNING = 2, COMPLETED = 4, CLOSED = 8, HANDLE = 16, REFERENCE_SHIFT = 8 };

enum { MOST_ENTRIES = 1 << 28, MOST_READINGS = 3 };

struct smol_kind {
    uint64_t executor_offset; ///< 0 where there is no list of the tasks
    struct route entries, entry_count, waker;
    uint64_t entry_size;
};

static const struct type *header_type(const struct function *run)
{
    const struct variable *raw = function_find_variable(run, "raw");
    struct route header = {raw ? variable_type(run, raw) : NULL};
    return raw && route_find_number(&header, "header") && header.type->kind == TYPE_POINTER
               ? type_target(header.type)
               : NULL;
}

/// The parts of a task are laid out by hand, and the vtable has the result for debuggers. 0 if not.
static uint64_t offset_of(const struct task_kind *kind, const char *path)
{
    struct route vtable = {header_type(kind->function)};
    route_find_number(&vtable, "vtable");
    struct route offset = {type_target(vtable.type)};
    return route_find_number(&offset, path)
               ? route_read(&offset, kind->module->program, kind->vtable)
               : 0;
}

/// async-executor wraps each future that it keeps a waker for, and its schedule function leads
/// there.
static void describe_executor(const struct task_kind *kind, struct smol_kind *own,
                              const struct type *task, const struct type *future)
{
    struct route executor = {rust_generic_argument(task->module, task->entry, "S")};
    uint64_t offset = offset_of(kind, "layout_info.offset_s");
    if (!text_starts_with(rust_type_path(future), "async_executor::") || !offset ||
        !executor.type || !route_find_number(&executor, "state") ||
        executor.type->kind != TYPE_POINTER)
        return;
    struct route entries = {type_target(executor.type)};
    if (!route_find(&entries, "active.entries"))
        return;
    own->entries = own->entry_count = entries;
    own->waker = (struct route){rust_generic_argument(task->module, entries.type->entry, "T")};
    own->entry_size = own->waker.type ? own->waker.type->size : 0;
    if (own->entry_size && route_find_number(&own->entries, "buf.ptr") &&
        route_find_number(&own->entry_count, "len") && route_find_number(&own->waker, "data") &&
        !own->waker.object)
        own->executor_offset = offset + executor.offset;
}

static const char *describe(struct task_kind *kind, struct task_layout *layout)
{
    const struct type *task =
        variable_type(kind->function, function_find_variable(kind->function, "raw"));
    if (!(layout->future.offset = offset_of(kind, "layout_info.offset_f")))
        return "layout_info.offset_f";
    if (!(layout->future.type = rust_generic_argument(task->module, task->entry, "F")))
        return "F";
    struct smol_kind *own = arena_allocate(&kind->module->program->arena, sizeof *own);
    if (!own)
        return NULL;
    describe_executor(kind, own, task, layout->future.type);
    kind->own = own;
    kind->read_size = own->executor_offset + WORD_SIZE;
    layout->size = layout->future.offset + layout->future.type->size;
    layout->is_ambiguous = rust_has_lost_twin(kind->function, task);
    return NULL;
}

static enum header_state read_state(const struct task_kind *kind, const uint8_t *bytes)
{
    const struct smol_kind *own = kind->own;
    uint64_t state = load_word(bytes + kind->state_offset), references = state >> REFERENCE_SHIFT;
    if (state == (COMPLETED | HANDLE))
        return HEADER_FINISHED;
    if (state & (COMPLETED | CLOSED) || references > MOST_REFERENCES ||
        (!references && !(state & HANDLE)))
        return HEADER_DEAD;
    // The executor keeps a waker only to cancel the task with.
    bool has_no_waker = own->executor_offset && references == 1;
    return state & RUNNING     ? HEADER_RUNNING
           : state & SCHEDULED ? HEADER_READY
           : has_no_waker      ? HEADER_FORSAKEN
                               : HEADER_WAITING;
}

static void note_active(struct scheduler_notes *notes, const struct smol_kind *own,
                        uint64_t executor)
{
    struct program *program = notes->program;
    uint64_t first = route_read(&own->entries, program, executor);
    uint64_t count = route_read(&own->entry_count, program, executor);
    if (count > MOST_ENTRIES ||
        !target_mapping_at(program->target, first + count * own->entry_size - 1))
        return;
    AUTO_FREE struct value_reader *reader = value_reader_create(program);
    // A vacant entry has an index where a waker has its task.
    for (uint64_t i = 0, task;
         arena_check(&program->arena, reader) && i < count &&
         value_reader_read(reader, first + i * own->entry_size + own->waker.offset, &task,
                           sizeof task);
         i++)
        arena_check(&program->arena, word_map_set(&notes->listed, task, true));
}

static bool is_genuine(const struct task_kind *kind, struct scheduler_notes *notes,
                       uint64_t address, const uint8_t *bytes)
{
    const struct smol_kind *own = kind->own;
    if (!own->executor_offset || load_word(bytes + kind->state_offset) & COMPLETED)
        return true;
    // The list may have moved while it was read.
    uint64_t executor = load_word(bytes + own->executor_offset);
    for (uint64_t readings;
         !word_map_get(&notes->listed, address) &&
         (readings = word_map_get(&notes->owners, executor)) < MOST_READINGS &&
         arena_check(&notes->program->arena, word_map_set(&notes->owners, executor, readings + 1));)
        note_active(notes, own, executor);
    return word_map_get(&notes->listed, address);
}

const struct header_runtime smol_runtime = {
    .name = "smol",
    .poll_function = "async_task::raw::RawTask::run",
    .mangled_part = "RawTask",
    .poll_member = "vtable.run",
    .running_call = "run<",
    .running_function = "async_task::raw::RawTask::run",
    .busy_bits = RUNNING | COMPLETED | CLOSED,
    .ready_bits = SCHEDULED,
    .wake_functions = {"async_task::raw::RawTask::wake", "async_task::raw::RawTask::wake_by_ref"},
    .blocking_part = ", blocking::{impl#", // its schedule function
    .mangled_module = "10async_task3raw",
    .header_type = header_type,
    .describe = describe,
    .read_state = read_state,
    .is_genuine = is_genuine,
};
