#include "debuginfo/split_units.h"

#include "base/error.h"
#include "debuginfo/dwarf_sections.h"
#include "debuginfo/file_search.h"
#include "target/temporary_files.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

const char *libdw_version(void)
{
    return dwfl_version(NULL);
}

bool libdw_reads_packages(void)
{
    return strverscmp(libdw_version(), "0.191") >= 0;
}

struct search {
    struct file_search base;
    struct module *module;
    uint64_t id;
    const char *name;     ///< as the skeleton has it
    char built[PATH_MAX]; ///< where the compiler wrote it
};

/// libdw would follow a link to a shared file without a look at where it leads.
static bool is_harmless(void *context, const char *path)
{
    (void)path;
    Elf *elf = ((struct file_search *)context)->found->elf;
    return !elf_section(elf, ".gnu_debugaltlink") && !elf_unpacks_too_far(elf);
}

static bool has_unit(void *context, const char *path)
{
    struct search *search = context;
    Dwarf *dwarf = is_harmless(search, path)
                       ? dwarf_begin_elf(search->base.found->elf, DWARF_C_READ, NULL)
                       : NULL;
    bool has = false;
    uint8_t type;
    uint64_t id;
    for (Dwarf_CU *unit = NULL;
         dwarf && !has && !dwarf_get_units(dwarf, unit, &unit, NULL, &type, NULL, NULL);)
        has = type == DW_UT_split_compile &&
              !dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL) && id == search->id;
    dwarf_end(dwarf);
    return has ||
           search_passes(
               search,
               error_format(
                   ASCOPE_NO_DEBUG_INFO,
                   "put the matching .dwo files in a --debug-dir; with GCC, build without "
                   "-fdebug-types-section",
                   "%s, which has split debug info of %s, is of another build, or unreadable", path,
                   search->module->path));
}

static bool try_beside(struct search *search, const char *root, const char *neighbour)
{
    return search_try_beside(search, root, neighbour, search->name) ||
           search_try_beside(search, root, neighbour, search->built) ||
           search_try_beside(search, root, neighbour, basename(search->name));
}

static bool try_all(struct search *search)
{
    const struct module *module = search->module;
    const struct ascope_target *target = module->program->target;
    for (const char *const *folder = target->search.debug_folders; folder && *folder; folder++)
        if (search_try_path(search, NULL, "%s/%s", *folder, search->name) ||
            search_try_path(search, NULL, "%s/%s", *folder, basename(search->name)) ||
            search_try_path(search, *folder, "%s", search->built))
            return true;
    const char *roots[] = {target->search.sysroot, target->root};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (roots[i] && (search_try_path(search, roots[i], "%s", search->built) ||
                         try_beside(search, roots[i], module->path)))
            return true;
    return search_try_path(search, NULL, "%s", search->built) ||
           try_beside(search, NULL, module->dwarf_path) ||
           try_beside(search, NULL, module->real_path);
}

/// A package is named after the program, or after its debug file.
static bool find_package(const struct module *module, struct elf_file *package)
{
    const struct ascope_target *target = module->program->target;
    struct file_search search = {is_harmless, package};
    char buffer[PATH_MAX];
    const char *path = path_when_mapped(module->path, buffer);
    for (const char *const *folder = target->search.debug_folders; folder && *folder; folder++)
        if (search_try_path(&search, NULL, "%s/%s.dwp", *folder, basename(path)) ||
            search_try_path(&search, *folder, "%s.dwp", path))
            return true;
    const char *roots[] = {target->search.sysroot, target->root};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (roots[i] && search_try_path(&search, roots[i], "%s.dwp", path))
            return true;
    const char *namesakes[] = {module->dwarf_path, module->real_path, path};
    for (size_t i = 0; i < COUNT_OF(namesakes); i++)
        if (namesakes[i] && search_try_path(&search, NULL, "%s.dwp", namesakes[i]))
            return true;
    return false;
}

static Elf_Scn *section_with(Elf *elf, const char *text)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        const Elf_Data *data =
            header && header->sh_type == SHT_PROGBITS ? elf_getdata(section, NULL) : NULL;
        if (data && data->d_buf && (uintptr_t)text - (uintptr_t)data->d_buf < data->d_size)
            return section;
    }
    return NULL;
}

/// libdw cannot be given a file: it opens what the skeleton names, wherever that leads. So for one
/// call, the section with that name is replaced by one in which it is the name of our descriptor.
static bool join_units(const struct search *search, Dwarf_Die *skeleton, Dwarf_Die *root)
{
    Elf_Scn *section = section_with(dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu)), search->name);
    // Versions of libdw differ in which of the two they read.
    Elf_Data *cooked = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
    if (!cooked || !raw)
        return false;
    // Only one page of it is touched.
    size_t size = cooked->d_size + DESCRIPTOR_LINK_SIZE;
    char *strings = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (strings == MAP_FAILED)
        return arena_check(&search->module->program->arena, false);
    const struct elf_file *file = search->base.found;
    descriptor_link(file->elf ? file->descriptor : -1,
                    strings + (search->name - (const char *)cooked->d_buf));
    void *own[] = {cooked->d_buf, raw->d_buf};
    cooked->d_buf = raw->d_buf = strings;
    bool is_joined =
        !dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, root, NULL, NULL, NULL) && root->addr;
    cooked->d_buf = own[0];
    raw->d_buf = own[1];
    munmap(strings, size);
    return is_joined;
}

