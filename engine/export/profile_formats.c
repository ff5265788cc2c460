#include "export/profile_formats.h"

#include "base/clock.h"
#include "export/formats.h"

#include <inttypes.h>

void label_append_weight(struct label_text *label, enum profile_unit unit, uint64_t weight)
{
    if (unit == PROFILE_TASKS) {
        label_append(label, "%" PRIu64 " task%s", weight, weight == 1 ? "" : "s");
        return;
    }
    // In whole numbers, since a debugger's locale would change the decimal point.
    uint64_t scale = weight >= SECOND ? SECOND : weight >= MILLISECOND ? MILLISECOND : MICROSECOND;
    label_append(label, "%" PRIu64 ".%02" PRIu64 "%s", weight / scale, weight % scale * 100 / scale,
                 scale == SECOND        ? "s"
                 : scale == MILLISECOND ? "ms"
                                        : "us");
}

/// Each branch of a task counts once.
static bool write_report(const struct report *report,
                         bool (*write)(const struct stack_profile *profile, FILE *out))
{
    CLEANUP(stack_profile_deinit)
    struct stack_profile profile = {.unit = PROFILE_TASKS,
                                    .keeps_libraries = report->options->full,
                                    .is_like_go = report->options->is_like_go,
                                    .program = report->snapshot->program,
                                    .pid = report->snapshot->pid};
    VECTOR_EACH (cohort, &report->tree.cohorts)
        stack_profile_add_cohort(&profile, &report->tree, cohort, 1);
    stack_profile_finish(&profile);
    return !profile.arena.failed && write(&profile, report->out);
}

static bool folded_write_report(const struct report *report)
{
    return write_report(report, folded_write_profile);
}

static bool pprof_write_report(const struct report *report)
{
    return write_report(report, pprof_write_profile);
}

static bool svg_write_report(const struct report *report)
{
    return write_report(report, svg_write_profile);
}

const struct ascope_format folded_format = {"folded", folded_write_report};
const struct ascope_format pprof_format = {"pprof", pprof_write_report};
const struct ascope_format svg_format = {"svg", svg_write_report};
