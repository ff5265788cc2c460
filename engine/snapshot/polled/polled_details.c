/// What is known of Rust's tasks besides their frames, in the snapshot's terms.
#include "base/clock.h"
#include "base/pages.h"
#include "snapshot/builder.h"
#include "snapshot/polled/polled.h"

static void describe_wait(struct builder *builder, struct ascope_wait *wait, uint64_t value)
{
    const struct polled *polled = builder->walker->polled;
    if (wait->kind == ASCOPE_WAIT_TIMER) {
        builder->is_time_estimated |= polled->now_ms && !builder->walker->target->is_live;
        wait->time_left_ms = polled->now_ms ? (int64_t)(value - polled->now_ms) : ASCOPE_NO_TIME;
        return;
    }
    const struct polled_task *other = polled_task_at(polled, value);
    wait->task = other ? other->id : 0;
    wait->is_address = other && other->id == other->address;
}

static void add_task(struct builder *builder, size_t index)
{
    static const enum ascope_task_state states[] = {[HEADER_FORSAKEN] = ASCOPE_TASK_WAITING,
                                                    [HEADER_WAITING] = ASCOPE_TASK_WAITING,
                                                    [HEADER_READY] = ASCOPE_TASK_READY,
                                                    [HEADER_RUNNING] = ASCOPE_TASK_RUNNING,
                                                    [HEADER_FINISHED] = ASCOPE_TASK_FINISHED};
    struct walker *walker = builder->walker;
    const struct polled_task *own = &walker->polled->tasks.items[index];
    struct ascope_task *task = builder_add_task(builder, own->root);
    if (!task || builder->arena->failed)
        return;
    struct ascope_task_details *details = &walker->polled->details[index];
    details->record = own->address;
    details->age_ms = -1;
    details->spawn_site = details->queue = ASCOPE_NONE;
    task->id = own->id;
    task->details = details;
    task->state = task->state == ASCOPE_TASK_SUSPENDED ? states[own->state] : task->state;
    if (own->is_ambiguous)
        builder->frames.items[task->frames.first].marks |= ASCOPE_MARK_AMBIGUOUS;
    if (own->thread != ASCOPE_NONE) {
        details->name = "block_on";
        details->blocked_thread = builder->threads.items[own->thread].id;
    }
    builder_add_branch_waits(builder, task, details, own->waits, describe_wait);
}

/// A thread that waits in block_on() for a future of nothing but libraries' is an executor's own.
static bool is_worth_listing(const struct walker *walker, const struct polled_task *task)
{
    if (task->state == HEADER_DEAD || task->root == ASCOPE_NONE)
        return false;
    return task->kind || task->waits.count || task->has_own_code ||
           !walker->table.frames.items[task->root].state->type->is_library;
}

void polled_build(struct builder *builder)
{
    struct walker *walker = builder->walker;
    struct polled *polled = walker->polled;
    AUTO_VECTOR VECTOR(struct {
        uint64_t id;
        uint32_t index;
    }) by_id = {0};
    if (!polled->tasks.count)
        return;
    polled->details = allocate_array(polled->tasks.count, sizeof *polled->details);
    if (!arena_keep(builder->arena, polled->details) ||
        !arena_check(
            builder->arena,
            polled->details && vector_reserve(&by_id, polled->tasks.count) &&
                vector_reserve(&builder->waits, builder->waits.count + walker->waits.count)))
        return;
    page_warmer_add(&walker->program.warmer, polled->details, polled->tasks.count,
                    sizeof *polled->details);
    page_warmer_expect(&walker->program.warmer, &builder->waits, walker->waits.count);
    polled->now_ms =
        walker->target->is_live ? clock_now() / MILLISECOND : polled->schedulers.latest_ms;
    VECTOR_EACH (task, &polled->tasks) {
        if (is_worth_listing(walker, task))
            by_id.items[by_id.count++] =
                (typeof(*by_id.items)){task->id, task - polled->tasks.items};
        else if (task->root != ASCOPE_NONE)
            walker->table.frames.items[task->root].is_gone = true;
    }
    arena_check(builder->arena, vector_sort_by_key(&by_id));
    VECTOR_EACH (task, &by_id)
        add_task(builder, task->index);
}
