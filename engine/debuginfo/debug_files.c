#include "debuginfo/debug_files.h"

#include "base/error.h"
#include "base/text.h"
#include "debuginfo/debug_server.h"
#include "debuginfo/file_search.h"
#include "target/private_files.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

/// A sparse file could keep us summing for hours.
#define LARGEST_SUMMED_FILE (UINT64_C(16) << 30)

struct search {
    struct file_search base;
    struct module *module;
    struct build_id id;
    const char *name; ///< that a link gives it, or NULL
    GElf_Word checksum;
};

struct shared_link {
    const char *name;
    struct build_id id;
};

static struct shared_link read_shared_link(Elf *elf)
{
    const Elf_Data *data = elf_rawdata(elf_section(elf, ".gnu_debugaltlink"), NULL);
    const char *name = data ? data->d_buf : NULL;
    size_t length = name ? strnlen(name, data->d_size) : 0;
    if (!name || length == data->d_size)
        return (struct shared_link){0};
    return (struct shared_link){name,
                                build_id_from_bytes(name + length + 1, data->d_size - length - 1)};
}

static bool refuse(struct search *search, const char *path, const char *evidence)
{
    return search_passes(
        search,
        error_format(ASCOPE_NO_DEBUG_INFO,
                     "put the matching debug file in a folder, and pass --debug-dir",
                     "%s is for another build of %s (%s)", path, search->module->path, evidence));
}

static bool has_same_id(void *context, const char *path)
{
    struct search *search = context;
    const struct elf_file *file = search->base.found;
    struct build_id id = build_id_of(file->elf);
    if (!strcmp(id.hex, search->id.hex))
        return true;
    bool is_private = target_is_denied_file(search->module->program->target, file->descriptor);
    char evidence[32 + 2 * sizeof id];
    snprintf(evidence, sizeof evidence, "build id %s, not %s",
             is_private ? "private"
             : *id.hex  ? id.hex
                        : "none",
             search->id.hex);
    return refuse(search, path, evidence);
}

static bool is_debug_file(void *context, const char *path)
{
    struct search *search = context;
    Elf *elf = search->base.found->elf;
    if (!elf_has_dwarf(elf) &&
        (elf_section(search->module->elf, ".symtab") || !elf_section(elf, ".symtab")))
        return false;
    if (*search->id.hex)
        return has_same_id(search, path);
    if (!search->name)
        return false;
    size_t size = 0;
    const unsigned char *bytes = (const unsigned char *)elf_rawfile(elf, &size);
    return (size <= LARGEST_SUMMED_FILE && crc32_z(0, bytes, size) == search->checksum) ||
           refuse(search, path, "its checksum is not the debug link's");
}

/// A folder that is laid out like /usr/lib/debug. `path` is that of the file which has the link.
static bool try_tree(struct search *search, const char *root, const char *tree, const char *path)
{
    const char *id = search->id.hex;
    return (*id && search_try_path(search, root, "%s/.build-id/%.2s/%s.debug", tree, id, id + 2)) ||
           (search->name && search_try_path(search, root, "%s%.*s%s", tree,
                                            (int)(basename(path) - path), path, search->name));
}

static bool try_link(struct search *search, const char *root, const char *path)
{
    if (!search->name || *search->name == '/')
        return search->name && search_try_path(search, root, "%s", search->name);
    return search_try_beside(search, root, path, search->name) ||
           search_try_path(search, root, "%.*s.debug/%s", (int)(basename(path) - path), path,
                           search->name);
}

static bool try_root(struct search *search, const char *root, const char *path)
{
    return try_tree(search, root, "/usr/lib/debug", path) || try_link(search, root, path);
}

