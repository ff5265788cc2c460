#include "debuginfo/module_files.h"

#include "base/error.h"
#include "base/text.h"
#include "debuginfo/debug_server.h"
#include "debuginfo/file_search.h"
#include "target/private_files.h"

#include <errno.h>
#include <sys/stat.h>

struct search {
    struct file_search base;
    struct program *program;
    const char *path; ///< as the target had it
    bool is_main;
    /// The first page as it was loaded, which a core has too. It holds the build id.
    _Alignas(Elf64_Ehdr) char page[PAGE_BYTES];
    bool has_page;
    struct build_id id;
    int open_error; ///< of the place where the file should be
};

bool is_system_path(const char *path)
{
    static const char *const directories[] = {"/lib/",       "/lib64/", "/usr/lib/",
                                              "/usr/lib64/", "[vdso]",  NULL};
    return text_matches_any(text_starts_with, path, directories);
}

static void read_loaded_id(struct search *search)
{
    // The section headers are not on this page; without them libelf looks at the segments.
    Elf64_Ehdr *header = (Elf64_Ehdr *)search->page;
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    Elf *elf = elf_memory(search->page, sizeof search->page);
    search->id = build_id_of(elf);
    elf_end(elf);
}

/// What tells builds apart where there is no build id. `strip` changes none of it.
static bool has_same_layout(const struct search *search, Elf *elf)
{
    const Elf64_Ehdr *loaded = (const Elf64_Ehdr *)search->page;
    if (loaded->e_entry != elf64_getehdr(elf)->e_entry)
        return false;
    // A page that shows no segment would otherwise fit any library.
    bool has_matched = false;
    Elf64_Phdr was, is;
    for (int i = 0; gelf_getphdr(elf, i, &is); i++) {
        size_t at = MIN(loaded->e_phoff, PAGE_BYTES) + i * sizeof was;
        if (is.p_type != PT_LOAD)
            continue;
        if (at + sizeof was > PAGE_BYTES)
            break;
        memcpy(&was, search->page + at, sizeof was);
        if (was.p_type != PT_LOAD || was.p_vaddr != is.p_vaddr || was.p_memsz != is.p_memsz)
            return false;
        has_matched = true;
    }
    // Tools that edit a program may move the table of segments past the first page.
    return has_matched || loaded->e_phoff == elf64_getehdr(elf)->e_phoff;
}

static const char *remedy_for(const struct search *search)
{
    if (search->program->target->is_live)
        return "its coroutines are left out; run with sudo, or put a copy of it in a --debug-dir";
    if (search->is_main)
        return "pass the matching program with --exe";
    return is_system_path(search->path)
               ? "native stacks may end in it; copy the libraries of that machine, and pass "
                 "their root with --sysroot"
               : "its coroutines are left out; put the matching file beside the core, or pass "
                 "--sysroot";
}

/// The lack of a library of the program's own may be why no coroutines are found.
static enum ascope_error_code code_for(const struct search *search, enum ascope_error_code usual)
{
    return search->is_main || is_system_path(search->path) ? usual : ASCOPE_NO_DEBUG_INFO;
}

static bool has_code(Elf *elf)
{
    return elf_section(elf, ".text") || !elf_has_dwarf(elf);
}

/// A core could otherwise make root quote any library, or tell the build id that would unlock it.
static bool is_private(const struct search *search, const struct elf_file *file)
{
    const struct ascope_target *target = search->program->target;
    if (target->is_live || geteuid() || (search->is_main && target->executable))
        return false;
    // A core of root's may be a copy of anyone's.
    struct stat status;
    return target_is_denied_file(target, file->descriptor) ||
           (!search->has_page && (fstat(file->descriptor, &status) || !(status.st_mode & S_IROTH)));
}

/// What the user has given, or what has been matched by its bytes, is taken as it is.
static bool is_newer_than_core(const struct search *search, const struct elf_file *file)
{
    const struct ascope_target *target = search->program->target;
    struct stat status;
    return target->written_at.tv_sec && !target->has_matched_files && !target->search.sysroot &&
           !(search->is_main && target->executable) && !fstat(file->descriptor, &status) &&
           (status.st_mtim.tv_sec - target->written_at.tv_sec
                ?: status.st_mtim.tv_nsec - target->written_at.tv_nsec) > 0;
}

static struct ascope_error *check_file(const struct search *search, const struct elf_file *file,
                                       const char *shown)
{
    const char *label = search->program->target->label, *remedy = remedy_for(search);
    enum ascope_error_code code = code_for(search, ASCOPE_BAD_INPUT);
    struct build_id id = build_id_of(file->elf);
    bool has_same_id = *id.hex && !strcmp(search->id.hex, id.hex);
    if (!has_same_id && is_private(search, file))
        return error_format(code,
                            "if you trust the core, use --exe; or let all read a library, and pass "
                            "its folder with --debug-dir",
                            "%s names %s, which is private, and does not show that it had it%s%s%s",
                            label, shown, *search->id.hex ? " (it had build id " : "",
                            search->id.hex, *search->id.hex ? ")" : "");
    if (*search->id.hex && !has_same_id)
        return error_format(code, remedy, "%s came from another build of %s (build id %s, not %s)",
                            label, shown, search->id.hex, *id.hex ? id.hex : "none");
    if (!has_code(file->elf))
        return error_format(code, "give the program itself, and its debug file with --debug-dir",
                            "%s is a debug file, with no code", shown);
    if (!*search->id.hex && search->has_page && !has_same_layout(search, file->elf))
        return error_format(code, remedy,
                            "%s came from another build of %s (no build id, and other segments)",
                            label, shown);
    if (!search->has_page && is_newer_than_core(search, file))
        return error_format(code,
                            "if it is the same build, give the program with --exe, and a library "
                            "with --sysroot /",
                            "%s is newer than %s, which lacks the page that has its build id",
                            shown, label);
    return NULL;
}

