#include "debuginfo/program.h"

#include "base/error.h"
#include "base/text.h"
#include "debuginfo/module_files.h"
#include "debuginfo/symbols.h"
#include "debuginfo/units.h"

#include <sys/stat.h>

/// A large program loads some hundreds. Each one, found or missing, is compared with all the
/// others.
enum { MOST_MODULES = 8192 };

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
    struct module *module = arena_allocate(&program->arena, sizeof *module);
    if (!module || !arena_check(&program->arena, vector_push(&program->modules, module)))
        return NULL;
    *module = (struct module){.program = program, .path = path, .elf = elf};
    arena_check(&program->arena, read_segments(module, start));
    if (range_contains(module->range, program->target->entry_point))
        program->main = module;
    else
        module->is_system = is_system_path(path);
    return module;
}

/// A program that names its own stack frames maps its files once more, each in one piece. Such a
/// copy would seem to reach over whatever is mapped after it, and so hide real libraries.
static bool is_mapped_as_data(const struct ascope_target *target, const struct mapping *mapping,
                              Elf *elf)
{
    size_t file_size = 0, count = 0;
    elf_rawfile(elf, &file_size);
    if (mapping->range.end - mapping->range.start < file_size ||
        range_contains(mapping->range, target->entry_point))
        return false;
    uint64_t base = 0, last = 0;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !segment.p_filesz)
            continue;
        base = count++ ? base : segment.p_vaddr - segment.p_offset;
        last = segment.p_vaddr;
    }
    const struct mapping *data = target_mapping_at(target, mapping->range.start + (last - base));
    return count > 1 && (!data || !text_equals(data->path, mapping->path) ||
                         (data == mapping && !mapping->writable));
}

static struct ascope_error *load_file(struct program *program, const struct mapping *mapping,
                                      bool is_main)
{
    CLEANUP(elf_file_deinit) struct elf_file file = {0};
    struct ascope_error *err = program_find_file(program, mapping, is_main, &file);
    if (!file.elf ||
        elf64_getehdr(file.elf)->e_machine != program->target->architecture->elf_machine ||
        is_mapped_as_data(program->target, mapping, file.elf))
        return err;
    struct module *module = add_module(program, mapping->path, file.elf, mapping->range.start);
    if (!module)
        return error_no_memory();
    module->file = file;
    file = (struct elf_file){0};

    struct stat status;
    module->modified = fstat(module->file.descriptor, &status) ? 0 : status.st_mtime;
    char path[PATH_MAX];
    module->real_path =
        arena_string(&program->arena, elf_file_path(&module->file, path, sizeof path));
    elf_file_spare_descriptor(&module->file);
    return NULL;
}

struct module *program_add_image(struct program *program, const char *name, char *image,
                                 size_t size, uint64_t start)
{
    Elf *elf = elf_memory(image, size);
    struct module *module = elf ? add_module(program, name, elf, start) : NULL;
    if (!module)
        elf_end(elf);
    return module;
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
    *program = (struct program){.target = target, .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
    elf_version(EV_CURRENT);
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
        if (program->modules.count + program->warnings.count > MOST_MODULES)
            return error_format(ASCOPE_BAD_INPUT, "if it is a core, it is damaged: take it again",
                                "%s has more than %d programs and libraries", target->label,
                                MOST_MODULES);
    }
    VECTOR_EACH (path, &target->mismatched_files)
        program_warn(program,
                     error_format(ASCOPE_BAD_INPUT,
                                  "give --sysroot the folder with the program's own libraries",
                                  "%s came from another build of %s", target->label, *path));
    load_vdso(program);
    if (program->arena.failed)
        return error_no_memory();
    if (!program->main && entry && !entry->path)
        return error_format(ASCOPE_UNSUPPORTED,
                            "if it moves its code to huge pages, link it with -z separate-code",
                            "the program of %s is not mapped from a file", target->label);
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
    page_warmer_stop(&program->warmer);
    VECTOR_EACH (entry, &program->modules) {
        struct module *module = *entry;
        if (module->cfi)
            dwarf_cfi_end(module->cfi);
        dwarf_end(module->image_dwarf);
        dwarf_end(module->dwarf);
        dwarf_end(module->shared_dwarf);
        if (!module->file.elf)
            elf_end(module->elf);
        elf_file_deinit(&module->file);
        elf_file_deinit(&module->debug_file);
        elf_file_deinit(&module->shared_file);
        free(module->segments.items);
        free(module->functions.items);
        free(module->variables.items);
        free(module->units.items);
        word_map_deinit(&module->first_by_hash);
        word_map_deinit(&module->imports);
        word_map_deinit(&module->stand_ins);
    }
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
    arena_check(arena, warning != error_no_memory());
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
    pthread_mutex_t *lock = (pthread_mutex_t *)&program->lock;
    pthread_mutex_lock(lock);
    const struct module *module = program_module_at(program, address);
    const uint8_t *bytes = module ? module_bytes(module, address, size) : NULL;
    pthread_mutex_unlock(lock);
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
