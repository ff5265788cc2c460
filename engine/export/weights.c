#include "export/weights.h"

#include "base/clock.h"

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
