#include "debuginfo/split_units.h"

#include "base/error.h"
#include "debuginfo/dwarf_sections.h"
#include "debuginfo/elf_files.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/mman.h>

const char *libdw_version(void)
{
    return dwfl_version(NULL);
}

bool libdw_reads_packages(void)
{
    return strverscmp(libdw_version(), "0.191") >= 0;
}

struct search {
    struct module *module;
    uint64_t id;
    const char *name;       ///< as the skeleton has it
    char built[PATH_MAX];   ///< where the compiler wrote it
    char unfit[PATH_MAX];   ///< the first file that was there and would not do
    char package[PATH_MAX]; ///< where libdw looks for a .dwp file
    struct elf_file found;
};

static void search_deinit(struct search *search)
{
    elf_file_deinit(&search->found);
}

/// libdw would follow such a link without a look at where it leads.
static bool has_shared_link(Elf *elf)
{
    return elf_section(elf, ".gnu_debugaltlink");
}

static bool has_unit(struct search *search, Elf *elf)
{
    Dwarf *dwarf = has_shared_link(elf) ? NULL : dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    bool has = false;
    uint8_t type;
    uint64_t id;
    for (Dwarf_CU *unit = NULL;
         dwarf && !has && !dwarf_get_units(dwarf, unit, &unit, NULL, &type, NULL, NULL);)
        has = type == DW_UT_split_compile &&
              !dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL) && id == search->id;
    dwarf_end(dwarf);
    return has;
}

__attribute__((format(printf, 3, 4))) static bool try_path(struct search *search, const char *root,
                                                           const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (!elf_file_init(&search->found, open_under_root(root, path)))
        return false;
    if (!elf_unpacks_too_far(search->found.elf) && has_unit(search, search->found.elf))
        return true;
    if (!*search->unfit)
        memcpy(search->unfit, path, sizeof path);
    elf_file_deinit(&search->found);
    return false;
}

static bool try_beside(struct search *search, const char *root, const char *neighbour)
{
    int length = neighbour ? (int)(basename(neighbour) - neighbour) : 0;
    return neighbour &&
           (try_path(search, root, "%.*s%s", length, neighbour, search->name) ||
            try_path(search, root, "%.*s%s", length, neighbour, search->built) ||
            try_path(search, root, "%.*s%s", length, neighbour, basename(search->name)));
}

static bool try_all(struct search *search)
{
    const struct module *module = search->module;
    const struct ascope_target *target = module->program->target;
    for (const char *const *folder = target->search.debug_folders; folder && *folder; folder++)
        if (try_path(search, NULL, "%s/%s", *folder, search->name) ||
            try_path(search, NULL, "%s/%s", *folder, basename(search->name)) ||
            try_path(search, *folder, "%s", search->built))
            return true;
    const char *roots[] = {target->search.sysroot, target->root};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (roots[i] && (try_path(search, roots[i], "%s", search->built) ||
                         try_beside(search, roots[i], module->path)))
            return true;
    return try_path(search, NULL, "%s", search->built) ||
           try_beside(search, NULL, module->dwarf_path) ||
           try_beside(search, NULL, module->real_path);
}

/// A pipe would block libdw, which opens the package without a look.
static bool is_package_harmless(const struct search *search, bool *exists)
{
    CLEANUP(elf_file_deinit) struct elf_file file = {0};
    *exists = elf_file_init(&file, open_regular_file(search->package));
    return *exists ? !has_shared_link(file.elf) && !elf_unpacks_too_far(file.elf)
                   : errno != ENOEXEC && errno != EWOULDBLOCK;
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
    enum { LINK_SIZE = 32 };
    Elf_Scn *section = section_with(dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu)), search->name);
    // Versions of libdw differ in which of the two they read.
    Elf_Data *cooked = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
    if (!cooked || !raw)
        return false;
    // Only one page of it is touched.
    size_t size = cooked->d_size + LINK_SIZE;
    char *strings = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (strings == MAP_FAILED)
        return arena_check(&search->module->program->arena, false);
    snprintf(strings + (search->name - (const char *)cooked->d_buf), LINK_SIZE, "/proc/self/fd/%d",
             search->found.elf ? search->found.descriptor : -1);
    void *own[] = {cooked->d_buf, raw->d_buf};
    cooked->d_buf = raw->d_buf = strings;
    bool is_joined =
        !dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, root, NULL, NULL, NULL) && root->addr;
    cooked->d_buf = own[0];
    raw->d_buf = own[1];
    munmap(strings, size);
    return is_joined;
}

static struct ascope_error *explain_absence(const struct search *search, bool has_package)
{
    const char *path = search->module->path;
    if (has_package && !libdw_reads_packages())
        return error_format(ASCOPE_NO_DEBUG_INFO,
                            "install elfutils 0.191 or later, or keep the .dwo files",
                            "libdw %s cannot read %s, which has the split debug info of %s",
                            libdw_version(), search->package, path);
    if (*search->unfit)
        return error_format(
            ASCOPE_NO_DEBUG_INFO,
            "put the matching .dwo files in a --debug-dir; with GCC, build without "
            "-fdebug-types-section",
            "%s, which has split debug info of %s, is of another build, or unreadable",
            search->unfit, path);
    return error_format(ASCOPE_NO_DEBUG_INFO,
                        "put the .dwo files in a --debug-dir, or a .dwp file beside the program",
                        "%s, which has split debug info of %s, is missing", search->built, path);
}

bool module_find_split_root(struct module *module, Dwarf_Die *skeleton, Dwarf_Die *root)
{
    CLEANUP(search_deinit) struct search search = {module};
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &search.id, NULL, NULL);
    search.name = die_string(skeleton, DW_AT_dwo_name);
    if (!search.name)
        search.name = die_string(skeleton, DW_AT_GNU_dwo_name);
    if (!search.name)
        search.name = "";
    const char *folder = *search.name == '/' ? NULL : die_string(skeleton, DW_AT_comp_dir);
    snprintf(search.built, sizeof search.built, "%s%s%s", folder ? folder : "", folder ? "/" : "",
             search.name);
    snprintf(search.package, sizeof search.package, "%s.dwp",
             module->dwarf_path ? module->dwarf_path : "");

    bool has_package;
    if (is_package_harmless(&search, &has_package) && (try_all(&search) || has_package) &&
        join_units(&search, skeleton, root))
        return true;
    if (!module->missing_split_units++)
        program_warn(module->program, explain_absence(&search, has_package));
    return false;
}
