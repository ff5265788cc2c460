#include "target/private_files.h"

#include <libgen.h>
#include <sys/stat.h>

/// `right` is one of those for others, such as S_IROTH.
static bool allows(const struct ascope_target *target, const struct stat *status, mode_t right)
{
    return status->st_uid == target->user ||
           status->st_mode & (status->st_gid == target->group ? right << 3 : right);
}

static bool is_at(const struct stat *folder, const char *path)
{
    struct stat status;
    return path && !stat(path, &status) && status.st_dev == folder->st_dev &&
           status.st_ino == folder->st_ino;
}

static bool is_folder_of(const struct stat *folder, const char *path)
{
    char copy[PATH_MAX];
    return path && snprintf(copy, sizeof copy, "%s", path) && is_at(folder, dirname(copy));
}

static bool is_named_by_user(const struct ascope_target *target, const struct stat *folder)
{
    bool is_named = is_at(folder, target->search.sysroot);
    for (const char *const *path = target->search.debug_folders; path && *path; path++)
        is_named |= is_at(folder, *path);
    return is_named || is_folder_of(folder, target->executable) ||
           (!target->is_live && is_folder_of(folder, target->label));
}

bool target_is_denied_file(const struct ascope_target *target, int file)
{
    if (geteuid() || !target->user)
        return false;
    char buffer[PATH_MAX];
    struct stat status;
    if (!descriptor_path(file, buffer, sizeof buffer) || fstat(file, &status) ||
        !allows(target, &status, S_IROTH))
        return true;
    for (char *path = buffer; strcmp(path = dirname(path), "/") != 0;) {
        if (stat(path, &status))
            return true;
        if (is_named_by_user(target, &status))
            return false;
        if (!allows(target, &status, S_IXOTH))
            return true;
    }
    return false;
}
