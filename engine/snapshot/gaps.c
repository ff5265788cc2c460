/// The warnings of what a capture may have missed.
#include "base/error.h"
#include "dialects/opaque.h"
#include "snapshot/walker.h"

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

static void warn_of_hiding_modules(struct program *program, bool is_empty)
{
    VECTOR_EACH (module, &program->modules)
        // A stripped program has been told of.
        if ((*module != program->main || (*module)->lacks_local_symbols) &&
            module_may_hide_coroutines(*module, is_empty ? IS_PROGRAMS_OWN : HAS_THEIR_TYPES))
            program_warn(program, module_explain_hiding(*module));
}

/// Memory that was never touched is left out too, so this is no sign by itself.
static bool has_left_out_memory(const struct program *program)
{
    const struct ascope_target *target = program->target;
    VECTOR_EACH (mapping, &target->mappings)
        if (mapping->writable && !target_extent_at(target, mapping->range.start) &&
            !program_module_at(program, mapping->range.start))
            return true;
    return false;
}

static bool has_found_nothing(const struct walker *walker)
{
    VECTOR_EACH (frame, &walker->table.frames)
        if (!frame->is_gone)
            return false;
    return true;
}

void walker_warn_of_gaps(struct walker *walker)
{
    struct program *program = &walker->program;
    bool is_empty = has_found_nothing(walker);
    warn_of_hiding_modules(program, is_empty);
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
    else if (is_empty && walker->catalog.signatures.count && !walker->target->is_live &&
             has_left_out_memory(program))
        program_warn(program,
                     error_format(ASCOPE_BAD_INPUT,
                                  "if frames lie in memory that is marked MADV_DONTDUMP, or in a "
                                  "mapped file, read the running process",
                                  "%s leaves out some writable memory, so tasks may be missing",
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
