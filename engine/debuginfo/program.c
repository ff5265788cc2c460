#include "debuginfo/program.h"

#include "base/error.h"
#include "base/text.h"
#include "debuginfo/symbols.h"
#include "debuginfo/units.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

struct build_id {
    char hex[2 * 32 + 1]; ///< empty where there is none
};

static struct build_id build_id_of(Elf *elf)
{
    struct build_id id = {0};
    const void *bytes;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    for (ssize_t i = 0; i < MIN(size, (ssize_t)sizeof id.hex / 2); i++)
        snprintf(id.hex + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
    return id;
}

/// A debugger may have been told where the debug info is. -1 unless that is of the same build.
static int open_debuggers_file(const struct module *module, char **found)
{
    const struct ascope_target *target = module->program->target;
    const char *path = target->operations->debug_path
                           ? target->operations->debug_path(target, module->range.start)
                           : NULL;
    AUTO_CLOSE int file = path ? open_regular_file(path) : -1;
    Elf *elf = file < 0 ? NULL : elf_begin(file, ELF_C_READ_MMAP, NULL);
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    bool fits = dwarf && !strcmp(build_id_of(elf).hex, build_id_of(module->elf).hex);
    dwarf_end(dwarf);
    elf_end(elf);
    return fits && (*found = strdup(path)) ? fcntl(file, F_DUPFD_CLOEXEC, 0) : -1;
}

/// A system's libraries have their debug files under their build ids. The standard search would go
/// on to load the debuginfod client and ask a server about each, which takes longer than a dump.
static int find_debug_file(Dwfl_Module *dwfl, void **user, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word checksum, char **found)
{
    const struct module *module = *user;
    int file = module->is_system ? -1 : open_debuggers_file(module, found);
    if (file >= 0)
        return file;
    return (module->is_system ? dwfl_build_id_find_debuginfo : dwfl_standard_find_debuginfo)(
        dwfl, user, name, base, path, link, checksum, found);
}

static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};

/// A core holds the first page of each ELF file, which has the build id. False for other files.
static bool read_loaded_id(struct ascope_target *target, const struct mapping *mapping,
                           struct build_id *id)
{
    _Alignas(Elf64_Ehdr) char page[PAGE_BYTES];
    if (!target_read(target, mapping->range.start, page, sizeof page) ||
        memcmp(page, ELFMAG, SELFMAG) != 0)
        return false;
    // The section headers are not on this page; without them libelf looks at the segments.
    Elf64_Ehdr *header = (Elf64_Ehdr *)page;
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    Elf *elf = elf_memory(page, sizeof page);
    *id = build_id_of(elf);
    elf_end(elf);
    return true;
}

static bool read_segments(struct module *module, uint64_t start)
{
    size_t count = 0, file_size = 0;
    elf_getphdrnum(module->elf, &count);
    elf_rawfile(module->elf, &file_size);
    module->range = (struct range){start, start};
    GElf_Phdr segment;
    for (size_t i = 0; i < count && gelf_getphdr(module->elf, (int)i, &segment); i++) {
        if (segment.p_type != PT_LOAD || segment.p_offset > file_size)
            continue;
        if (!module->segments.count)
            module->bias = start - (segment.p_vaddr - segment.p_offset);
        uint64_t address = module->bias + segment.p_vaddr;
        uint64_t stored = MIN(segment.p_filesz, file_size - segment.p_offset);
        module->range.end = MAX(module->range.end, address + segment.p_memsz);
        if (!vector_push(&module->segments,
                         {{address, address + stored}, segment.p_offset, segment.p_flags & PF_W}))
            return false;
    }
    return true;
}

static struct module *add_module(struct program *program, const char *path, Elf *elf,
                                 uint64_t start)
{
    static const char *const system_directories[] = {"/lib/",       "/lib64/", "/usr/lib/",
                                                     "/usr/lib64/", "[vdso]",  NULL};
    struct module *module = arena_allocate(&program->arena, sizeof *module);
    if (!module || !arena_check(&program->arena, vector_push(&program->modules, module))) {
        elf_end(elf);
        return NULL;
    }
    *module = (struct module){.program = program, .path = path, .elf = elf};
    arena_check(&program->arena, read_segments(module, start));
    if (range_contains(module->range, program->target->entry_point))
        program->main = module;
    else
        module->is_system = text_matches_any(text_starts_with, path, system_directories);
    return module;
}