static bool try_folder(struct search *search, const char *folder, const char *path)
{
    bool may_be_namesake = search->base.fits == is_debug_file;
    return try_tree(search, NULL, folder, path) || try_root(search, folder, path) ||
           (search->name &&
            search_try_path(search, NULL, "%s/%s", folder, basename(search->name))) ||
           (search->name &&
            search_try_path(search, NULL, "%s/.dwz/%s", folder, basename(search->name))) ||
           (may_be_namesake &&
            (search_try_path(search, NULL, "%s/%s.debug", folder, basename(path)) ||
             search_try_path(search, NULL, "%s/%s", folder, basename(path))));
}

/// `real_path` is where we have the file with the link, or NULL.
static bool try_all(struct search *search, const char *real_path)
{
    struct module *module = search->module;
    const struct ascope_target *target = module->program->target;
    char buffer[PATH_MAX];
    const char *path = path_when_mapped(module->path, buffer);
    for (const char *const *folder = target->search.debug_folders; folder && *folder; folder++)
        if (try_folder(search, *folder, path))
            return true;
    const char *roots[] = {target->search.sysroot, target->root};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (roots[i] && try_root(search, roots[i], path))
            return true;
    // A system has too many libraries to ask about each, and their lines are not shown.
    return try_root(search, NULL, path) ||
           (real_path && strcmp(real_path, path) != 0 && try_link(search, NULL, real_path)) ||
           ((!module->is_system || module->exports_coroutine_types) &&
            search_try_file(
                search, debug_server_fetch(module->program, DOWNLOAD_DEBUG_INFO, &search->id, path),
                "the file from debuginfod"));
}

/// A debugger may have been told where the debug info is.
static bool try_debuggers_file(struct search *search)
{
    const struct ascope_target *target = search->module->program->target;
    const char *path = target->operations->debug_path
                           ? target->operations->debug_path(target, search->module->range.start)
                           : NULL;
    struct elf_file *file = search->base.found;
    if (path && elf_file_init(file, open_regular_file(path)) && elf_has_dwarf(file->elf) &&
        !strcmp(build_id_of(file->elf).hex, search->id.hex))
        return true;
    elf_file_deinit(file);
    return false;
}

struct elf_file *module_debug_file(struct module *module)
{
    if (module->has_sought_debug_file || !module->file.elf)
        return &module->debug_file;
    module->has_sought_debug_file = true;
    struct search search = {{is_debug_file, &module->debug_file}, module, build_id_of(module->elf)};
    search.name = dwelf_elf_gnu_debuglink(module->elf, &search.checksum);
    bool is_found = try_debuggers_file(&search) || try_all(&search, module->real_path);
    if (!is_found && search.base.refusal && !module->is_system)
        program_warn(module->program, search.base.refusal);
    else
        ascope_error_destroy(search.base.refusal);
    char path[PATH_MAX];
    module->debug_path = arena_string(&module->program->arena,
                                      elf_file_path(&module->debug_file, path, sizeof path));
    elf_file_spare_descriptor(&module->debug_file);
    return &module->debug_file;
}

bool module_find_shared_file(struct module *module, Elf *user)
{
    // libdw follows its references into the wrong file.
    if (elf_section(user, ".debug_sup")) {
        program_warn(module->program,
                     error_format(ASCOPE_NO_DEBUG_INFO, "run dwz without --dwarf-5",
                                  "the debug info of %s has a supplementary file in the form of "
                                  "DWARF 5, which libdw cannot read",
                                  module->path));
        return false;
    }
    struct shared_link link = read_shared_link(user);
    if (!link.name || !*link.name)
        return true;
    struct search search = {{has_same_id, &module->shared_file}, module, link.id, link.name};
    bool is_found = *link.id.hex && try_all(&search, module->dwarf_path);
    ascope_error_destroy(search.base.refusal);
    if (!is_found)
        program_warn(module->program,
                     error_format(ASCOPE_NO_DEBUG_INFO,
                                  "install its debug package, or put that file in a --debug-dir",
                                  "the debug info of %s needs %s (build id %s), which dwz made, "
                                  "and which is missing or of another build",
                                  module->path, link.name, link.id.hex));
    return is_found;
}
