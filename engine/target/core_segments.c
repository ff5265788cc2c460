#include "target/core_segments.h"

#include "base/error.h"
#include "target/core_notes.h"
#include "target/link_map.h"

#include <errno.h>
#include <sys/stat.h>

/// Linux allows 65,530 mappings unless told otherwise, and a thread's notes take up to 12 KB.
enum { MOST_SEGMENTS = 2 << 20, LARGEST_NOTES = 512 << 20 };

/// A shorter run of zeros is read sooner than it is passed over.
enum { SHORTEST_HOLE = 1 << 20 };

static const char take_again[] =
    "take the core again, with room on the disk and `ulimit -c unlimited`";

struct reader {
    struct ascope_target *target;
    int file;
    Elf *elf;
    uint64_t file_size;
    size_t segment_count;
    uint64_t stored_bytes;
};

static uint64_t present_size(const struct reader *reader, const GElf_Phdr *segment, uint64_t size)
{
    uint64_t present = MIN(size, reader->file_size - MIN(reader->file_size, segment->p_offset));
    reader->target->is_truncated |= present < size;
    return present;
}

/// The first long hole of the file that starts in a range, cut to whole pages of that range.
static struct range find_hole(int file, struct range stored)
{
    for (uint64_t at = stored.start; at + SHORTEST_HOLE <= stored.end;) {
        off_t start = lseek(file, (off_t)at, SEEK_HOLE);
        if (start < (off_t)at || (uint64_t)start + SHORTEST_HOLE > stored.end)
            break;
        off_t data = lseek(file, start, SEEK_DATA);
        uint64_t end = data >= 0        ? MIN((uint64_t)data, stored.end)
                       : errno == ENXIO ? stored.end
                                        : 0;
        if (end >= (uint64_t)start + SHORTEST_HOLE)
            return (struct range){stored.start + roundup(start - stored.start, PAGE_BYTES),
                                  end - (end - stored.start) % PAGE_BYTES};
        at = MAX(end, (uint64_t)start + SHORTEST_HOLE / 2);
    }
    return (struct range){stored.end, stored.end};
}

/// Memory that was never touched is a hole in the file. It reads as zeros, and since it does not
/// count as writable, no search goes through it.
static bool add_extents(struct reader *reader, uint64_t address, struct range stored, bool writable)
{
    uint64_t shift = address - stored.start;
    while (stored.start < stored.end) {
        struct range hole =
            writable ? find_hole(reader->file, stored) : (struct range){stored.end, stored.end};
        struct range parts[] = {{stored.start, hole.start}, hole};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            if (parts[i].start < parts[i].end &&
                !vector_push(&reader->target->extents,
                             {{parts[i].start + shift, parts[i].end + shift},
                              parts[i].start,
                              writable && !i}))
                return false;
        stored.start = hole.end;
    }
    return true;
}

/// The notes name the file mappings; segments add the anonymous ones and the permissions.
static struct ascope_error *add_segment(struct reader *reader, size_t file_mapping_count,
                                        const GElf_Phdr *segment)
{
    struct ascope_target *target = reader->target;
    struct range range = {segment->p_vaddr, segment->p_vaddr + segment->p_memsz};
    if (range.end <= range.start)
        return NULL;
    bool writable = segment->p_flags & PF_W;
    struct mapping *file = keyed_floor(target->mappings.items, file_mapping_count,
                                       sizeof *target->mappings.items, range.start);
    if (file && range_contains(file->range, range.start))
        file->writable = writable;
    else if (!vector_push(&target->mappings, {.range = range, .writable = writable}))
        return error_no_memory();

    uint64_t size = present_size(reader, segment, MIN(segment->p_filesz, segment->p_memsz));
    // A small file could otherwise stand for terabytes.
    if ((reader->stored_bytes += size) > reader->file_size)
        return error_format(ASCOPE_BAD_INPUT, "copy it again",
                            "%s is damaged: its segments overlap", target->label);
    struct range stored = {segment->p_offset, segment->p_offset + size};
    return add_extents(reader, range.start, stored, writable) ? NULL : error_no_memory();
}

static struct ascope_error *read_notes(struct reader *reader)
{
    GElf_Phdr segment;
    uint64_t total = 0;
    for (size_t i = 0; i < reader->segment_count && gelf_getphdr(reader->elf, (int)i, &segment);
         i++) {
        if (segment.p_type != PT_NOTE)
            continue;
        segment.p_filesz = present_size(reader, &segment, segment.p_filesz);
        if ((total += segment.p_filesz) > LARGEST_NOTES)
            return error_format(ASCOPE_BAD_INPUT, "copy it again",
                                "%s is damaged: it has more than 512 MB of notes",
                                reader->target->label);
        if (segment.p_filesz && !core_read_notes(reader->target, reader->elf, &segment))
            return error_no_memory();
    }
    return NULL;
}

/// The program is loaded below its libraries.
static uint64_t find_entry_point(struct ascope_target *target)
{
    Elf64_Ehdr header;
    VECTOR_EACH (extent, &target->extents)
        if (target_read(target, extent->range.start, &header, sizeof header) &&
            !memcmp(header.e_ident, ELFMAG, SELFMAG))
            return header.e_entry + (header.e_type == ET_DYN ? extent->range.start : 0);
    return 0;
}

/// gcore has no segments for code and constants, which lie between those that it has.
static bool fill_gaps(struct ascope_target *target)
{
    for (size_t i = target->mappings.count; i-- > 1;) {
        struct range gap = {target->mappings.items[i - 1].range.end,
                            target->mappings.items[i].range.start};
        if (gap.start < gap.end && !vector_push(&target->mappings, {.range = gap}))
            return false;
    }
    vector_sort(&target->mappings, keyed_compare);
    return true;
}

/// gcore writes its notes last, so they are the first to be lost.
static struct ascope_error *do_without_notes(struct ascope_target *target)
{
    target->entry_point = target->is_truncated ? find_entry_point(target) : 0;
    if (!target->entry_point || !target->executable)
        return error_format(
            ASCOPE_BAD_INPUT,
            target->entry_point ? "name its program with --exe to see the tasks that are left"
                                : take_again,
            "%s is truncated or damaged: its threads and mappings are missing", target->label);
    return NULL;
}

struct ascope_error *core_read_segments(struct ascope_target *target, int file, Elf *elf)
{
    struct stat status = {0};
    fstat(file, &status);
    struct reader reader = {target, file, elf, status.st_size};
    if (elf_getphdrnum(elf, &reader.segment_count))
        reader.segment_count = 0;
    if (reader.segment_count > MOST_SEGMENTS)
        return error_format(ASCOPE_BAD_INPUT, "copy it again",
                            "%s is damaged: it has more than 2 million segments", target->label);
    struct ascope_error *err = read_notes(&reader);

    vector_sort(&target->mappings, keyed_compare);
    size_t file_mapping_count = target->mappings.count;
    GElf_Phdr segment;
    for (size_t i = 0; !err && i < reader.segment_count && gelf_getphdr(elf, (int)i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            err = add_segment(&reader, file_mapping_count, &segment);
    vector_sort(&target->mappings, keyed_compare);
    vector_sort(&target->extents, keyed_compare);
    if (err || file_mapping_count)
        return err;
    if (!target->entry_point && (err = do_without_notes(target)))
        return err;
    if (target->is_truncated && !fill_gaps(target))
        return error_no_memory();
    target->has_matched_files = true;
    return target_recover_file_mappings(target, target->executable);
}