static struct ascope_error *load_file(struct program *program, const struct mapping *mapping,
                                      bool is_main)
{
    struct ascope_target *target = program->target;
    struct build_id expected = {0};
    bool is_known_elf = read_loaded_id(target, mapping, &expected);
    const char *remedy = is_main && !target->is_live
                             ? "pass the matching program with --exe"
                             : "its coroutines are left out; put the matching file at that path";

    AUTO_CLOSE int file = target->operations->open_file(target, mapping);
    if (file < 0 && !is_main && !is_known_elf && !text_contains(mapping->path, ".so"))
        return NULL;
    if (file < 0)
        return error_format(ASCOPE_NOT_FOUND, remedy, "cannot open %s, which %s uses: %m",
                            mapping->path, target->label);

    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    GElf_Ehdr header;
    bool is_ours = elf && gelf_getehdr(elf, &header) &&
                   header.e_machine == target->architecture->elf_machine &&
                   header.e_ident[EI_CLASS] == ELFCLASS64;
    struct build_id found = build_id_of(is_ours ? elf : NULL);
    if (expected.hex[0] && strcmp(expected.hex, found.hex) != 0) {
        elf_end(elf);
        return error_format(ASCOPE_BAD_INPUT, remedy,
                            "%s came from another build of %s (build id %s, not %s)", target->label,
                            mapping->path, expected.hex, found.hex[0] ? found.hex : "none");
    }
    if (!is_ours) {
        elf_end(elf);
        return NULL;
    }

    struct module *module = add_module(program, mapping->path, elf, mapping->range.start);
    if (!module)
        return error_no_memory();
    struct stat status;
    module->modified = fstat(file, &status) ? 0 : status.st_mtime;
    elf_cntl(elf, ELF_C_FDDONE);
    module->dwfl =
        dwfl_report_elf(program->dwfl, module->path, module->path, file, module->bias, true);
    if (module->dwfl) {
        file = -1;
        void **user;
        dwfl_module_info(module->dwfl, &user, NULL, NULL, NULL, NULL, NULL, NULL);
        *user = module;
    }
    return NULL;
}

struct module *program_add_image(struct program *program, const char *name, char *image,
                                 size_t size, uint64_t start)
{
    Elf *elf = elf_memory(image, size);
    return elf ? add_module(program, name, elf, start) : NULL;
}

static void load_vdso(struct program *program)
{
    struct ascope_target *target = program->target;
    const struct mapping *mapping = target_mapping_at(target, target->vdso_address);
    if (!mapping || mapping->range.end - mapping->range.start > 16UL * PAGE_BYTES)
        return;
    size_t size = mapping->range.end - mapping->range.start;
    char *image = arena_allocate(&program->arena, size);
    if (!image)
        return;
    if (target->vdso_image)
        memcpy(image, target->vdso_image, size);
    else if (!target_read(target, mapping->range.start, image, size))
        return;
    program_add_image(program, "[vdso]", image, size, mapping->range.start);
}

struct ascope_error *program_init(struct program *program, struct ascope_target *target)
{
    *program = (struct program){.target = target, .dwfl = dwfl_begin(&callbacks)};
    if (!program->dwfl)
        return error_no_memory();

    const struct mapping *entry = target_mapping_at(target, target->entry_point);
    VECTOR_EACH (mapping, &target->mappings) {
        if (!mapping->path || mapping->file_offset || mapping->shared ||
            program_module_at(program, mapping->range.start))
            continue;
        bool is_main = entry && text_equals(entry->path, mapping->path);
        struct ascope_error *err = load_file(program, mapping, is_main);
        if (err && (is_main || err->code == ASCOPE_NO_MEMORY))
            return err;
        if (err)
            program_warn(program, err);
    }
    VECTOR_EACH (path, &target->mismatched_files)
        program_warn(program,
                     error_format(ASCOPE_BAD_INPUT,
                                  "give --sysroot the folder with the program's own libraries",
                                  "%s came from another build of %s", target->label, *path));
    load_vdso(program);
    dwfl_report_end(program->dwfl, NULL, NULL);
    if (program->arena.failed)
        return error_no_memory();
    if (!program->main)
        return error_format(ASCOPE_UNSUPPORTED, "awaitscope reads x86-64 and aarch64 programs",
                            "the program of %s is not an %s ELF file", target->label,
                            target->architecture->name);

