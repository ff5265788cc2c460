#include "target/core.h"

#include "base/error.h"
#include "base/text.h"
#include "target/core_segments.h"
#include "target/unpacking.h"

#include <errno.h>
#include <gelf.h>
#include <sys/stat.h>

#define LARGEST_PACKED_CORE (UINT64_C(1) << 40)

struct core {
    struct ascope_target target;
    int descriptor;
};

static void read_core(struct ascope_target *target, const struct piece *pieces, size_t count)
{
    const struct core *core = (struct core *)target;
    for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
        uint64_t offset = piece->extent->source + (piece->address - piece->extent->range.start);
        if (pread(core->descriptor, piece->buffer, piece->size, (off_t)offset) !=
            (ssize_t)piece->size)
            *piece->failed = true;
    }
}

static int open_mapped_file(struct ascope_target *target, const struct mapping *mapping)
{
    const struct mapping *program = target_mapping_at(target, target->entry_point);
    if (target->executable && program && text_equals(program->path, mapping->path))
        return open_regular_file(target->executable);
    char buffer[PATH_MAX];
    const char *path = path_when_mapped(mapping->path, buffer);
    int file = target->search.sysroot ? open_under_root(target->search.sysroot, path) : -1;
    return file < 0 ? open_regular_file(path) : file;
}

static void destroy_core(struct ascope_target *target)
{
    close_pointee(&((struct core *)target)->descriptor);
}

static const struct target_operations core_operations = {
    .read = read_core,
    .open_file = open_mapped_file,
    .destroy = destroy_core,
};

static void end_elf(Elf **elf)
{
    elf_end(*elf);
}

/// Where the last segment ends. The headers come first, so what is no core is never unpacked, nor
/// is anything that follows a core.
static struct ascope_error *measure(const struct core *core, const Elf64_Ehdr *header,
                                    uint64_t *end)
{
    // With this many segments, the true number is at the end of the file.
    size_t count = header->e_phnum;
    size_t size = MIN(header->e_phoff, PAGE_BYTES) + count * sizeof(Elf64_Phdr);
    AUTO_FREE char *bytes = malloc(size + 1);
    if (!bytes)
        return error_no_memory();
    struct ascope_error *err = file_peek(core->descriptor, core->target.label, bytes, &size);
    *end = count == PN_XNUM ? LARGEST_PACKED_CORE : size;
    Elf64_Phdr segment;
    for (size_t at = header->e_phoff; at < size && size - at >= sizeof segment;
         at += sizeof segment) {
        memcpy(&segment, bytes + at, sizeof segment);
        *end = MAX(*end, MIN(segment.p_offset, INT64_MAX) + MIN(segment.p_filesz, INT64_MAX));
    }
    return err;
}

static struct ascope_error *unpack(struct core *core)
{
    Elf64_Ehdr header;
    size_t size = sizeof header;
    if (pread(core->descriptor, &header, size, 0) < SELFMAG || !memcmp(&header, ELFMAG, SELFMAG))
        return NULL;
    struct ascope_error *err = file_peek(core->descriptor, core->target.label, &header, &size);
    if (err || size < sizeof header || memcmp(&header, ELFMAG, SELFMAG) != 0)
        return err;
    uint64_t end = sizeof header;
    if (header.e_type == ET_CORE && (err = measure(core, &header, &end)))
        return err;
    if (end > LARGEST_PACKED_CORE)
        return error_format(ASCOPE_BAD_INPUT, "if you trust it, decompress it yourself",
                            "%s would unpack to more than 1 TB", core->target.label);
    return file_unpack(&core->descriptor, core->target.label, end);
}

static struct ascope_error *load(struct core *core, const char *path)
{
    core->descriptor = open_regular_file(path);
    if (core->descriptor < 0 && errno != ENOEXEC && errno != EISDIR)
        return error_format(errno == EACCES ? ASCOPE_NOT_PERMITTED : ASCOPE_NOT_FOUND,
                            errno == EACCES ? "run as the file's owner, or with sudo"
                                            : "give a process id or the path of a core file",
                            "cannot open %s: %m", path);

    struct stat status = {0};
    fstat(core->descriptor, &status);
    core->target.user = status.st_uid;
    core->target.group = status.st_gid;
    core->target.written_at = status.st_mtim;
    struct ascope_error *err = unpack(core);
    if (err)
        return err;

    elf_version(EV_CURRENT);
    CLEANUP(end_elf) Elf *elf = elf_begin(core->descriptor, ELF_C_READ, NULL);
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header))
        return error_format(ASCOPE_BAD_INPUT,
                            "give a process id, a core from the kernel or from `gcore PID`, a "
                            "saved snapshot or a heap dump",
                            "%s is not a core file", path);
    if (header.e_type != ET_CORE)
        return error_format(ASCOPE_BAD_INPUT,
                            "run it and give its process id, or give a core from `gcore PID`",
                            "%s is a program or a library, not a core file", path);
    core->target.architecture = architecture_find(header.e_machine);
    if (!core->target.architecture || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return error_format(ASCOPE_UNSUPPORTED, "awaitscope reads x86-64 and aarch64 programs",
                            "%s is a core from another architecture", path);
    return core_read_segments(&core->target, core->descriptor, elf);
}

struct ascope_error *ascope_target_open_core(const char *path, const char *executable,
                                             struct ascope_target **target)
{
    return core_open(path, executable, &(struct ascope_file_search){0}, target);
}

struct ascope_error *core_open(const char *path, const char *executable,
                               const struct ascope_file_search *search,
                               struct ascope_target **target)
{
    if (executable) {
        AUTO_CLOSE int program = open_regular_file(executable);
        if (program < 0)
            return error_format(ASCOPE_NOT_FOUND, "give --exe the path of the core's program",
                                "cannot open %s: %m", executable);
    }
    struct core *core = calloc(1, sizeof *core);
    if (!core)
        return error_no_memory();
    core->target.operations = &core_operations;
    core->target.label = arena_string(&core->target.arena, path);
    core->target.executable = arena_string(&core->target.arena, executable);
    core->descriptor = -1;

    struct ascope_error *err = core->target.arena.failed
                                   ? error_no_memory()
                                   : ascope_target_set_search(&core->target, search);
    if (err || (err = load(core, path))) {
        ascope_target_destroy(&core->target);
        return err;
    }
    *target = &core->target;
    return NULL;
}
