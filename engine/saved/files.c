#include "saved/files.h"

#include "base/error.h"
#include "saved/format.h"
#include "saved/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/// Takes over the stream, which may be NULL.
static bool write_and_close(FILE *out, const byte_vector *file, bool must_last)
{
    if (!out)
        return false;
    bool is_written = fwrite(file->items, 1, file->count, out) == file->count && !fflush(out) &&
                      !(must_last && fsync(fileno(out)));
    int cause = errno;
    bool is_closed = !fclose(out);
    errno = is_written ? errno : cause;
    return is_written && is_closed;
}

static bool replace_file(const char *path, const byte_vector *file)
{
    AUTO_FREE char *draft = NULL;
    if (asprintf(&draft, "%s.XXXXXX", path) < 0) {
        draft = NULL;
        return false;
    }
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    FILE *out = fdopen(descriptor, "w");
    if (write_and_close(out, file, true) && !rename(draft, path))
        return true;
    int cause = errno;
    if (!out)
        close(descriptor);
    unlink(draft);
    errno = cause;
    return false;
}

struct ascope_error *ascope_snapshot_save(const struct ascope_snapshot *snapshot,
                                          struct ascope_save_options options, const char *path)
{
    AUTO_VECTOR byte_vector file = {0};
    struct ascope_error *err = saved_encode(snapshot, options, &file);
    if (err)
        return err;
    // A link stays a link, and a pipe or a device is written to.
    struct stat status;
    bool exists = !stat(path, &status), is_special = exists && !S_ISREG(status.st_mode);
    // realpath() would follow even a stranger's link in /tmp, which the kernel refuses to.
    AUTO_FREE char *resolved = exists ? realpath(path, NULL) : NULL;
    if (is_special ? write_and_close(fopen(path, "we"), &file, false)
                   : replace_file(resolved ? resolved : path, &file))
        return NULL;
    return error_format(ASCOPE_SYSTEM, "choose a place with room, where you may write",
                        "cannot write %s: %m", path);
}

struct ascope_error *ascope_snapshot_write(const struct ascope_snapshot *snapshot,
                                           struct ascope_save_options options, FILE *out)
{
    AUTO_VECTOR byte_vector file = {0};
    struct ascope_error *err = saved_encode(snapshot, options, &file);
    if (!err)
        fwrite(file.items, 1, file.count, out);
    return err;
}

struct ascope_error *saved_read_file(const struct source_file *file,
                                     const struct ascope_capture_options *options,
                                     struct ascope_snapshot **snapshot)
{
    // It is read and not mapped, since a file that is being copied may change after its checksum.
    struct stat status;
    ssize_t got = fstat(file->descriptor, &status) ? -1 : 1;
    size_t whole = got < 0 ? 0 : status.st_size, size = 0;
    if (whole >= LARGEST_SNAPSHOT)
        return error_format(ASCOPE_BAD_INPUT, NULL, "%s is larger than any snapshot", file->path);
    AUTO_FREE char *bytes = malloc(whole + 1);
    if (!bytes)
        return error_no_memory();
    while (size < whole &&
           (got = pread(file->descriptor, bytes + size, whole - size, (off_t)size)) > 0)
        size += got;
    return got < 0 ? error_format(ASCOPE_SYSTEM, NULL, "cannot read %s: %m", file->path)
                   : ascope_snapshot_read(bytes, size, file->path, options, snapshot);
}