    VECTOR_EACH (module, &program->modules)
        module_load_symbols(*module);
    return NULL;
}

void program_deinit(struct program *program)
{
    VECTOR_EACH (entry, &program->modules) {
        struct module *module = *entry;
        if (module->cfi)
            dwarf_cfi_end(module->cfi);
        dwarf_end(module->image_dwarf);
        elf_end(module->elf);
        free(module->segments.items);
        free(module->functions.items);
        free(module->variables.items);
        free(module->units.items);
        word_map_deinit(&module->first_by_hash);
        word_map_deinit(&module->imports);
        word_map_deinit(&module->stand_ins);
    }
    dwfl_end(program->dwfl);
    free(program->modules.items);
    free(program->warnings.items);
    program_free_units(program);
    word_map_deinit(&program->functions);
    word_map_deinit(&program->types);
    arena_deinit(&program->arena);
}

void program_warn(struct program *program, struct ascope_error *warning)
{
    struct arena *arena = &program->arena;
    bool is_new = true;
    VECTOR_EACH (earlier, &program->warnings)
        is_new &= !text_equals(earlier->cause, warning->cause);
    if (is_new)
        arena_check(arena, vector_push(&program->warnings,
                                       {warning->code, arena_string(arena, warning->cause),
                                        arena_string(arena, warning->remedy)}));
    ascope_error_destroy(warning);
}

struct module *program_module_at(const struct program *program, uint64_t address)
{
    VECTOR_EACH (module, &program->modules)
        if (range_contains((*module)->range, address))
            return *module;
    return NULL;
}

uint64_t module_find_note(const struct module *module, const char *name, uint32_t type)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(module->elf, i, &segment); i++) {
        // mold packs notes that are aligned to 4 bytes into a segment that says 8. Those that do
        // ask for 8 have sizes that need no padding.
        Elf_Data *notes =
            segment.p_type != PT_NOTE
                ? NULL
                : elf_getdata_rawchunk(module->elf, segment.p_offset, segment.p_filesz, ELF_T_NHDR);
        GElf_Nhdr note;
        for (size_t at = 0, name_at, contents_at;
             notes && (at = gelf_getnote(notes, at, &note, &name_at, &contents_at));)
            if (note.n_type == type && note.n_namesz == strlen(name) + 1 &&
                !memcmp((const char *)notes->d_buf + name_at, name, note.n_namesz))
                return module->bias + segment.p_vaddr + contents_at;
    }
    return 0;
}

const uint8_t *module_bytes(const struct module *module, uint64_t address, size_t size)
{
    VECTOR_EACH (segment, &module->segments)
        if (range_contains(segment->range, address) && size <= segment->range.end - address)
            return (const uint8_t *)elf_rawfile(module->elf, NULL) + segment->source +
                   (address - segment->range.start);
    return NULL;
}

bool program_read(const struct program *program, uint64_t address, void *buffer, size_t size)
{
    if (target_read(program->target, address, buffer, size))
        return true;
    const struct module *module = program_module_at(program, address);
    const uint8_t *bytes = module ? module_bytes(module, address, size) : NULL;
    if (bytes)
        memcpy(buffer, bytes, size);
    return bytes;
}

char *program_read_string(const struct program *program, uint64_t address, size_t longest,
                          struct arena *arena)
{
    // In short aligned steps, since a string may end just before its memory or its segment does.
    AUTO_FREE char *text = calloc(longest + 1, 1);
    if (!arena_check(arena, text))
        return NULL;
    for (size_t step = 64, length = 0; length < longest && !memchr(text, 0, length);) {
        size_t size = MIN(step - (address + length) % step, longest - length);
        if (program_read(program, address + length, text + length, size))
            length += size;
        else if (step > 1)
            step = 1;
        else
            return NULL;
    }
    return arena_string(arena, text);
}
