#include "target/spare_memory.h"

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/text.h"

#include <limits.h>

static const struct hierarchy {
    const char *mark; ///< before the group's path in /proc/self/cgroup
    const char *root, *limit, *usage;
    const char *droppable; ///< in memory.stat: cached files that the usage counts
} hierarchies[] = {
    {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "total_inactive_file "},
};

/// Copies the rest of the first line that has a mark. Empty if there is none.
static char *read_after(const char *folder, const char *name, const char *mark, char *rest)
{
    char path[2 * PATH_MAX], line[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    *rest = 0;
    while (file && fgets(line, sizeof line, file)) {
        const char *found = strstr(line, mark);
        if (found) {
            found += strlen(mark);
            snprintf(rest, PATH_MAX, "%.*s", (int)strcspn(found, "\n"), found);
            break;
        }
    }
    return rest;
}

static uint64_t read_number(const char *folder, const char *name, const char *mark, uint64_t absent)
{
    char text[PATH_MAX], *end;
    uint64_t number = strtoull(read_after(folder, name, mark, text), &end, 10);
    return end == text ? absent : number;
}

static uint64_t spare_in_groups(const struct hierarchy *hierarchy)
{
    char group[PATH_MAX], folder[PATH_MAX + 32];
    snprintf(folder, sizeof folder, "%s%s", hierarchy->root,
             read_after("/proc/self", "cgroup", hierarchy->mark, group));
    uint64_t spare = UINT64_MAX;
    for (; text_starts_with(folder, hierarchy->root); *strrchr(folder, '/') = 0) {
        uint64_t limit = read_number(folder, hierarchy->limit, "", UINT64_MAX);
        uint64_t used = read_number(folder, hierarchy->usage, "", 0);
        uint64_t droppable = read_number(folder, "memory.stat", hierarchy->droppable, 0);
        used -= MIN(used, droppable);
        spare = MIN(spare, limit - MIN(limit, used));
    }
    return spare;
}

uint64_t spare_memory(void)
{
    uint64_t spare = read_number("/proc", "meminfo", "MemAvailable:", UINT64_MAX >> 10) << 10;
    for (size_t i = 0; i < COUNT_OF(hierarchies); i++) {
        uint64_t in_groups = spare_in_groups(&hierarchies[i]);
        spare = MIN(spare, in_groups);
    }
    return spare;
}
