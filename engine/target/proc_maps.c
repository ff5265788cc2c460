#include "target/proc_maps.h"

#include "base/text.h"

#include <inttypes.h>

bool target_add_mapping(struct ascope_target *target, char *line)
{
    struct mapping mapping = {0};
    char permissions[5];
    int path_at = 0;
    // NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &mapping.range.start,
               &mapping.range.end, permissions, &mapping.file_offset, &path_at) < 4)
        return true;
    mapping.is_guard = permissions[0] != 'r';
    mapping.writable = permissions[0] == 'r' && permissions[1] == 'w';
    mapping.shared = permissions[3] == 's';
    if (line[path_at] == '/') {
        line[strcspn(line, "\n")] = 0;
        mapping.path = arena_string(&target->arena, line + path_at);
    }
    return !target->arena.failed && vector_push(&target->mappings, mapping);
}

bool mapping_is_device(const struct mapping *mapping)
{
    // Shared anonymous memory passes for /dev/zero.
    return text_starts_with(mapping->path, "/dev/") &&
           !text_starts_with(mapping->path, "/dev/shm/") &&
           !text_starts_with(mapping->path, "/dev/zero") &&
           !text_starts_with(mapping->path, "/dev/hugepages");
}
