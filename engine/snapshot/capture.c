/// The stages of a capture, in order.
#include "base/error.h"
#include "runtimes/scan.h"
#include "snapshot/builder.h"

static void report_stage(const struct walker *walker, const char *stage)
{
    if (walker->options->progress)
        walker->options->progress(walker->options->progress_context, stage, 0);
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
    walker_warn_of_gaps(walker);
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
