/// A line for each stack: its frames from the root down, and a count or microseconds.
#include "base/clock.h"
#include "base/text.h"
#include "export/weights.h"

#include <inttypes.h>

static void write_frame(FILE *out, const char *text)
{
    for (const char *end; *(end = strchrnul(text, ';')); text = end + 1) {
        text_write_escaped(out, text, end - text, 0);
        fputs("\\x3b", out);
    }
    ascope_write_escaped(out, text);
}

static bool folded_write_profile(const struct stack_profile *profile, FILE *out)
{
    uint64_t unit = profile->unit == PROFILE_TASKS ? 1 : MICROSECOND;
    VECTOR_EACH (entry, &profile->entries) {
        struct label_text label;
        uint32_t sites[DEEPEST_PROFILE_STACK];
        for (size_t i = stack_profile_sites(profile, entry->node, sites); i--;) {
            stack_profile_site_label(profile, sites[i], &label);
            write_frame(out, label.text);
            fputs(i || entry->activity.state ? ";" : "", out);
        }
        stack_profile_activity_label(entry->activity, &label);
        write_frame(out, label.text);
        fprintf(out, " %" PRIu64 "\n", (entry->weight + unit - 1) / unit);
    }
    return true;
}

const struct ascope_format folded_format = {"folded", .write_profile = folded_write_profile};
