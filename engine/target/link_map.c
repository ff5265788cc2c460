/// Such a core also lacks the first page of each file, and with it the build id. But the first page
/// of a file's data is there, and starts with bytes that the program never changes.
#include "target/link_map.h"

#include "base/error.h"

#include <gelf.h>
#include <limits.h>
#include <link.h>

enum { MOST_LIBRARIES = 4096, MOST_SEGMENTS = 64, MOST_DYNAMIC_ENTRIES = 1024 };

struct layout {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
};

static uint64_t page_start(uint64_t address)
{
    return address & -(uint64_t)PAGE_BYTES;
}

/// NULL for one that is empty or cannot be read.
static const char *read_path(struct ascope_target *target, uint64_t address)
{
    char path[PATH_MAX] = {0};
    struct range range = target_readable(target, address, sizeof path - 1);
    return target_read(target, address, path, range.end - range.start) && *path
               ? arena_string(&target->arena, path)
               : NULL;
}

/// The parts of memory that files have been found to fill.
typedef VECTOR(struct mapping) file_parts;

/// Gives ranges to files, in place of what the mappings said of them. The core joins neighbours
/// with the same permissions, so one of its segments may be split. Of two parts that overlap, the
/// one that starts later counts.
static bool overlay(struct ascope_target *target, file_parts *files)
{
    if (!vector_sort_by_key(files))
        return false;
    for (size_t i = 1; i < files->count; i++)
        files->items[i - 1].range.end =
            MIN(files->items[i - 1].range.end, files->items[i].range.start);
    typeof(target->mappings) result = {0};
    bool fits = true;
    size_t next = 0;
    uint64_t at = 0;
    VECTOR_EACH (old, &target->mappings) {
        for (at = MAX(at, old->range.start); fits && at < old->range.end;) {
            while (next < files->count && files->items[next].range.end <= at)
                next++;
            struct mapping part = *old;
            uint64_t end = next < files->count ? files->items[next].range.start : UINT64_MAX;
            if (end <= at) {
                part = files->items[next];
                part.writable = old->writable;
                end = part.range.end;
            }
            part.file_offset += part.path ? at - part.range.start : 0;
            part.range = (struct range){at, MIN(end, old->range.end)};
            fits = vector_push(&result, part);
            at = part.range.end;
        }
    }
    free(target->mappings.items);
    target->mappings = result;
    return fits;
}

static struct mapping page_of_file(uint64_t address, const char *path, uint64_t offset)
{
    return (struct mapping){{page_start(address), page_start(address) + PAGE_BYTES}, offset, path};
}

static bool read_layout(const struct ascope_target *target, int file, struct layout *layout)
{
    const Elf64_Ehdr *header = &layout->header;
    if (pread(file, &layout->header, sizeof *header, 0) != sizeof *header ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != target->architecture->elf_machine || header->e_phnum > MOST_SEGMENTS)
        return false;
    ssize_t size = (ssize_t)(header->e_phnum * sizeof *layout->segments);
    return pread(file, layout->segments, size, (off_t)header->e_phoff) == size;
}

static const Elf64_Phdr *find_segment(const struct layout *layout, uint32_t type)
{
    for (size_t i = 0; i < layout->header.e_phnum; i++)
        if (layout->segments[i].p_type == type)
            return &layout->segments[i];
    return NULL;
}

/// Whether the core has the file's bytes in a range that nothing writes to, or lacks that range.
static bool has_same_bytes(struct ascope_target *target, int file, uint64_t address,
                           uint64_t offset, size_t size)
{
    char loaded[PAGE_BYTES], stored[PAGE_BYTES];
    size = MIN(size, sizeof loaded);
    return !target_read(target, address, loaded, size) ||
           (pread(file, stored, size, (off_t)offset) == (ssize_t)size &&
            !memcmp(loaded, stored, size));
}

/// The dynamic linker moves some entries by the bias, and fills in DT_DEBUG.
static bool has_same_dynamic_entries(struct ascope_target *target, int file,
                                     const Elf64_Phdr *dynamic, uint64_t bias)
{
    Elf64_Dyn loaded[MOST_DYNAMIC_ENTRIES], stored[MOST_DYNAMIC_ENTRIES];
    size_t size = MIN(dynamic->p_filesz, sizeof loaded);
    if (!target_read(target, bias + dynamic->p_vaddr, loaded, size))
        return target->is_truncated;
    if (pread(file, stored, size, (off_t)dynamic->p_offset) != (ssize_t)size)
        return false;
    for (size_t i = 0; i < size / sizeof *loaded; i++) {
        uint64_t moved = loaded[i].d_un.d_val - stored[i].d_un.d_val;
        if (loaded[i].d_tag != stored[i].d_tag ||
            (moved && moved != bias && stored[i].d_tag != DT_DEBUG))
            return false;
    }
    return true;
}

