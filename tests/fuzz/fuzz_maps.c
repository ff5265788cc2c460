/// What a debugger passes on of a remote process: its /proc/PID/smaps and its auxiliary vector.
#include "specimen.h"

static bool read_pattern(void *context, uint64_t address, void *buffer, size_t size)
{
    (void)context;
    memset(buffer, (uint8_t)(address / PAGE_BYTES), size);
    return address / PAGE_BYTES % 7;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *maps = strndup((const char *)data, size);
    struct ascope_debuggee debuggee = {
        .pid = 1, .read = read_pattern, .maps = maps, .auxv = data, .auxv_size = size};
    struct ascope_target *target;
    struct ascope_error *err = ascope_target_open_debuggee(&debuggee, &target);
    if (err) {
        ascope_error_destroy(err);
        return 0;
    }
    uint8_t bytes[64];
    VECTOR_EACH (mapping, &target->mappings) {
        target_read(target, mapping->range.start, bytes, sizeof bytes);
        target_read(target, mapping->range.end - sizeof bytes / 2, bytes, sizeof bytes);
    }
    ascope_target_destroy(target);
    return 0;
}
