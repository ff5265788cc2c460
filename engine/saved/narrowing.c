#include "saved/narrowing.h"

#include "base/error.h"

static void drop_holds_of_causes(struct ascope_snapshot *snapshot)
{
    struct ascope_resource *resources = (struct ascope_resource *)snapshot->resources;
    struct ascope_hold *holds = (struct ascope_hold *)snapshot->holds;
    size_t kept = 0;
    for (size_t i = 0; i < snapshot->hold_count; i++) {
        resources[holds[i].resource].holds = (struct ascope_span){0};
        if (!holds[i].is_for_causes)
            holds[kept++] = holds[i];
    }
    // The holds of a resource are next to each other, so this finds the same spans again.
    for (size_t i = snapshot->hold_count = kept; i--;) {
        struct ascope_span *span = &resources[holds[i].resource].holds;
        *span = (struct ascope_span){i, span->first == i + 1 ? span->count + 1 : 1};
    }
}

static void drop_causes(struct ascope_snapshot *snapshot)
{
    snapshot->has_causes = false;
    snapshot->finding_count = snapshot->symptom_count = 0;
    drop_holds_of_causes(snapshot);
    // Without a runtime, it takes the search for causes to tell that a task is ready.
    struct ascope_task *tasks = (struct ascope_task *)snapshot->tasks;
    for (size_t i = 0; i < snapshot->task_count; i++)
        if (tasks[i].state == ASCOPE_TASK_READY && !tasks[i].details)
            tasks[i].state = ASCOPE_TASK_SUSPENDED;
}

static bool has_history(const struct ascope_snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->task_count; i++)
        if (snapshot->tasks[i].details && snapshot->tasks[i].details->history_count)
            return true;
    return false;
}

static void warn(struct ascope_snapshot *snapshot, struct arena *arena, const char *name,
                 const char *lacking, const char *remedy)
{
    size_t count = snapshot->warning_count;
    struct ascope_error *warnings = arena_allocate(arena, (count + 1) * sizeof *warnings);
    if (!warnings)
        return;
    if (count)
        memcpy(warnings, snapshot->warnings, count * sizeof *warnings);
    warnings[count] = (struct ascope_error){
        ASCOPE_NOT_FOUND, arena_format(arena, "%s was saved without %s", name, lacking), remedy};
    snapshot->warnings = warnings;
    snapshot->warning_count++;
}

struct ascope_error *snapshot_narrow(struct ascope_snapshot *snapshot, struct arena *arena,
                                     const char *name, const struct ascope_capture_options *options)
{
    if (options->causes && !snapshot->has_causes)
        return error_format(ASCOPE_NOT_FOUND, "save it again, with `awaitscope save`",
                            "%s was saved without a search for causes", name);
    if (!options->causes && snapshot->has_causes)
        drop_causes(snapshot);
    if (options->locals && snapshot->lacks_locals)
        warn(snapshot, arena, name, "locals", "`awaitscope save --locals` keeps them");
    if (options->threads && !snapshot->has_threads)
        warn(snapshot, arena, name, "its threads' stacks", "`awaitscope save` keeps them");
    if (options->history && !has_history(snapshot))
        warn(snapshot, arena, name, "recorded events, so tasks have no history",
             "the program's runtime must call awaitscope's hooks");
    return arena->failed ? error_no_memory() : NULL;
}