static struct ascope_error *explain_absence(const struct search *search)
{
    const char *path = search->module->path;
    CLEANUP(elf_file_deinit) struct elf_file package = {0};
    char name[PATH_MAX];
    if (!find_package(search->module, &package) || !elf_file_path(&package, name, sizeof name))
        return error_format(
            ASCOPE_NO_DEBUG_INFO, "put the .dwo files or the .dwp file in a --debug-dir",
            "%s, which has split debug info of %s, is missing", search->built, path);
    if (libdw_reads_packages())
        return error_format(ASCOPE_NO_DEBUG_INFO, "put the matching .dwp file in a --debug-dir",
                            "%s lacks %s, and may be of another build of %s", name, search->name,
                            path);
    return error_format(ASCOPE_NO_DEBUG_INFO,
                        "install elfutils 0.191 or later, or keep the .dwo files",
                        "libdw %s cannot read %s, which has the split debug info of %s",
                        libdw_version(), name, path);
}

/// `cause`, if it is not NULL, is set to why the root was not found.
static bool find_root(struct module *module, Dwarf_Die *skeleton, Dwarf_Die *root,
                      struct ascope_error **cause)
{
    CLEANUP(elf_file_deinit) struct elf_file file = {0};
    struct search search = {{has_unit, &file}, module};
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &search.id, NULL, NULL);
    search.name = die_string(skeleton, DW_AT_dwo_name);
    if (!search.name)
        search.name = die_string(skeleton, DW_AT_GNU_dwo_name);
    if (!search.name)
        search.name = "";
    const char *folder = *search.name == '/' ? NULL : die_string(skeleton, DW_AT_comp_dir);
    snprintf(search.built, sizeof search.built, "%s%s%s", folder ? folder : "", folder ? "/" : "",
             search.name);

    // Without a file of its own, the unit may still be in the package.
    try_all(&search);
    bool is_joined = join_units(&search, skeleton, root);
    if (is_joined || !cause)
        ascope_error_destroy(search.base.refusal);
    else
        *cause = search.base.refusal ? search.base.refusal : explain_absence(&search);
    return is_joined;
}

bool module_find_split_root(struct module *module, Dwarf_Die *skeleton, Dwarf_Die *root)
{
    struct ascope_error *cause = NULL;
    if (find_root(module, skeleton, root, module->missing_split_units ? NULL : &cause))
        return true;
    if (!module->missing_split_units++)
        program_warn(module->program, cause);
    return false;
}

/// libdw opens the package when it is first asked for any split unit.
static void open_package(struct module *module, Dwarf *dwarf)
{
    uint8_t type = 0;
    Dwarf_Die skeleton, root;
    for (Dwarf_CU *unit = NULL; type != DW_UT_skeleton;)
        if (dwarf_get_units(dwarf, unit, &unit, NULL, &type, &skeleton, NULL))
            return;
    find_root(module, &skeleton, &root, NULL);
}

/// libdw opens whatever is at the path of the file's descriptor plus ".dwp". So the descriptor is
/// made that of a stand-in, in a folder of our own, beside a link to the package that we have open.
static Dwarf *begin_with_package(struct module *module, struct elf_file *file, int package)
{
    char path[PATH_MAX], link[DESCRIPTOR_LINK_SIZE];
    bool is_made = mkdtemp(temporary_name(path));
    AUTO_CLOSE int folder = is_made ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    AUTO_CLOSE int stand_in = openat(folder, "units", O_CREAT | O_RDONLY | O_CLOEXEC, S_IRUSR);
    if (stand_in < 0 || symlinkat(descriptor_link(package, link), folder, "units.dwp") ||
        dup3(stand_in, file->descriptor, O_CLOEXEC) < 0) {
        program_warn(module->program,
                     error_format(ASCOPE_SYSTEM, "set TMPDIR to a writable directory",
                                  "cannot make %s, to read the .dwp file of %s: %m", path,
                                  module->path));
        elf_file_let_go(file);
    }
    Dwarf *dwarf = module_begin_dwarf(module, file->elf);
    elf_file_let_go(file);
    open_package(module, dwarf);
    unlinkat(folder, "units", 0);
    unlinkat(folder, "units.dwp", 0);
    if (is_made)
        rmdir(path);
    return dwarf;
}

Dwarf *module_begin_own_dwarf(struct module *module, struct elf_file *file)
{
    CLEANUP(elf_file_deinit) struct elf_file package = {0};
    if (file->descriptor >= 0 && libdw_reads_packages() && find_package(module, &package))
        return begin_with_package(module, file, package.descriptor);
    elf_file_let_go(file);
    return module_begin_dwarf(module, file->elf);
}
