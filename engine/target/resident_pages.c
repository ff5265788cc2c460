/// Asking the kernel which pages a process really has. Reading any other would make it grow.
#include "target/process.h"

#include <errno.h>
#include <sys/ioctl.h>

// The PAGEMAP_SCAN interface of Linux 6.7, which Debian 12's headers lack.
struct scan_request {
    uint64_t size, flags, start, end, walk_end, regions, region_capacity, max_pages;
    uint64_t inverted, all_of, any_of, returned;
};
struct scan_region {
    uint64_t start, end, categories;
};
#define SCAN_PAGES _IOWR('f', 16, struct scan_request)
enum { IS_PRESENT = 1 << 3, IS_SWAPPED = 1 << 4, IS_ZERO_PAGE = 1 << 5 };

// Bits of an entry of /proc/PID/pagemap.
#define ENTRY_PRESENT (UINT64_C(1) << 63)
#define ENTRY_SWAPPED (UINT64_C(1) << 62)
#define ENTRY_GUARD (UINT64_C(1) << 58)
#define ENTRY_EXCLUSIVE (UINT64_C(1) << 56)

/// Owners are told apart in stretches of this many pages, which keeps the extents few and long.
enum { STRETCH_PAGES = 512 };

static bool is_resident(uint64_t entry)
{
    return entry & (ENTRY_PRESENT | ENTRY_SWAPPED) && !(entry & ENTRY_GUARD);
}

static bool add_page(struct ascope_target *target, uint64_t address, enum page_owner owner,
                     bool writable)
{
    uint64_t page_size = getpagesize();
    struct extent *last = target->extents.count ? vector_last(&target->extents) : NULL;
    if (last && last->range.end == address && last->source == owner && last->writable == writable) {
        last->range.end += page_size;
        return true;
    }
    return vector_push(
        &target->extents,
        {.range = {address, address + page_size}, .source = owner, .writable = writable});
}

/// Looks at every page of the range.
static bool list_by_entries(struct ascope_target *target, int pagemap, struct range range,
                            bool writable)
{
    uint64_t entries[STRETCH_PAGES], page_size = getpagesize();
    for (uint64_t start = range.start; start < range.end;) {
        size_t wanted = MIN(STRETCH_PAGES, (range.end - start) / page_size);
        ssize_t size = pread(pagemap, entries, wanted * sizeof *entries,
                             (off_t)(start / page_size * sizeof *entries));
        if (size <= 0)
            return size == 0;

        size_t count = size / sizeof *entries;
        enum page_owner owner = PAGES_EXCLUSIVE;
        for (size_t i = 0; i < count; i++)
            if (is_resident(entries[i]) && !(entries[i] & ENTRY_EXCLUSIVE))
                owner = PAGES_MAYBE_SHARED;
        for (size_t i = 0; i < count; i++, start += page_size)
            if (is_resident(entries[i]) && !add_page(target, start, owner, writable))
                return false;
    }
    return true;
}

bool pagemap_can_be_scanned(int pagemap)
{
    return ioctl(pagemap, SCAN_PAGES, &(struct scan_request){sizeof(struct scan_request)}) >= 0;
}

bool process_list_resident(struct process *process, int pagemap, const struct mapping *mapping)
{
    struct range range = mapping->range;
    // The scan passes over untouched gigabytes at once, but does not say who owns a page.
    struct scan_region regions[256];
    while (range.start < range.end) {
        struct scan_request request = {
            .size = sizeof request,
            .start = range.start,
            .end = range.end,
            .regions = (uintptr_t)regions,
            .region_capacity = COUNT_OF(regions),
            .inverted = IS_ZERO_PAGE,
            .all_of = IS_ZERO_PAGE,
            .any_of = IS_PRESENT | IS_SWAPPED,
        };
        int count = ioctl(pagemap, SCAN_PAGES, &request);
        if (count < 0)
            return list_by_entries(&process->target, pagemap, range, mapping->writable);
        for (int i = 0; i < count; i++)
            if (!list_by_entries(&process->target, pagemap,
                                 (struct range){regions[i].start, regions[i].end},
                                 mapping->writable))
                return false;
        if (count < (int)COUNT_OF(regions))
            break;
        range.start = regions[count - 1].end;
    }
    return true;
}
