/// Finding tasks and frames, and saying what they are.
#include "base/text.h"
#include "debuginfo/languages.h"
#include "export/formats.h"
#include "inspection/kept.h"

#include <awaitscope/inspection.h>

size_t ascope_count_tasks(const struct ascope_snapshot *snapshot)
{
    return snapshot->task_count;
}

uint32_t ascope_find_task(const struct ascope_snapshot *snapshot, uint64_t id)
{
    for (uint32_t i = 0; i < snapshot->task_count; i++)
        if (snapshot->tasks[i].id == id)
            return i;
    return ASCOPE_NONE;
}

uint32_t ascope_find_recorded_task(const struct ascope_snapshot *snapshot, uint64_t record)
{
    for (uint32_t i = 0; record && i < snapshot->task_count; i++)
        if (snapshot->tasks[i].details && snapshot->tasks[i].details->record == record)
            return i;
    return ASCOPE_NONE;
}

uint32_t ascope_find_running_frame(const struct ascope_snapshot *snapshot, int thread,
                                   uint32_t inner)
{
    uint32_t first = inner == ASCOPE_NONE ? 0 : kept_origin(snapshot, inner)->call + 1;
    uint32_t found = ASCOPE_NONE, innermost = ASCOPE_NONE;
    for (const struct ascope_task *task = snapshot->tasks;
         task < snapshot->tasks + snapshot->task_count; task++) {
        for (uint32_t i = 0; task->state == ASCOPE_TASK_RUNNING && i < task->frames.count; i++) {
            const struct frame_origin *origin = kept_origin(snapshot, task->frames.first + i);
            if (origin->stack != ASCOPE_NONE && snapshot->threads[origin->stack].id == thread &&
                origin->call >= first && origin->call < innermost) {
                innermost = origin->call;
                found = task->frames.first + i;
            }
        }
    }
    return found;
}

uint32_t ascope_find_frame(const struct ascope_snapshot *snapshot, uint64_t address,
                           const char *layout)
{
    for (uint32_t i = 0; address && i < snapshot->frame_count; i++) {
        const struct frame_type *type = kept_type(snapshot, i);
        uint64_t offset = address - snapshot->frames[i].address;
        if (type && (!offset || range_contains(type->promise, offset)) &&
            kept_address(snapshot, i) &&
            (!layout || (type->layout && text_equals(type->layout->name, layout))))
            return i;
    }
    return ASCOPE_NONE;
}

void ascope_inspect_task(const struct ascope_snapshot *snapshot, uint32_t task,
                         struct ascope_task_view *view)
{
    const struct ascope_task *own = &snapshot->tasks[task];
    *view = (struct ascope_task_view){
        .id = own->id,
        .record = own->details ? own->details->record : 0,
        .name = own->details ? own->details->name : NULL,
        .state = report_state_name(own->state),
        .frames = own->frames,
        .thread = own->thread == ASCOPE_NONE ? 0 : snapshot->threads[own->thread].id,
    };
    report_task_id(own, view->label);
}

static void add_type(const struct frame_type *type, struct ascope_frame_view *view)
{
    const struct function *resume = type_resume_info(type);
    view->code = type->resume.start;
    view->size = type->extent;
    view->is_keyed = type->is_keyed;
    view->layout = type->layout ? type->layout->name : NULL;
    view->language = entry_language(resume         ? resume->scopes.items->entry
                                    : type->layout ? type->layout->entry
                                                   : (struct entry){0});
}

/// A generator is pulled, and an eager coroutine starts in or from the code that creates it.
static bool is_called(const struct frame_type *type, const call_list *calls,
                      const struct call *call)
{
    bool is_creating = false;
    for (const struct call *near = call; near <= MIN(call + 1, vector_last(calls)); near++)
        is_creating |= near->symbol && near->symbol->range.start != type->resume.start &&
                       near->module == type->module &&
                       frame_type_is_created_by(type, near->symbol->range) &&
                       (near == call || frame_type_has_symbol(type, near->symbol->name));
    return type->can_yield || is_creating;
}

void ascope_inspect_frame(const struct ascope_snapshot *snapshot, uint32_t frame,
                          struct ascope_frame_view *view)
{
    const struct ascope_frame *own = &snapshot->frames[frame];
    const struct ascope_site *site = &snapshot->sites[own->site];
    const struct frame_origin *origin = kept_origin(snapshot, frame);
    *view = (struct ascope_frame_view){
        .address = kept_address(snapshot, frame),
        .function = site->function,
        .file = site->file,
        .awaits = site->awaits,
        .state_name = origin->state ? origin->state->name : NULL,
        .line = site->line,
        .state = origin->state && origin->type->state_size ? origin->state->number : ASCOPE_NONE,
        .parent = own->parent,
        .task = task_of_frame(snapshot, frame),
        .kind = site->kind,
        .marks = own->marks,
        .is_library = site->library,
    };
    if (origin->type)
        add_type(origin->type, view);

    const struct call *call = kept_call(snapshot, frame);
    if (!call)
        return;
    const call_list *calls = &kept_walker(snapshot)->stacks.items[origin->stack].calls;
    for (const struct call *outer = call; outer != vector_last(calls); outer++)
        view->inline_depth += outer[1].frame == call->frame;
    view->is_called = origin->type && !view->is_keyed && is_called(origin->type, calls, call);
    view->thread = snapshot->threads[origin->stack].id;
    view->stack_pointer = kept_native_frame(snapshot, frame)->registers.values[RSP];
}
