/// A heap dump gives an error, or a snapshot that is sound enough to be saved and read again.
#include "jvm/heap_dump.h"
#include "saved/soundness.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ascope_source_options source = {0};
    struct ascope_capture_options options = {.locals = true, .causes = true};
    struct ascope_snapshot *snapshot = NULL;
    ascope_error_destroy(heap_dump_read(data, size, &(struct source_file){-1, "input", &source},
                                        &options, &snapshot));
    if (snapshot && snapshot_find_fault(snapshot))
        abort();
    ascope_snapshot_destroy(snapshot);
    return 0;
}
