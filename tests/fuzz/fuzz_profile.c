/// A profile is read, and if it has roots, applied to the core of the program that the seeds
/// describe.
#include "profiles/document.h"
#include "profiles/profiles.h"
#include "specimen.h"

static void check_rule(void *context __attribute__((unused)), const struct ascope_rule_report *rule)
{
    require(rule->rule && rule->matched && rule->line, "a rule's report is not whole");
    require(rule->outcome != ASCOPE_RULE_FAILED || rule->failure, "a rule failed with no cause");
}

static void apply_profiles(const struct ascope_profiles *profiles)
{
    struct ascope_target *target = specimen_open();
    struct ascope_snapshot *snapshot = NULL;
    struct ascope_capture_options options = {.profiles = profiles, .locals = true};
    struct ascope_error *err = ascope_capture(target, &options, &snapshot);
    if (!err)
        check_reports(snapshot);
    ascope_error_destroy(err);
    ascope_snapshot_destroy(snapshot);
    require_success(ascope_profiles_check(profiles, target, check_rule, NULL));
    ascope_target_destroy(target);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ascope_profiles *profiles;
    require_success(ascope_profiles_create(&profiles));
    struct ascope_error *err = profiles_add_text(profiles, "input", (const char *)data, size);
    if (!err && node_get(profiles_added(profiles, 0), "roots"))
        apply_profiles(profiles);
    ascope_error_destroy(err);
    ascope_profiles_destroy(profiles);
    return 0;
}