static bool is_loaded_at(struct ascope_target *target, int file, const struct layout *layout,
                         uint64_t bias)
{
    bool fits = bias % PAGE_BYTES == 0;
    for (size_t i = 0; fits && i < layout->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &layout->segments[i];
        uint64_t start = bias + segment->p_vaddr, lead = start % PAGE_BYTES;
        if (segment->p_type == PT_DYNAMIC)
            fits = has_same_dynamic_entries(target, file, segment, bias);
        else if (segment->p_type == PT_LOAD && segment->p_filesz)
            fits = target_mapping_at(target, start) &&
                   target_mapping_at(target, start + segment->p_memsz - 1) &&
                   has_same_bytes(target, file, start - lead, segment->p_offset - lead,
                                  lead + (segment->p_flags & PF_W ? 0 : segment->p_filesz));
    }
    return fits;
}

static bool name_segments(file_parts *files, const struct layout *layout, uint64_t bias,
                          const char *path)
{
    bool fits = true;
    for (size_t i = 0; fits && i < layout->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &layout->segments[i];
        uint64_t start = bias + segment->p_vaddr;
        struct range range = {page_start(start),
                              page_start(start + segment->p_filesz + PAGE_BYTES - 1)};
        if (segment->p_type == PT_LOAD && range.start < range.end)
            fits = vector_push(files, {range, page_start(segment->p_offset), path});
    }
    return fits;
}

/// The start of the dynamic linker's `struct link_map`.
struct list_entry {
    uint64_t bias, name, dynamic, next;
};

static bool add_library(struct ascope_target *target, const struct list_entry *entry,
                        file_parts *files)
{
    const struct mapping *known = target_mapping_at(target, entry->dynamic);
    const char *path = known && !known->path ? read_path(target, entry->name) : NULL;
    if (!path || !strchr(path, '/'))
        return true;
    struct mapping first_page = page_of_file(entry->bias, path, 0);
    AUTO_CLOSE int file = target->operations->open_file(target, &first_page);
    // With this alone, a file that is missing is reported as for any other core.
    if (file < 0)
        return vector_push(files, first_page);
    struct layout layout;
    return read_layout(target, file, &layout) && is_loaded_at(target, file, &layout, entry->bias)
               ? name_segments(files, &layout, entry->bias, path)
               : vector_push(&target->mismatched_files, path);
}

static bool add_libraries(struct ascope_target *target, const Elf64_Phdr *dynamic, uint64_t bias)
{
    Elf64_Dyn tag = {0};
    uint64_t address = bias + dynamic->p_vaddr;
    for (size_t i = 0; i < MOST_DYNAMIC_ENTRIES && tag.d_tag != DT_DEBUG; i++)
        if (!target_read(target, address + i * sizeof tag, &tag, sizeof tag) || !tag.d_tag)
            return true;
    struct list_entry entry = {0};
    if (!target_read(target, tag.d_un.d_ptr + offsetof(struct r_debug, r_map), &entry.next,
                     sizeof entry.next))
        return true;
    AUTO_VECTOR file_parts files = {0};
    bool fits = true;
    for (size_t i = 0;
         fits && i < MOST_LIBRARIES && target_read(target, entry.next, &entry, sizeof entry); i++)
        fits = add_library(target, &entry, &files);
    return fits && overlay(target, &files);
}

struct ascope_error *target_recover_file_mappings(struct ascope_target *target,
                                                  const char *executable)
{
    const char *remedy = "pass the matching program with --exe";
    const char *path = executable ? executable : read_path(target, target->program_name_address);
    if (!path || !target_mapping_at(target, target->entry_point))
        return error_format(ASCOPE_BAD_INPUT, remedy, "%s does not name its program",
                            target->label);
    // The file that has the entry point is the one that --exe stands for.
    struct mapping entry_page = page_of_file(target->entry_point, path, PAGE_BYTES);
    AUTO_VECTOR file_parts files = {0};
    if (!vector_push(&files, entry_page) || !overlay(target, &files))
        return error_no_memory();
    AUTO_CLOSE int file = target->operations->open_file(target, &entry_page);
    if (file < 0)
        return error_format(ASCOPE_NOT_FOUND, remedy, "cannot open %s, which %s uses: %m", path,
                            target->label);
    struct layout layout;
    if (!read_layout(target, file, &layout))
        return error_format(ASCOPE_BAD_INPUT, remedy, "%s is not an %s program, as that of %s is",
                            path, target->architecture->name, target->label);
    uint64_t bias = target->entry_point - layout.header.e_entry;
    if (!is_loaded_at(target, file, &layout, bias))
        return error_format(ASCOPE_BAD_INPUT, remedy, "%s came from another build of %s",
                            target->label, path);
    const Elf64_Phdr *dynamic = find_segment(&layout, PT_DYNAMIC);
    files.count = 0;
    bool fits = name_segments(&files, &layout, bias, path) && overlay(target, &files) &&
                (!dynamic || add_libraries(target, dynamic, bias));
    return fits && !target->arena.failed ? NULL : error_no_memory();
}
