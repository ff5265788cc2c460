/// What each rule of a user's profiles does on a target.
#include "base/error.h"
#include "base/text.h"
#include "debuginfo/names.h"
#include "dialects/cpp/coroutine.h"
#include "dialects/profiled/frames.h"
#include "profiles/profiles.h"
#include "snapshot/recapture.h"

#include <inttypes.h>

struct checker {
    struct walker *walker;
    const struct ascope_snapshot *snapshot;
    struct binder *binder;
    void (*report)(void *context, const struct ascope_rule_report *rule);
    void *context;
};

static uint64_t count_sites(const struct checker *checker, const struct profile_node *node)
{
    uint64_t count = 0;
    for (size_t i = 0; i < checker->snapshot->frame_count; i++) {
        const struct ascope_site *site =
            &checker->snapshot->sites[checker->snapshot->frames[i].site];
        count += !node->text                   ? text_equals(site->wait, node_text(node, "reason"))
                 : node->key->kind == KEY_NAME ? name_is_within(site->function, node->text)
                                               : text_contains(site->file, node->text);
    }
    return count;
}

static uint64_t count_promises(const struct checker *checker, const struct profile_node *node)
{
    uint64_t count = 0;
    VECTOR_EACH (type, &checker->walker->catalog.types) {
        const struct promise_rule *rule =
            (*type)->dialect == &cpp_dialect ? ((struct coroutine *)*type)->promise_rule : NULL;
        count += rule && rule->types_count && rule->types[0] == node_text(node, "types");
    }
    return count;
}

static uint64_t count_types(const struct checker *checker, const struct profile_node *node)
{
    uint64_t count = 0;
    const struct type *type;
    NODE_EACH (name, node, "types")
        count +=
            name_index_find_type(&checker->binder->names, name->text, true, &type) != NAME_UNKNOWN;
    return count;
}

static uint64_t count_matches(const struct checker *checker, const struct profile_node *node)
{
    const struct profile_node *each = node_get(node, "each");
    uint64_t count =
        each ? count_matches(checker, each) : binder_outcome(checker->binder, node)->matches;
    NODE_EACH (coroutine, node, "coroutines")
        count += count_matches(checker, coroutine);
    return count;
}

static uint64_t count_in_state(const struct checker *checker, const struct profile_node *node)
{
    uint64_t count = 0;
    VECTOR_EACH (frame, &checker->walker->table.frames)
        count += profiled_state_node(frame->state) == node;
    return count;
}

/// The keys that are rules of their own. Any other shows only if it fails.
static const struct rule_form {
    const char *key;
    const char *unit;
    uint64_t (*count)(const struct checker *checker, const struct profile_node *node);
} rule_forms[] = {
    {"roots", "task", count_matches},
    {"each", "object", count_matches},
    {"calls", "object", count_matches},
    {"packed", "frame", count_matches},
    {"running_if", "task", count_matches},
    {"finished_if", "task", count_matches},
    {"ready_if", "task", count_matches},
    {"waiting_if", "task", count_matches},
    {"frames", "frame", count_matches},
    {"coroutines", "frame", count_matches},
    {"states", "frame", count_in_state},
    {"awaits", "object", count_matches},
    {"owns", "object", count_matches},
    {"parent", "object", count_matches},
    {"wait", "wait", count_matches},
    {"holds", "hold", count_matches},
    {"library_namespaces", "frame", count_sites},
    {"library_paths", "frame", count_sites},
    {"waits", "frame", count_sites},
    {"promises", "coroutine", count_promises},
    {"locks", "type", count_types},
};

static const struct rule_form *form_of(const struct profile_node *node)
{
    bool is_of_promise = text_equals(node->parent->key->name, "promises");
    for (size_t i = 0; i < COUNT_OF(rule_forms) && !is_of_promise && !node->is_empty; i++)
        if (text_equals(rule_forms[i].key, node->key->name))
            return &rule_forms[i];
    return NULL;
}

static const char *name_rule(struct arena *arena, const struct profile_node *node)
{
    const struct profile_node *first = node->first;
    while (first && !first->text)
        first = first->next;
    return node->text ? arena_format(arena, "%s: %s", node->key->name, node->text)
           : first
               ? arena_format(arena, "%s {%s: %s}", node->key->name, first->key->name, first->text)
               : node->key->name;
}

static bool has_failure(const struct checker *checker, const struct profile_node *node)
{
    bool has = binder_outcome(checker->binder, node)->failure;
    for (const struct profile_node *child = node->first; child && !has; child = child->next)
        has = !form_of(child) && has_failure(checker, child);
    return has;
}

static void check_node(const struct checker *checker, const struct profile_node *node,
                       uint32_t depth)
{
    struct arena *arena = &checker->walker->program.arena;
    const struct outcome *outcome = binder_outcome(checker->binder, node);
    const struct rule_form *form = form_of(node);
    struct ascope_rule_report report = {node->file,
                                        node->line,
                                        depth,
                                        name_rule(arena, node),
                                        .matches = form ? form->count(checker, node) : 0,
                                        .failure = outcome->failure,
                                        .remedy = outcome->remedy};
    if (!report.failure && outcome->fault)
        report.failure =
            arena_format(arena, "%s 0x%" PRIx64, outcome->fault, outcome->fault_address);
    report.outcome = report.failure && !outcome->is_optional ? ASCOPE_RULE_FAILED
                     : report.matches                        ? ASCOPE_RULE_MATCHED
                                                             : ASCOPE_RULE_UNUSED;
    report.matched = !report.matches && has_failure(checker, node)
                         ? "nothing, as a part of it fails"
                     : !report.matches ? "nothing"
                                       : arena_format(arena, "%" PRIu64 " %s%s", report.matches,
                                                      form->unit, report.matches == 1 ? "" : "s");
    bool is_shown = (form || report.failure) && !arena->failed;
    if (is_shown)
        checker->report(checker->context, &report);
    for (const struct profile_node *child = node->first; child; child = child->next)
        check_node(checker, child, depth + is_shown);
}

struct ascope_error *
ascope_profiles_check(const struct ascope_profiles *profiles, struct ascope_target *target,
                      void (*report)(void *context, const struct ascope_rule_report *rule),
                      void *context)
{
    if (!profiles_added(profiles, 0))
        return NULL;
    // A sample is one reading, so each object is counted once.
    CLEANUP(recapture_deinit) struct recapture recapture;
    recapture_init(&recapture, target,
                   (struct ascope_capture_options){.profiles = profiles, .is_sample = true});
    struct ascope_error *err = recapture_take(&recapture);
    struct walker *walker = recapture.walker;
    if (!walker || !walker->catalog.program)
        return err;
    struct profiled_program *program = profiled_program_of(&walker->catalog);
    struct checker checker = {walker, err ? &(struct ascope_snapshot){0} : recapture.snapshot,
                              program ? &program->binder : NULL, report, context};
    ascope_error_destroy(err);
    const struct profile_node *top;
    for (size_t i = 0; program && (top = profiles_added(profiles, i)); i++)
        for (const struct profile_node *node = top->first; node; node = node->next)
            check_node(&checker, node, 0);
    return walker->program.arena.failed ? error_no_memory() : NULL;
}
