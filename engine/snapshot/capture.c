/// The stages of a capture, in order.
#include "base/error.h"
#include "dialects/opaque.h"
#include "runtimes/scan.h"
#include "snapshot/builder.h"

#define LIST_RUNTIME(name) &name##_runtime,
const struct runtime *const runtimes[] = {RUNTIMES(LIST_RUNTIME) NULL};

static void report_stage(const struct walker *walker, const char *stage)
{
    if (walker->options->progress)
        walker->options->progress(walker->options->progress_context, stage, 0);
}

static void drop_stacks(struct walker *walker)
{
    VECTOR_EACH (stack, &walker->stacks)
        native_stack_deinit(stack);
    walker->stacks.count = 0;
}

struct ascope_error *walker_unwind_threads(struct walker *walker)
{
    struct ascope_target *target = walker->target;
    drop_stacks(walker);
    struct ascope_error *err = target->motion ? target->motion->sample_threads(target) : NULL;
    if (err)
        return err;
    VECTOR_EACH (thread, &target->threads) {
        if (!vector_push(&walker->stacks, {.thread = thread}))
            return error_no_memory();
        native_stack_unwind(vector_last(&walker->stacks), &walker->program);
    }
    return NULL;
}

static void warn_of_module(struct program *program, const struct module *module)
{
    program_warn(
        program,
        error_format(ASCOPE_NO_DEBUG_INFO,
                     "build it with -g, or install its debug package; optimization can stay",
                     "%s has no debug info for its coroutines, or only line tables, so lines, "
                     "locals or callers may be missing",
                     module->path));
}

/// A key that was read from a freed frame may point into any module, so only the frames that are
/// listed count.
static void warn_of_opaque_frames(struct walker *walker)
{
    CLEANUP(word_map_deinit) struct word_map warned = {0};
    VECTOR_EACH (frame, &walker->table.frames) {
        const struct frame_type *type = frame->is_gone ? NULL : frame->state->type;
        if (!type || !type_is_opaque(type) || type->has_debug_info ||
            word_map_get(&warned, (uintptr_t)type->module))
            continue;
        const struct found_frame *root = frame;
        while (root->link)
            root = walker_parent(walker, root);
        if (!root->is_gone &&
            walker_check(walker, word_map_set(&warned, (uintptr_t)type->module, true)))
            warn_of_module(&walker->program, type->module);
    }
}

static void warn_of_gaps(struct walker *walker)
{
    struct program *program = &walker->program;
    if (walker->target->is_truncated)
        program_warn(
            program,
            error_format(ASCOPE_BAD_INPUT,
                         "take the core again, with room on the disk and `ulimit -c unlimited`",
                         "%s is truncated, so tasks may be missing", walker->target->label));
    else if (target_lacks_private_memory(walker->target))
        program_warn(
            program,
            error_format(ASCOPE_BAD_INPUT,
                         "write 0x33 to /proc/PID/coredump_filter, and take the core again",
                         "%s was written without the process's own memory, so tasks may be missing",
                         walker->target->label));
    VECTOR_EACH (thread, &walker->target->threads)
        if (!thread->has_exited && !thread->registers.known)
            program_warn(program, error_format(ASCOPE_SYSTEM, "try again, or use --stop",
                                               "a busy thread could not be sampled, so a task that "
                                               "it runs is shown at its last await"));
    bool has_opaque_gap = false;
    VECTOR_EACH (type, &walker->catalog.types) {
        if (!(*type)->is_described || (*type)->has_debug_info)
            continue;
        if (type_is_opaque(*type))
            has_opaque_gap = true;
        else
            warn_of_module(program, (*type)->module);
    }
    if (has_opaque_gap)
        warn_of_opaque_frames(walker);
}

static void link_scanned_frames(struct walker *walker)
{
    const struct motion_operations *motion = walker->target->motion;
    walker_drop_freed(walker);
    frame_table_compact(&walker->table);
    walker_link(walker, (struct frame_subset){.count = walker->table.frames.count});
    if (motion && !walker->options->is_sample && !motion->has_rested(walker->target))
        walker_keep_steady(walker);
    walker_find_running(walker);
    for (size_t i = 0; runtimes[i]; i++)
        if (runtimes[i]->claim_scanned)
            runtimes[i]->claim_scanned(walker);
    walker_settle_doubts(walker);
    walker_link_asio_branches(walker);
    walker_mark_bad_links(walker);
}

