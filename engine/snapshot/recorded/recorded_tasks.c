/// Reading each recorded task's frames between two readings of its record. If those agree, the task
/// did not move in between.
#include "base/pages.h"
#include "snapshot/builder.h"
#include "snapshot/descent.h"
#include "snapshot/recorded/recorded.h"

static bool recorded_init(struct walker *walker)
{
    struct recorded *recorded = walker->recorded;
    tables_init(&recorded->tables, &walker->program);
    tables_read(&recorded->tables, ASCOPE_TABLE_TASKS, &recorded->entries);
    size_t count = recorded->entries.count;
    recorded->tasks = allocate_array(count, sizeof *recorded->tasks);
    recorded->details = allocate_array(count, sizeof *recorded->details);
    if (!walker_check(walker, arena_keep(walker->kept, recorded->details) && recorded->details &&
                                  recorded->tasks))
        recorded->entries.count = 0;
    page_warmer_add(&walker->program.warmer, recorded->details, count, sizeof *recorded->details);
    for (size_t i = 0; i < recorded->entries.count; i++)
        recorded->tasks[i] =
            (struct recorded_task){ASCOPE_NONE, ASCOPE_NONE, .predates_sample = true};
    return recorded->tables.registries.count;
}

static void recorded_deinit(struct walker *walker)
{
    struct recorded *recorded = walker->recorded;
    tables_deinit(&recorded->tables);
    free(recorded->entries.items);
    free(recorded->tasks);
    free(recorded->listed_waits.items);
}

static void recorded_claim_scanned(struct walker *walker)
{
    struct recorded *recorded = walker->recorded;
    struct found_frame *frame = NULL;
    for (size_t i = 0; i < recorded->entries.count; i++) {
        const struct table_entry *entry = &recorded->entries.items[i];
        struct ascope_frame_reference own = entry_frame(entry);
        frame = frame_table_find(&walker->table, own.address, frame);
        if (frame && own.type && own.type != frame->state->type->resume.start)
            continue;
        // A finished task's frame may have been freed, and another made in its place.
        if (!frame || frame->is_recorded || entry_state(entry) == ASCOPE_RECORD_FINISHED)
            continue;
        frame->is_recorded = true;
        frame->is_doubtful = false;
        recorded->tasks[i].root = walker_index(walker, frame);
        recorded->tasks[i].is_scanned = true;
    }
}

/// A runtime may name any frame of a task. But one that another task awaits is a task of its own.
static void find_scanned_root(struct walker *walker, struct recorded_task *task)
{
    struct found_frame *frame = &walker->table.frames.items[task->root], *root = frame;
    while (root->link && (root == frame || !root->is_recorded))
        root = walker_parent(walker, root);
    if (root != frame && root->is_recorded) {
        walker_set_parent(walker, frame, NULL, LINK_NONE);
        root = frame;
    }
    root->is_recorded = true;
    root->marks &= ~ASCOPE_MARK_UNVERIFIED;
    task->is_scanned = !root->is_gone;
    task->root = root->is_gone ? ASCOPE_NONE : walker_index(walker, root);
}

/// NULL if the frame's first word is to say.
static struct frame_type *root_type(struct walker *walker, const struct table_entry *entry)
{
    uint64_t key = entry_frame(entry).type;
    return key ? catalog_keyed_type(&walker->catalog, key) : NULL;
}

static uint32_t add_bare_root(struct walker *walker, const struct table_entry *entry)
{
    enum ascope_record_state state = entry_state(entry);
    bool is_finished = state == ASCOPE_RECORD_FINISHED;
    return walker_add_bare_frame(walker, entry_frame(entry).address,
                                 catalog_keyed_type(&walker->catalog, entry_frame(entry).type),
                                 is_finished                      ? ASCOPE_SITE_DONE
                                 : state == ASCOPE_RECORD_RUNNING ? ASCOPE_SITE_RUNNING
                                                                  : ASCOPE_SITE_AWAIT,
                                 is_finished ? 0 : ASCOPE_MARK_INCOMPLETE);
}

static void drop_frames(struct walker *walker, struct recorded_task *task)
{
    if (task->is_scanned || task->root == ASCOPE_NONE)
        return;
    walker->table.frames.items[task->root].is_gone = true;
    task->root = task->resumed_frame = ASCOPE_NONE;
}

struct listed_tasks {
    struct walker *walker;
    const uint32_t *indices;
};

static size_t prepare_walks(void *context, struct ascope_span span, struct task_walk *walks)
{
    const struct listed_tasks *listed = context;
    struct walker *walker = listed->walker;
    struct task_walk *walk = walks;
    for (uint32_t i = span.first; i < span.first + span.count; i++) {
        const struct table_entry *entry = &walker->recorded->entries.items[listed->indices[i]];
        struct recorded_task *task = &walker->recorded->tasks[listed->indices[i]];
        drop_frames(walker, task);
        task->has_missed = false;
        task->is_steady = true;
        task->is_walked = !task->is_scanned && entry_state(entry) != ASCOPE_RECORD_FINISHED &&
                          entry_frame(entry).address;
        task->was_running |= entry_state(entry) == ASCOPE_RECORD_RUNNING;
        task->has_labels = entry->task.name || entry->task.context || entry_wait_list(entry);
        if (!task->is_walked)
            continue;
        *walk = (struct task_walk){entry_frame(entry).address, root_type(walker, entry)};
        if (entry_state(entry) == ASCOPE_RECORD_RUNNING)
            walk->resumed = entry->task.resumed ? entry->task.resumed : walk->address;
        walk++;
    }
    return walk - walks;
}

