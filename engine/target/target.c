#include "target/target.h"

#include "base/error.h"
#include "base/text.h"

#include <elf.h>
#include <fcntl.h>

const struct mapping *target_mapping_at(const struct ascope_target *target, uint64_t address)
{
    const struct mapping *mapping = vector_floor(&target->mappings, address);
    return mapping && address < mapping->range.end ? mapping : NULL;
}

const struct extent *target_extent_at(const struct ascope_target *target, uint64_t address)
{
    const struct extent *extent = vector_floor(&target->extents, address);
    return extent && address < extent->range.end ? extent : NULL;
}

struct range target_readable(const struct ascope_target *target, uint64_t address, uint64_t size)
{
    const struct extent *extent = target_extent_at(target, address);
    if (extent && extent != vector_last(&target->extents) &&
        extent[1].range.start == extent->range.end)
        extent++;
    return (struct range){address,
                          extent ? address + MIN(size, extent->range.end - address) : address};
}

bool target_lacks_private_memory(const struct ascope_target *target)
{
    // The program's name is at the top of the first stack, which has always been touched.
    return !target->is_live && target->program_name_address &&
           !target_extent_at(target, target->program_name_address);
}

bool target_read_touched(struct ascope_target *target, uint64_t address, void *buffer, size_t size)
{
    return (target->motion ? target->motion->read_touched : target_read)(target, address, buffer,
                                                                         size);
}

bool target_may_be_stack(const struct ascope_target *target, const struct mapping *mapping,
                         uint64_t widest_guard)
{
    VECTOR_EACH (thread, &target->threads)
        if (mapping && range_contains(mapping->range, thread->registers.values[RSP]))
            return true;
    const struct mapping *below = mapping && mapping > target->mappings.items ? mapping - 1 : NULL;
    if (below && below->range.end == mapping->range.start)
        return !below->writable && !below->path &&
               below->range.end - below->range.start <= widest_guard;
    // A core may leave the guard out.
    return below && !target->is_live && mapping->range.start - below->range.end == PAGE_BYTES;
}

static bool is_untouched(const struct ascope_target *target, uint64_t address)
{
    const struct mapping *mapping = target_mapping_at(target, address);
    return target->is_live && mapping && mapping->writable && !mapping->path && !mapping->shared;
}

void target_read_many(struct ascope_target *target, struct read_request *requests, size_t count)
{
    struct piece pieces[MAX_PIECES];
    size_t piece_count = 0;
    for (struct read_request *request = requests; request < requests + count; request++) {
        request->failed = false;
        for (size_t done = 0, size; done < request->size; done += size) {
            uint64_t address = request->address + done;
            char *buffer = (char *)request->buffer + done;
            const struct extent *extent = target_extent_at(target, address);
            size = MIN(request->size - done,
                       extent ? extent->range.end - address : PAGE_BYTES - address % PAGE_BYTES);
            if (extent) {
                pieces[piece_count++] =
                    (struct piece){extent, address, size, buffer, &request->failed};
            } else if (is_untouched(target, address)) {
                memset(buffer, 0, size);
            } else {
                request->failed = true;
                break;
            }
            if (piece_count == MAX_PIECES) {
                target->operations->read(target, pieces, piece_count);
                piece_count = 0;
            }
        }
    }
    if (piece_count)
        target->operations->read(target, pieces, piece_count);
}

bool target_read(struct ascope_target *target, uint64_t address, void *buffer, size_t size)
{
    struct read_request request = {.address = address, .size = size, .buffer = buffer};
    target_read_many(target, &request, 1);
    return !request.failed;
}

bool target_read_stack(struct ascope_target *target, const struct thread *thread, uint64_t address,
                       void *buffer, size_t size)
{
    uint64_t offset = address - thread->registers.values[STACK_POINTER];
    if (offset >= thread->stack_size || size > thread->stack_size - offset)
        return target_read(target, address, buffer, size);
    memcpy(buffer, thread->stack + offset, size);
    return true;
}

struct ascope_error *target_blame_exit(struct ascope_target *target, struct ascope_error *error)
{
    struct ascope_error *cause =
        error && target->motion ? target->motion->check_alive(target) : NULL;
    if (cause)
        ascope_error_destroy(error);
    return cause ? cause : error;
}

void target_parse_auxv(struct ascope_target *target, const void *auxv, size_t size)
{
    for (size_t at = 0; at + sizeof(Elf64_auxv_t) <= size; at += sizeof(Elf64_auxv_t)) {
        Elf64_auxv_t entry;
        memcpy(&entry, (const char *)auxv + at, sizeof entry);
        if (entry.a_type == AT_ENTRY)
            target->entry_point = entry.a_un.a_val;
        else if (entry.a_type == AT_EXECFN)
            target->program_name_address = entry.a_un.a_val;
        else if (entry.a_type == AT_SYSINFO_EHDR)
            target->vdso_address = entry.a_un.a_val;
    }
}

const char *path_when_mapped(const char *path, char buffer[PATH_MAX])
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path) - (text_ends_with(path, mark) ? strlen(mark) : 0);
    snprintf(buffer, PATH_MAX, "%.*s", (int)MIN(length, PATH_MAX), path);
    return buffer;
}

static struct ascope_error *check_directory(const char *option, const char *path)
{
    AUTO_CLOSE int directory = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    return !path || directory >= 0 ? NULL
                                   : error_format(ASCOPE_NOT_FOUND, "give the path of a directory",
                                                  "cannot use %s %s: %m", option, path);
}

struct ascope_error *ascope_target_set_search(struct ascope_target *target,
                                              const struct ascope_file_search *search)
{
    target->search = *search;
    struct ascope_error *err = check_directory("--sysroot", search->sysroot);
    for (const char *const *folder = search->debug_folders; !err && folder && *folder; folder++)
        err = check_directory("--debug-dir", *folder);
    return err;
}

struct ascope_error *ascope_target_freeze(struct ascope_target *target)
{
    return target->motion ? target->motion->freeze(target) : NULL;
}

void ascope_target_destroy(struct ascope_target *target)
{
    if (!target)
        return;
    target->operations->destroy(target);
    free(target->mappings.items);
    free(target->extents.items);
    free(target->threads.items);
    free(target->mismatched_files.items);
    arena_deinit(&target->arena);
    free(target);
}
