/// A heap dump gives an error, or a snapshot that is sound enough to be saved and read again.
#include "jvm/heap_dump.h"
#include "saved/soundness.h"

#include <stdlib.h>
#include <string.h>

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

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/// The next place, from a random one on, with what looks like the id of an object.
static uint8_t *find_id(uint8_t *data, size_t size, unsigned *seed)
{
    for (size_t at = (size_t)rand_r(seed) % size; at + 8 <= size; at++)
        if (!data[at] && !data[at + 1] && !data[at + 2] && data[at + 3] && data[at + 7] % 8 == 0)
            return data + at;
    return NULL;
}

/// Most changes of bytes end the reading early. Crossed references get as far as the walks.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    if (!size || seed % 2)
        return LLVMFuzzerMutate(data, size, room);
    for (unsigned count = 1 + seed / 2 % 64; count--;) {
        uint8_t *to = find_id(data, size, &seed), *from = find_id(data, size, &seed);
        if (to && from)
            memmove(to, from, 8);
    }
    return size;
}