static void take_walks(void *context, struct ascope_span span, const struct task_walk *walk)
{
    const struct listed_tasks *listed = context;
    for (uint32_t i = span.first; i < span.first + span.count; i++) {
        struct recorded_task *task = &listed->walker->recorded->tasks[listed->indices[i]];
        if (!task->is_walked)
            continue;
        task->root = walk->root;
        task->resumed_frame = walk->resumed_frame;
        task->has_missed = walk++->has_missed;
    }
}

static void read_tasks(struct walker *walker, const index_vector *indices)
{
    walker_descend_all(walker,
                       &(struct walk_source){indices->count, prepare_walks, take_walks,
                                             &(struct listed_tasks){walker, indices->items}});
    AUTO_VECTOR index_vector labelled = {0};
    VECTOR_EACH (index, indices)
        if (walker->recorded->tasks[*index].has_labels)
            walker_check(walker, vector_push(&labelled, *index));
    recorded_read_labels(walker, labelled.items, labelled.count);
}

/// Reads the records again, and leaves in `indices` the tasks that are still there and not steady.
static void keep_unsteady(struct walker *walker, index_vector *indices)
{
    struct recorded *recorded = walker->recorded;
    tables_read_again(&recorded->tables, ASCOPE_TABLE_TASKS, recorded->entries.items,
                      indices->items, indices->count);
    size_t kept = 0;
    VECTOR_EACH (index, indices) {
        const struct table_entry *entry = &recorded->entries.items[*index];
        struct recorded_task *task = &recorded->tasks[*index];
        if (entry->has_changed) {
            task->is_steady = task->predates_listing = task->predates_sample = false;
            task->has_outrun_scan = task->is_scanned;
        }
        task->is_steady &= !task->has_missed || task->predates_listing;
        if (task->is_steady)
            continue;
        drop_frames(walker, task);
        struct ascope_task_details *details = &recorded->details[*index];
        *details =
            entry->has_new_labels || task->has_missed
                ? (struct ascope_task_details){0}
                : (struct ascope_task_details){.name = details->name, .context = details->context};
        if (!entry->is_gone)
            indices->items[kept++] = *index;
    }
    indices->count = kept;
}

static bool has_missed(const struct walker *walker, uint32_t task)
{
    return walker->recorded->tasks[task].has_missed;
}

static void note_relisting(struct walker *walker, uint32_t task)
{
    walker->recorded->tasks[task].predates_listing = true;
}

static const struct task_reader reader = {read_tasks, keep_unsteady, has_missed, note_relisting};

/// Tasks that have begun a run since the threads were sampled get one more chance at a native
/// stack.
static void sample_again(struct walker *walker)
{
    struct recorded *recorded = walker->recorded;
    AUTO_VECTOR index_vector running = {0};
    bool is_needed = false;
    for (uint32_t i = 0; i < recorded->entries.count; i++) {
        const struct table_entry *entry = &recorded->entries.items[i];
        if (entry->is_gone || entry_state(entry) != ASCOPE_RECORD_RUNNING ||
            !recorded->tasks[i].is_steady)
            continue;
        is_needed |= !recorded->tasks[i].predates_sample && !recorded->tasks[i].is_scanned;
        walker_check(walker, vector_push(&running, i));
    }
    // The scan's running frames refer to the stacks as they are.
    if (!is_needed || walker->activations.count)
        return;
    struct ascope_error *err = walker_unwind_threads(walker);
    AUTO_FREE struct table_entry *later = calloc(running.count, sizeof *later);
    if (!walker_check(walker, later))
        running.count = 0;
    for (size_t i = 0; i < running.count; i++)
        later[i] = recorded->entries.items[running.items[i]];
    tables_read_again(&recorded->tables, ASCOPE_TABLE_TASKS, later, NULL, running.count);
    for (size_t i = 0; i < running.count; i++)
        recorded->tasks[running.items[i]].predates_sample = !err && !later[i].has_changed;
    ascope_error_destroy(err);
}

static void recorded_walk(struct walker *walker)
{
    struct recorded *recorded = walker->recorded;
    size_t count = recorded->entries.count;
    AUTO_VECTOR index_vector pending = {0};
    if (!count || !walker_check(walker, vector_reserve(&pending, count)))
        return;
    for (uint32_t i = 0; i < count; i++) {
        pending.items[pending.count++] = i;
        if (recorded->tasks[i].is_scanned)
            find_scanned_root(walker, &recorded->tasks[i]);
    }
    read_tasks(walker, &pending);
    const struct motion_operations *motion = walker->target->motion;
    if (motion && !motion->has_rested(walker->target)) {
        walker_retry(walker, &reader, &pending);
        sample_again(walker);
    }
    // A task that would not hold still has only its outermost function.
    for (size_t i = 0; i < count; i++)
        if (recorded->tasks[i].root == ASCOPE_NONE && !recorded->entries.items[i].is_gone)
            recorded->tasks[i].root = add_bare_root(walker, &recorded->entries.items[i]);
    if (!walker->program.arena.failed)
        recorded_splice(walker);
}

const struct runtime recorded_runtime = {
    .state_size = sizeof(struct recorded),
    .init = recorded_init,
    .claim_scanned = recorded_claim_scanned,
    .walk = recorded_walk,
    .build = recorded_build,
    .drop_stale_locals = recorded_drop_stale_locals,
    .deinit = recorded_deinit,
};
