#include "target/named_files.h"

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/text.h"

#include <awaitscope/target.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

enum { LARGEST_SOURCE = 16 << 20 };

/// Such files call themselves regular, but reading one can block, take away what another program
/// waits for, or give the kernel's memory.
static bool is_made_up(int place)
{
    static const uint32_t kinds[] = {
        PROC_SUPER_MAGIC, SYSFS_MAGIC,    DEBUGFS_MAGIC,      TRACEFS_MAGIC,       SECURITYFS_MAGIC,
        BPF_FS_MAGIC,     EFIVARFS_MAGIC, CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, NSFS_MAGIC,
    };
    struct statfs system;
    if (fstatfs(place, &system))
        return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((uint32_t)system.f_type == kinds[i])
            return true;
    return false;
}

/// With O_PATH in `flags` this only finds the file, which has no effect on it.
static int open_in(const char *root, const char *path, int flags)
{
    if (!root)
        return open(path, flags);
    AUTO_CLOSE int directory = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return -1;
    struct open_how how = {.flags = flags, .resolve = RESOLVE_IN_ROOT};
    int file = (int)syscall(SYS_openat2, directory, path, &how, sizeof how);
    // Before Linux 5.6, and in some sandboxes, a link to an absolute path leads out of the root.
    return file < 0 && (errno == ENOSYS || errno == EPERM)
               ? openat(directory, path + strspn(path, "/"), flags)
               : file;
}

const char *descriptor_link(int file, char link[DESCRIPTOR_LINK_SIZE])
{
    snprintf(link, DESCRIPTOR_LINK_SIZE, "/proc/self/fd/%d", file);
    return link;
}

const char *descriptor_path(int file, char *buffer, size_t size)
{
    ssize_t length =
        readlink(descriptor_link(file, (char[DESCRIPTOR_LINK_SIZE]){0}), buffer, size - 1);
    buffer[MAX(length, 0)] = 0;
    return *buffer == '/' ? buffer : NULL;
}

int open_under_root(const char *root, const char *path)
{
    // Merely opening a device or a pipe can block, or have effects.
    AUTO_CLOSE int place = open_in(root, path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (place < 0 || fstat(place, &status))
        return -1;
    if (!S_ISREG(status.st_mode) || is_made_up(place)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : ENOEXEC;
        return -1;
    }
    // The path may lead elsewhere by now. It is used again only where /proc is not mounted.
    int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    int file = open(descriptor_link(place, (char[DESCRIPTOR_LINK_SIZE]){0}), flags);
    return file < 0 && errno == ENOENT ? open_in(root, path, flags) : file;
}

int open_regular_file(const char *path)
{
    return open_under_root(NULL, path);
}

static bool has_source_name(const char *path)
{
    static const char *const endings[] = {
        ".c",   ".C",   ".cc",  ".cp",    ".cpp", ".CPP", ".cxx", ".c++", ".cppm", ".ccm",
        ".ixx", ".h",   ".H",   ".hh",    ".hpp", ".hxx", ".h++", ".inc", ".inl",  ".ipp",
        ".tcc", ".tpp", ".txx", ".cu",    ".cuh", ".mm",  ".rs",  ".kt",  ".kts",  ".java",
        ".zig", ".d",   ".go",  ".swift", ".nim", ".S",   NULL};
    // The headers of the C++ library have no ending.
    return text_matches_any(text_ends_with, path, endings) || text_contains(path, "/include/c++/");
}

int open_source_under_root(const char *root, const char *path)
{
    int file = open_under_root(root, path);
    if (file < 0)
        return -1;
    // The name that counts is the file's own, and not that of a link to it.
    char name[PATH_MAX];
    if (!descriptor_path(file, name, sizeof name) && !root && !realpath(path, name))
        *name = 0;
    struct stat status = {0};
    fstat(file, &status);
    bool is_source = has_source_name(name) || (geteuid() && status.st_mode & S_IROTH);
    if (is_source && status.st_size <= LARGEST_SOURCE)
        return file;
    close(file);
    errno = is_source ? EFBIG : ENOEXEC;
    return -1;
}

int ascope_open_source_file(const char *path)
{
    return open_source_under_root(NULL, path);
}
