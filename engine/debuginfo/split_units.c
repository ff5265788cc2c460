#include "debuginfo/split_units.h"

#include "base/error.h"
#include "debuginfo/elf_files.h"

#include <elfutils/libdwfl.h>
#include <errno.h>

const char *libdw_version(void)
{
    return dwfl_version(NULL);
}

bool libdw_reads_packages(void)
{
    return strverscmp(libdw_version(), "0.191") >= 0;
}

enum place { PACKAGE, BESIDE, WHERE_BUILT, PLACE_COUNT };

/// The paths that libdw is going to try.
struct places {
    char paths[PLACE_COUNT][2 * PATH_MAX];
    bool exists[PLACE_COUNT];
};

static void list_places(const struct module *module, Dwarf_Die *skeleton, struct places *places)
{
    const char *name = die_string(skeleton, DW_AT_dwo_name);
    if (!name)
        name = die_string(skeleton, DW_AT_GNU_dwo_name);
    const char *built = die_string(skeleton, DW_AT_comp_dir);
    const char *home = module->dwarf_path ? module->dwarf_path : "";
    int folder = (int)(basename(home) - home);
    size_t size = sizeof *places->paths;
    name = name ? name : "";
    built = built && *name != '/' ? built : "";
    snprintf(places->paths[PACKAGE], size, "%s.dwp", home);
    snprintf(places->paths[BESIDE], size, "%.*s%s", *name == '/' ? 0 : folder, home, name);
    snprintf(places->paths[WHERE_BUILT], size, "%.*s%s%s%s",
             *name == '/' || *built == '/' ? 0 : folder, home, built, *built ? "/" : "", name);
}

/// libdw opens the files without a look, so a pipe would block it. It would also follow a link from
/// one of them to a shared file.
static bool are_harmless(struct places *places)
{
    for (size_t i = 0; i < PLACE_COUNT; i++) {
        CLEANUP(elf_file_deinit) struct elf_file file = {0};
        places->exists[i] = elf_file_init(&file, open_regular_file(places->paths[i]));
        if (places->exists[i] ? elf_section(file.elf, ".gnu_debugaltlink") != NULL
                              : errno == ENOEXEC || errno == EWOULDBLOCK)
            return false;
    }
    return true;
}

static struct ascope_error *explain_absence(const struct module *module,
                                            const struct places *places)
{
    if (places->exists[PACKAGE] && !libdw_reads_packages())
        return error_format(ASCOPE_NO_DEBUG_INFO,
                            "install elfutils 0.191 or later, or keep the .dwo files",
                            "libdw %s cannot read %s, which has the split debug info of %s",
                            libdw_version(), places->paths[PACKAGE], module->path);
    bool exists = places->exists[BESIDE] || places->exists[WHERE_BUILT];
    return error_format(ASCOPE_NO_DEBUG_INFO,
                        "put the matching .dwo files where they were built, or a .dwp file beside "
                        "the program",
                        "%s, which has split debug info of %s, is %s",
                        places->paths[places->exists[BESIDE] ? BESIDE : WHERE_BUILT], module->path,
                        exists ? "of another build, or unreadable" : "missing");
}

bool module_find_split_root(struct module *module, Dwarf_Die *skeleton, Dwarf_Die *root)
{
    struct places places = {0};
    list_places(module, skeleton, &places);
    if (are_harmless(&places) &&
        !dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, root, NULL, NULL, NULL) && root->addr)
        return true;
    if (!module->missing_split_units++)
        program_warn(module->program, explain_absence(module, &places));
    return false;
}