/// Fails if nothing in the program could lead to a task.
static struct ascope_error *check_prospects(struct walker *walker, bool has_runtime)
{
    struct program *program = &walker->program;
    if (has_runtime || (walker->catalog.signatures.count && !program->main->is_stripped))
        return NULL;
    if (walker->catalog.signatures.count) {
        program_warn(program, catalog_explain_emptiness(&walker->catalog));
        return NULL;
    }
    VECTOR_EACH (warning, &program->warnings)
        if (warning->code == ASCOPE_UNSUPPORTED || warning->code == ASCOPE_NO_DEBUG_INFO ||
            (warning->code == ASCOPE_BAD_INPUT && walker->catalog.profiled))
            return error_format(warning->code, warning->remedy, "%s", warning->cause);
    return catalog_explain_emptiness(&walker->catalog);
}

static struct ascope_error *walk(struct walker *walker)
{
    struct ascope_target *target = walker->target;
    const struct motion_operations *motion = target->motion;
    report_stage(walker, "reading symbols");
    struct ascope_error *err = motion ? motion->refresh(target) : NULL;
    if (!err && !walker->program.main && !(err = program_init(&walker->program, target)))
        err = catalog_init(&walker->catalog, &walker->program, walker->options->profiles);
    if (err)
        return err;
    bool has_runtime = false;
    for (size_t i = 0; runtimes[i]; i++)
        has_runtime |= runtimes[i]->init(walker);
    bool can_scan = walker->catalog.signatures.count;
    if ((err = check_prospects(walker, has_runtime)) ||
        (can_scan && (err = scan_for_frames(&walker->table, walker->options))) ||
        (err = walker_unwind_threads(walker)))
        return err;

    report_stage(walker, "linking frames");
    if (can_scan)
        link_scanned_frames(walker);
    for (size_t i = 0; runtimes[i]; i++)
        runtimes[i]->walk(walker);
    warn_of_gaps(walker);
    if (frame_table_has_failed(&walker->table) || target->arena.failed)
        return error_no_memory();
    return motion ? motion->check_alive(target) : NULL;
}

struct ascope_error *walker_capture(struct walker *walker, struct ascope_target *target,
                                    const struct ascope_capture_options *options,
                                    struct stored_snapshot *stored)
{
    walker->options = options;
    walker->target = target;
    walker->kept = &stored->arena;
    frame_table_init(&walker->table, &walker->catalog);
    struct ascope_error *err = walk(walker);
    if (err)
        page_warmer_stop(&walker->program.warmer);
    // What seems to be missing from the program may only have failed to load.
    if (err && (walker->program.arena.failed || target->arena.failed)) {
        ascope_error_destroy(err);
        return error_no_memory();
    }
    if (err)
        return err;
    report_stage(walker, options->locals ? "reading locals" : "listing tasks");
    return snapshot_build(walker, stored);
}

static void release(struct walker *walker)
{
#define FREE_STATE(name) free(walker->name);
    RUNTIMES(FREE_STATE)
    free(walker);
}

struct walker *walker_create(void)
{
    struct walker *walker = aligned_alloc(_Alignof(struct walker), sizeof *walker);
    if (!walker)
        return NULL;
    *walker = (struct walker){0};
    bool is_whole = true;
#define ALLOCATE_STATE(name) is_whole &= !!(walker->name = calloc(1, name##_runtime.state_size));
    RUNTIMES(ALLOCATE_STATE)
    if (is_whole)
        return walker;
    release(walker);
    return NULL;
}

void walker_forget(struct walker *walker)
{
    drop_stacks(walker);
    free(walker->stacks.items);
    for (size_t i = 0; runtimes[i]; i++)
        runtimes[i]->deinit(walker);
    free(walker->waits.items);
    free(walker->context_values.items);
    free(walker->activations.items);
    word_map_deinit(&walker->activation_of);
    word_map_deinit(&walker->link_members);
    word_map_deinit(&walker->kept_guests);
    word_map_deinit(&walker->thrown_beside);
    frame_table_deinit(&walker->table);
#define ZEROED_STATE(name) .name = memset(walker->name, 0, name##_runtime.state_size),
    *walker = (struct walker){
        .program = walker->program, .catalog = walker->catalog, RUNTIMES(ZEROED_STATE)};
}

void walker_destroy(struct walker *walker)
{
    if (!walker)
        return;
    walker_forget(walker);
    catalog_deinit(&walker->catalog);
    program_deinit(&walker->program);
    release(walker);
}

void ascope_snapshot_destroy(struct ascope_snapshot *snapshot)
{
    struct stored_snapshot *stored = (struct stored_snapshot *)snapshot;
    if (!stored)
        return;
    walker_destroy(stored->walker);
    arena_deinit(&stored->arena);
    free(stored);
}