static bool is_mapped_file(void *context, const char *shown)
{
    struct search *search = context;
    const struct elf_file *file = search->base.found;
    Elf64_Half type = elf64_getehdr(file->elf)->e_type;
    return (type == ET_EXEC || type == ET_DYN) &&
           search_passes(search, check_file(search, file, shown));
}

static bool try_folder(struct search *search, const char *folder)
{
    const char *id = search->id.hex;
    return (*id && search_try_path(search, NULL, "%s/.build-id/%.2s/%s", folder, id, id + 2)) ||
           search_try_path(search, folder, "%s", search->path) ||
           search_try_path(search, NULL, "%s/%s", folder, basename(search->path));
}

static bool try_elsewhere(struct search *search)
{
    const struct ascope_target *target = search->program->target;
    for (const char *const *folder = target->search.debug_folders; folder && *folder; folder++)
        if (try_folder(search, *folder))
            return true;
    const char *name = basename(search->path);
    return search_try_beside(search, NULL, target->is_live ? NULL : target->label, name) ||
           search_try_beside(search, NULL, target->executable, name) ||
           search_try_file(
               search,
               debug_server_fetch(search->program, DOWNLOAD_PROGRAM, &search->id, search->path),
               search->path);
}

static bool try_all(struct search *search, const struct mapping *mapping)
{
    struct ascope_target *target = search->program->target;
    bool is_given = search->is_main && target->executable;
    if (search_try_file(search, target->operations->open_file(target, mapping),
                        is_given ? target->executable : search->path))
        return true;
    search->open_error = errno;
    // Only a file that can be checked is sought in other places.
    if (is_given || !search->has_page)
        return false;
    const char *sysroot = target->search.sysroot;
    // A process that was copied may since have run another program.
    return (sysroot && try_folder(search, sysroot)) ||
           ((sysroot || target->is_live) && search_try_path(search, NULL, "%s", search->path)) ||
           try_elsewhere(search);
}

static void warn_if_unproven(const struct search *search)
{
    const struct ascope_target *target = search->program->target;
    static const char remedy[] = "make sure that it is the same build, or lines may be wrong";
    if (!target->written_at.tv_sec || target->has_matched_files || is_system_path(search->path))
        return;
    if (!search->has_page)
        program_warn(search->program,
                     error_format(ASCOPE_BAD_INPUT, remedy,
                                  "%s lacks the first page of %s, which has its build id",
                                  target->label, search->path));
    else if (!*search->id.hex && is_newer_than_core(search, search->base.found))
        program_warn(search->program, error_format(ASCOPE_BAD_INPUT, remedy,
                                                   "%s has no build id, and is newer than %s",
                                                   search->path, target->label));
}

struct ascope_error *program_find_file(struct program *program, const struct mapping *mapping,
                                       bool is_main, struct elf_file *file)
{
    struct ascope_target *target = program->target;
    char path[PATH_MAX];
    struct search search = {
        {is_mapped_file, file}, program, path_when_mapped(mapping->path, path), is_main};
    *file = (struct elf_file){0};
    search.has_page = target_read(target, mapping->range.start, search.page, sizeof search.page);
    if (search.has_page && memcmp(search.page, ELFMAG, SELFMAG) != 0) {
        if (!is_main)
            return NULL;
        search.has_page = false;
    }
    if (search.has_page)
        read_loaded_id(&search);

    if (try_all(&search, mapping)) {
        ascope_error_destroy(search.base.refusal);
        warn_if_unproven(&search);
        return NULL;
    }
    if (search.base.refusal)
        return search.base.refusal;
    if (search.open_error == ENOMEM)
        return error_no_memory();
    if (!is_main && !search.has_page && !text_contains(path, ".so"))
        return NULL;
    if (is_main && target->is_live && search.open_error == ENOEXEC)
        return NULL;
    errno = search.open_error;
    const char *reason = errno == ENOEXEC ? "it is no 64-bit program or library"
                         : errno == ENOENT && strcmp(path, mapping->path) != 0
                             ? "it has been deleted or replaced"
                             : strerror(errno);
    return error_format(code_for(&search, ASCOPE_NOT_FOUND), remedy_for(&search),
                        "cannot open %s, which %s uses%s%s%s: %s",
                        is_main && target->executable ? target->executable : path, target->label,
                        *search.id.hex ? " (build id " : "", search.id.hex,
                        *search.id.hex ? ")" : "", reason);
}
