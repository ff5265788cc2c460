#include "checkup/verdicts.h"
#include "debuginfo/debug_files.h"
#include "debuginfo/rust_entries.h"
#include "debuginfo/symbols.h"
#include "debuginfo/units.h"
#include "dialects/catalog.h"
#include "dialects/cpp/coroutine.h"
#include "runtimes/task_headers.h"
#include "snapshot/recapture.h"

#include <awaitscope/abi.h>

static void add_item(struct arena *arena, const char **list, const char *item)
{
    if (item)
        *list = *list ? arena_format(arena, "%s, %s", *list, item) : item;
}

static const char *count_coroutines(const struct catalog *catalog, const struct module *module,
                                    const struct cpp_compiler *compiler)
{
    size_t count = 0;
    VECTOR_EACH (type, &catalog->types)
        count += (*type)->module == module && (*type)->dialect == &cpp_dialect &&
                 ((const struct coroutine *)*type)->compiler == compiler;
    return count ? arena_format(&catalog->program->arena, "%zu C++ coroutine%s from %s", count,
                                count == 1 ? "" : "s", compiler->name)
                 : NULL;
}

/// NULL if the module has nothing that we know.
static const char *list_runtimes(const struct catalog *catalog, struct module *module)
{
    struct arena *arena = &catalog->program->arena;
    const char *list = NULL;
    for (size_t i = 0; cpp_compilers[i]; i++)
        add_item(arena, &list, count_coroutines(catalog, module, cpp_compilers[i]));
    if (list && module_has_symbol_with(module, "4asio9awaitable"))
        add_item(arena, &list, "Asio");
    if (module_find_note(module, ASCOPE_NOTE_NAME, ASCOPE_NOTE_REGISTRY))
        add_item(arena, &list, "the hooks' tables");
    if (module->has_rust || (!module->is_system && module->is_stripped && rust_is_in_file(module)))
        add_item(arena, &list, "Rust");
    for (size_t i = 0; module->has_rust && header_runtimes[i]; i++)
        if (module_has_symbol_with(module, header_runtimes[i]->mangled_part))
            add_item(arena, &list, header_runtimes[i]->name);
    return list;
}

static const char *describe_debug_info(struct module *module, bool is_needed, bool *is_whole)
{
    struct arena *arena = &module->program->arena;
    // Unpacking the DWARF of a library that has no coroutines would only take time.
    bool is_own = elf_has_dwarf(module->elf);
    bool is_there = is_own || elf_has_dwarf(module_debug_file(module)->elf);
    *is_whole = is_there && (!is_needed || module_dwarf(module));
    if (!is_there)
        return module->is_stripped ? "no symbols or debug info" : "symbols, but no debug info";
    if (!*is_whole)
        return "debug info that cannot be read";

    size_t split = is_needed ? module_count_split_units(module) : 0;
    size_t missing = module->missing_split_units;
    *is_whole = !missing;
    const char *text = is_own || !module->debug_path
                           ? "debug info"
                           : arena_format(arena, "debug info in %s", module->debug_path);
    if (text && split + missing)
        text = arena_format(arena, "%s with %zu of %zu split units", text, split, split + missing);
    return text ? text : "";
}

static void check_module(const struct catalog *catalog, struct module *module,
                         const struct ascope_check_listener *listener)
{
    const char *found = list_runtimes(catalog, module);
    bool is_needed = found || module == catalog->program->main, is_whole;
    const char *debug_info = describe_debug_info(module, is_needed, &is_whole);
    // Coroutines cannot be seen in a stripped library, so it may well have some.
    bool is_lacking = !is_whole && (is_needed || (module->is_stripped && !module->is_system) ||
                                    module_may_hide_coroutines(module, IS_PROGRAMS_OWN));
    check_report(listener, is_lacking ? ASCOPE_LIMITED : ASCOPE_WORKS, module->path,
                 is_lacking
                     ? "install its debug package, pass --debug-dir, set DEBUGINFOD_URLS, or "
                       "build it with -g"
                     : NULL,
                 "%s%s%s", debug_info, found ? "; " : "", found ? found : "");
}

