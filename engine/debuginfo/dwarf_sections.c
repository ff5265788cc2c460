/// libelf would unpack every section, one after another and whatever its size; and before 0.189 it
/// knows no zstd.
#include "debuginfo/dwarf_sections.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "target/unpacking.h"

#include <endian.h>
#include <stdatomic.h>
#include <zlib.h>

enum { COMPRESSED_BY_ZSTD = 2 };

/// Real debug info shrinks by a factor of 3 to 10.
enum { FREE_ALLOWANCE = 256 << 20, LARGEST_RATIO = 100 };

struct packed_section {
    uint64_t size; ///< when unpacked
    Elf_Scn *section;
    uint32_t method;
    const uint8_t *packed;
    size_t packed_size;
    uint8_t *plain;
    struct ascope_error *error;
    bool is_whole;
};

struct unpacking {
    const char *path;
    VECTOR(struct packed_section) sections;
    atomic_size_t taken;
};

static void unpacking_deinit(struct unpacking *unpacking)
{
    free(unpacking->sections.items);
}

static void replace_contents(Elf_Scn *section, void *bytes, size_t size)
{
    // Versions of libdw differ in which of the two they read.
    Elf_Data *views[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (views[i])
            *views[i] = (Elf_Data){bytes, ELF_T_BYTE, EV_CURRENT, size, 0, 1};
    elf64_getshdr(section)->sh_flags &= ~(Elf64_Xword)SHF_COMPRESSED;
}

static bool is_of_no_use(const char *name)
{
    static const char *const names[] = {".gnu_debugaltlink", ".debug_macro",    ".debug_macinfo",
                                        ".debug_pubnames",   ".debug_pubtypes", NULL};
    return text_matches_any(text_equals, name, names);
}

static bool list_sections(struct unpacking *unpacking, Elf *elf)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        const char *name = header ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (is_of_no_use(name))
            replace_contents(section, NULL, 0);
        const Elf_Data *data =
            text_starts_with(name, ".debug_") && header->sh_flags & SHF_COMPRESSED
                ? elf_rawdata(section, NULL)
                : NULL;
        Elf64_Chdr packing;
        if (!data || !data->d_buf || data->d_size < sizeof packing)
            continue;
        memcpy(&packing, data->d_buf, sizeof packing);
        if (!vector_push(&unpacking->sections, {packing.ch_size, section, packing.ch_type,
                                                (const uint8_t *)data->d_buf + sizeof packing,
                                                data->d_size - sizeof packing}))
            return false;
    }
    return true;
}

/// The older form has a size after these letters, with its highest byte first.
static const char gnu_magic[] = "ZLIB";

static uint64_t unpacked_size(Elf_Scn *section, const char *name, const Elf64_Shdr *header)
{
    bool is_gnu = text_starts_with(name, ".zdebug_");
    const Elf_Data *data =
        is_gnu || header->sh_flags & SHF_COMPRESSED ? elf_rawdata(section, NULL) : NULL;
    uint64_t size;
    size_t at =
        header->sh_flags & SHF_COMPRESSED ? offsetof(Elf64_Chdr, ch_size) : strlen(gnu_magic);
    if (!data || !data->d_buf || data->d_size < at + sizeof size)
        return 0;
    memcpy(&size, (const char *)data->d_buf + at, sizeof size);
    return header->sh_flags & SHF_COMPRESSED ? size : be64toh(size);
}

bool elf_unpacks_too_far(Elf *elf)
{
    size_t names = 0, file_size = 0;
    elf_getshdrstrndx(elf, &names);
    elf_rawfile(elf, &file_size);
    uint64_t size = 0, packed_size = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        uint64_t own =
            header ? unpacked_size(section, elf_strptr(elf, names, header->sh_name), header) : 0;
        size += MIN(own, UINT64_MAX >> 24);
        packed_size += own ? header->sh_size : 0;
    }
    return size > FREE_ALLOWANCE + LARGEST_RATIO * MIN(packed_size, file_size);
}

static void *unpack_sections(void *job)
{
    struct unpacking *unpacking = *(struct unpacking **)job;
    size_t count = unpacking->sections.count;
    for (size_t taken; (taken = unpacking->taken++) < count;) {
        struct packed_section *section = &unpacking->sections.items[count - 1 - taken];
        size_t size = section->size;
        if (section->method == COMPRESSED_BY_ZSTD)
            section->error = bytes_unpack(section->packed, section->packed_size, unpacking->path,
                                          section->plain, &size);
        else if (section->method != ELFCOMPRESS_ZLIB ||
                 uncompress(section->plain, &size, section->packed, section->packed_size) != Z_OK)
            continue;
        section->is_whole = !section->error && size == section->size;
    }
    return NULL;
}

static struct ascope_error *unpack(struct module *module, Elf *elf)
{
    struct arena *arena = &module->program->arena;
    CLEANUP(unpacking_deinit) struct unpacking unpacking = {module->path};
    bool is_too_large = elf_unpacks_too_far(elf);
    bool is_listed = list_sections(&unpacking, elf);
    if (!arena_check(arena, is_listed))
        return error_no_memory();

    if (is_too_large)
        return error_format(
            ASCOPE_NO_DEBUG_INFO,
            "if you trust it, run `objcopy --decompress-debug-sections` on it",
            "the debug info of %s unpacks to more than 256 MB and %d times its size", module->path,
            LARGEST_RATIO);
    VECTOR_EACH (section, &unpacking.sections)
        if (!(section->plain = malloc(section->size + 1)) || !arena_keep(arena, section->plain)) {
            arena->failed = true;
            return error_no_memory();
        }

    uint64_t size = 0;
    VECTOR_EACH (section, &unpacking.sections)
        size += section->size;
    // The largest go first. A byte takes some 32 times as long to unpack as to read.
    vector_sort(&unpacking.sections, keyed_compare);
    struct unpacking *jobs[MAX_JOBS];
    for (size_t i = 0; i < MAX_JOBS; i++)
        jobs[i] = &unpacking;
    if (size)
        parallel_run(unpack_sections, jobs, sizeof(struct unpacking *),
                     parallel_job_count(32 * size));

    struct ascope_error *err = NULL;
    VECTOR_EACH (section, &unpacking.sections) {
        if (section->is_whole || !section->size)
            replace_contents(section->section, section->plain, section->size);
        else if (err)
            ascope_error_destroy(section->error);
        else
            err = section->error
                      ? section->error
                      : error_format(ASCOPE_NO_DEBUG_INFO, "copy the file again",
                                     "the compressed debug info of %s is damaged", module->path);
    }
    return err;
}

Dwarf *module_begin_dwarf(struct module *module, Elf *elf)
{
    struct ascope_error *err = elf ? unpack(module, elf) : NULL;
    if (err)
        program_warn(module->program, err);
    return elf && !err ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
}
