#include "target/remote.h"

#include "base/error.h"
#include "base/text.h"
#include "base/word_map.h"
#include "target/proc_maps.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>

enum {
    WINDOW = 16 << 10,   // about what one packet of gdb's protocol carries
    MOST_KEPT = 1 << 30, // bytes
    MOST_GIGABYTES = 64, // of writable memory, which would take an hour to fetch
    LARGEST_GUARD = 64 << 10,
};

struct remote {
    struct ascope_target target;
    bool (*read)(void *context, uint64_t address, void *buffer, size_t size);
    void *context;
    pthread_mutex_t lock; ///< for `read` and all below
    struct word_map pages;
    struct arena copies;
};

/// Fetches, in one read, the pages of a range that are not at hand.
static bool fetch(struct remote *remote, struct range range)
{
    while (range.start < range.end && word_map_get(&remote->pages, range.start))
        range.start += PAGE_BYTES;
    while (range.start < range.end && word_map_get(&remote->pages, range.end - PAGE_BYTES))
        range.end -= PAGE_BYTES;
    if (range.start == range.end)
        return true;

    size_t size = range.end - range.start;
    uint8_t *copy = malloc(size);
    if (!copy || !remote->read(remote->context, range.start, copy, size)) {
        free(copy);
        return false;
    }
    bool fits = arena_keep(&remote->copies, copy);
    for (size_t at = 0; fits && at < size; at += PAGE_BYTES)
        fits = word_map_set(&remote->pages, range.start + at, (uintptr_t)copy + at);
    return fits;
}

static void forget_pages(struct remote *remote)
{
    word_map_deinit(&remote->pages);
    arena_deinit(&remote->copies);
}

static struct range widen(const struct piece *piece, uint64_t unit)
{
    return (struct range){
        MAX(piece->address & -unit, piece->extent->range.start),
        MIN(roundup(piece->address + piece->size, unit), piece->extent->range.end)};
}

static bool copy_piece(struct remote *remote, const struct piece *piece)
{
    if (remote->pages.count > MOST_KEPT / PAGE_BYTES)
        forget_pages(remote);
    if (!fetch(remote, widen(piece, WINDOW)) && !fetch(remote, widen(piece, PAGE_BYTES)))
        return false;
    for (size_t done = 0, size; done < piece->size; done += size) {
        uint64_t offset = (piece->address + done) % PAGE_BYTES;
        const uint8_t *page = word_map_get_pointer(&remote->pages, piece->address + done - offset);
        size = MIN(piece->size - done, PAGE_BYTES - offset);
        memcpy((uint8_t *)piece->buffer + done, page + offset, size);
    }
    return true;
}

static void read_remote(struct ascope_target *target, const struct piece *pieces, size_t count)
{
    struct remote *remote = (struct remote *)target;
    pthread_mutex_lock(&remote->lock);
    for (const struct piece *piece = pieces; piece < pieces + count; piece++)
        if (!copy_piece(remote, piece))
            *piece->failed = true;
    pthread_mutex_unlock(&remote->lock);
}

static int open_no_file(struct ascope_target *target, const struct mapping *mapping)
{
    (void)target, (void)mapping;
    errno = ENOENT;
    return -1;
}

static void destroy_remote(struct ascope_target *target)
{
    forget_pages((struct remote *)target);
}

static const struct target_operations remote_operations = {
    .read = read_remote,
    .open_file = open_no_file,
    .destroy = destroy_remote,
};

/// Each thread's stack takes megabytes above a guard page, and holds nothing below its top.
static uint64_t first_in_use(const struct ascope_debuggee *debuggee, const struct mapping *below,
                             struct range range)
{
    if (!below || !below->is_guard || below->range.end != range.start ||
        range.start - below->range.start > LARGEST_GUARD)
        return range.start;
    uint64_t lowest = range.end;
    for (size_t i = 0; i < debuggee->thread_count; i++)
        if (range_contains(range, debuggee->threads[i].registers[STACK_POINTER]))
            lowest = MIN(lowest, debuggee->threads[i].registers[STACK_POINTER]);
    return lowest == range.end ? range.start
                               : MAX(range.start, (lowest & -(uint64_t)PAGE_BYTES) - PAGE_BYTES);
}

static bool add_extent(struct ascope_target *target, const struct ascope_debuggee *debuggee,
                       size_t index)
{
    const struct mapping *mapping = &target->mappings.items[index];
    struct range range = mapping->range;
    if (mapping->is_guard || mapping_is_device(mapping) || (range.start | range.end) % PAGE_BYTES ||
        range.start >= range.end)
        return true;
    range.start = first_in_use(debuggee, index ? mapping - 1 : NULL, range);
    return vector_push(&target->extents, {.range = range, .writable = mapping->writable});
}

static bool list_memory(struct ascope_target *target, const struct ascope_debuggee *debuggee)
{
    AUTO_FREE char *text = strdup(debuggee->maps);
    bool is_listed = false;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        size_t known = target->mappings.count;
        if (!target_add_mapping(target, line))
            return false;
        const struct mapping *last = target->mappings.count ? vector_last(&target->mappings) : NULL;
        bool is_new = target->mappings.count > known;
        bool is_in_use = (text_starts_with(line, "Rss:") || text_starts_with(line, "Swap:")) &&
                         strtoul(strchr(line, ':') + 1, NULL, 10);
        is_listed &= !is_new;
        // Private memory that has never been touched reads as zeros without being fetched.
        if (last && !is_listed && (is_in_use || last->path || !last->writable)) {
            is_listed = true;
            if (!add_extent(target, debuggee, target->mappings.count - 1))
                return false;
        }
    }
    return text;
}

static struct ascope_error *load(struct ascope_target *target,
                                 const struct ascope_debuggee *debuggee)
{
    target->label = arena_format(&target->arena, "process %d", target->pid);
    if (!target->label || !list_memory(target, debuggee))
        return error_no_memory();
    target_parse_auxv(target, debuggee->auxv, debuggee->auxv_size);
    vector_sort(&target->mappings, keyed_compare);
    vector_sort(&target->extents, keyed_compare);

    uint64_t bytes = 0;
    VECTOR_EACH (extent, &target->extents)
        bytes += extent->writable ? extent->range.end - extent->range.start : 0;
    if (bytes >> 30 >= MOST_GIGABYTES)
        return error_format(ASCOPE_UNSUPPORTED, "take a core on its machine, and read that",
                            "%s has %" PRIu64 " GB of writable memory, too much to read remotely",
                            target->label, bytes >> 30);
    return NULL;
}

struct ascope_error *remote_open(const struct ascope_debuggee *debuggee,
                                 struct ascope_target **target)
{
    struct remote *remote = malloc(sizeof *remote);
    if (!remote)
        return error_no_memory();
    *remote = (struct remote){
        .target = {.operations = &remote_operations,
                   .architecture = HOST_ARCHITECTURE,
                   .pid = debuggee->pid,
                   .is_live = true},
        .read = debuggee->read,
        .context = debuggee->context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    struct ascope_error *err = load(&remote->target, debuggee);
    if (err) {
        ascope_target_destroy(&remote->target);
        return err;
    }
    *target = &remote->target;
    return NULL;
}