static void check_tasks(const struct ascope_snapshot *snapshot,
                        const struct ascope_check_listener *listener)
{
    size_t unverified = 0;
    for (size_t i = 0; i < snapshot->task_count; i++)
        unverified +=
            snapshot->tasks[i].frames.count &&
            snapshot->frames[snapshot->tasks[i].frames.first].marks & ASCOPE_MARK_UNVERIFIED;
    if (unverified)
        check_report(listener, ASCOPE_LIMITED, "tasks",
                     "name the pool that their frames come from in a --profile, or use malloc",
                     "%zu were read, of which %zu cannot be told from freed memory",
                     snapshot->task_count, unverified);
    else
        check_passes(listener, "tasks", "%zu %s read", snapshot->task_count,
                     snapshot->task_count == 1 ? "was" : "were");
}

static void check_program(struct walker *walker, const struct ascope_error *failure,
                          const struct ascope_check_listener *listener)
{
    VECTOR_EACH (module, &walker->program.modules)
        if ((*module)->file.elf && walker->catalog.program)
            check_module(&walker->catalog, *module, listener);
    VECTOR_EACH (warning, &walker->program.warnings)
        if (!failure || strcmp(failure->cause, warning->cause) != 0)
            check_report(listener, ASCOPE_LIMITED, "warning", warning->remedy, "%s",
                         warning->cause);
}

static void check_rule(void *listener, const struct ascope_rule_report *rule)
{
    char subject[PATH_MAX];
    snprintf(subject, sizeof subject, "%s:%u", basename(rule->file), rule->line);
    check_report(listener, rule->outcome == ASCOPE_RULE_FAILED ? ASCOPE_FAILS : ASCOPE_WORKS,
                 subject, rule->remedy, "%*s%s: %s%s", (int)rule->depth * 2, "", rule->rule,
                 rule->failure ? "" : "matched ", rule->failure ?: rule->matched);
}

static void check_target(struct ascope_target *target, const struct ascope_profiles *profiles,
                         const struct ascope_check_listener *listener)
{
    check_passes(listener, "access", "%s can be read%s", target->label,
                 target->root ? ", and has a file system of its own" : "");
    // This keeps the program even if the capture fails.
    CLEANUP(recapture_deinit) struct recapture recapture;
    recapture_init(&recapture, target, (struct ascope_capture_options){.profiles = profiles});
    struct ascope_error *err = recapture_take(&recapture);
    if (recapture.walker)
        check_program(recapture.walker, err, listener);
    if (err)
        check_report_error(listener, ASCOPE_FAILS, "tasks", err);
    else
        check_tasks(recapture.snapshot, listener);
    if (recapture.walker && recapture.walker->catalog.program &&
        (err = ascope_profiles_check(profiles, target, check_rule, (void *)listener)))
        check_report_error(listener, ASCOPE_FAILS, "profiles", err);
}

static void check_file(struct ascope_source *source, const struct ascope_check_listener *listener)
{
    struct ascope_snapshot *snapshot = NULL;
    struct ascope_error *err = ascope_source_capture(source, NULL, &snapshot);
    if (err) {
        check_report_error(listener, ASCOPE_FAILS, "tasks", err);
        return;
    }
    for (size_t i = 0; i < snapshot->warning_count; i++)
        check_report(listener, ASCOPE_LIMITED, "warning", snapshot->warnings[i].remedy, "%s",
                     snapshot->warnings[i].cause);
    check_tasks(snapshot, listener);
    ascope_snapshot_destroy(snapshot);
}

void ascope_check_source(struct ascope_source *source, const struct ascope_check_listener *listener)
{
    struct ascope_target *target = ascope_source_target(source);
    if (target)
        check_target(target, ascope_source_profiles(source), listener);
    else
        check_file(source, listener);
}
