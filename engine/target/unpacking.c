#include "target/unpacking.h"

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "target/archive_library.h"
#include "target/temporary_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <zlib.h>

enum { MAGIC_SIZE = 6, BLOCK_BYTES = 256 << 10, TRAILING_BLOCKS = 64 };

/// Zeros take no room, and a real core may have terabytes of them. All else may take this much,
/// and so many times the compressed size besides.
#define FREE_ALLOWANCE (UINT64_C(1) << 30)
enum { LARGEST_RATIO = 1000 };

static int filter_of(const void *bytes, size_t size)
{
    static const struct {
        const char *magic;
        size_t size;
        int filter;
    } formats[] = {
        {"\x28\xb5\x2f\xfd", 4, ARCHIVE_FILTER_ZSTD},
        {"\x50\x2a\x4d\x18", 4, ARCHIVE_FILTER_ZSTD},
        {"\x04\x22\x4d\x18", 4, ARCHIVE_FILTER_LZ4},
        {"\x02\x21\x4c\x18", 4, ARCHIVE_FILTER_LZ4},
        {"\3757zXZ", 6, ARCHIVE_FILTER_XZ},
        {"\x1f\x8b\x08", 3, ARCHIVE_FILTER_GZIP},
        {"BZh", 3, ARCHIVE_FILTER_BZIP2},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (size >= formats[i].size && !memcmp(bytes, formats[i].magic, formats[i].size))
            return formats[i].filter;
    return ARCHIVE_FILTER_NONE;
}

static int filter_of_file(int file)
{
    char magic[MAGIC_SIZE];
    ssize_t size = pread(file, magic, sizeof magic, 0);
    return filter_of(magic, MAX(size, 0));
}

struct stream {
    struct archive_library library;
    struct archive *archive;
    gzFile gzip; ///< in place of `archive`, which would not check the sums
    const char *label;
    const char *damage; ///< why it has broken off, if it is not for want of more
};

static void stream_deinit(struct stream *stream)
{
    if (stream->archive)
        stream->library.read_free(stream->archive);
    if (stream->gzip)
        gzclose(stream->gzip);
}

static struct ascope_error *damage_error(const struct stream *stream)
{
    const char *reason = stream->library.error_string(stream->archive);
    return error_format(ASCOPE_BAD_INPUT, "copy it again, or decompress it yourself",
                        "%s is compressed, and is truncated or damaged: %s", stream->label,
                        reason ? reason : "it cannot be unpacked");
}

static struct ascope_error *open_gzip(struct stream *stream, int file)
{
    AUTO_CLOSE int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
    if (copy < 0 || lseek(copy, 0, SEEK_SET))
        return error_format(ASCOPE_SYSTEM, "decompress it yourself", "cannot read %s: %m",
                            stream->label);
    if (!(stream->gzip = gzdopen(copy, "r")))
        return error_no_memory();
    copy = -1;
    gzbuffer(stream->gzip, BLOCK_BYTES / 8);
    return NULL;
}

/// Reads `file`, or else the bytes. The one filter is named, since libarchive would otherwise go on
/// to unpack what comes out of it.
static struct ascope_error *stream_open(struct stream *stream, int filter, int file,
                                        const void *bytes, size_t size)
{
    if (filter == ARCHIVE_FILTER_GZIP && file >= 0)
        return open_gzip(stream, file);
    const struct archive_library *library = &stream->library;
    struct ascope_error *err = archive_library_load(&stream->library);
    if (err)
        return err;
    stream->archive = library->read_new();
    if (!stream->archive)
        return error_no_memory();
    struct archive_entry *entry;
    bool is_open = !library->read_support_format_raw(stream->archive) &&
                   !library->read_append_filter(stream->archive, filter) &&
                   (file < 0 ? !library->read_open_memory(stream->archive, bytes, size)
                             : !lseek(file, 0, SEEK_SET) &&
                                   !library->read_open_fd(stream->archive, file, BLOCK_BYTES)) &&
                   !library->read_next_header(stream->archive, &entry);
    return is_open ? NULL : damage_error(stream);
}

/// 0 where the stream ends or breaks off.
static size_t read_part(struct stream *stream, void *buffer, size_t size)
{
    ssize_t part = stream->gzip ? gzread(stream->gzip, buffer, size)
                                : stream->library.read_data(stream->archive, buffer, size);
    if (part >= 0)
        return part;
    const char *reason = stream->gzip ? "its data or its checksum is wrong"
                                      : stream->library.error_string(stream->archive) ?: "it cannot be unpacked";
    // libarchive has one code for all failures.
    if (!strcasestr(reason, "truncated") && !strstr(reason, "No progress"))
        stream->damage = reason;
    return 0;
}

/// Short only where the stream ends or breaks off. What has been read in a call that fails is
/// dropped, so little is asked for at a time.
static size_t stream_read(struct stream *stream, void *buffer, size_t size)
{
    size_t done = 0;
    for (size_t part = 1; part && done < size && !stream->damage; done += part)
        part = read_part(stream, (char *)buffer + done, MIN(size - done, BLOCK_BYTES / 4));
    return done;
}

static struct ascope_error *check_stream(const struct stream *stream)
{
    return stream->damage
               ? error_format(ASCOPE_BAD_INPUT, "copy it again, or decompress it yourself",
                              "%s is damaged: %s", stream->label, stream->damage)
               : NULL;
}

struct ascope_error *file_peek(int file, const char *label, void *buffer, size_t *size)
{
    int filter = filter_of_file(file);
    if (filter == ARCHIVE_FILTER_NONE) {
        ssize_t length = pread(file, buffer, *size, 0);
        *size = MAX(length, 0);
        return length >= 0 ? NULL
                           : error_format(ASCOPE_SYSTEM, "copy it to another disk",
                                          "cannot read %s: %m", label);
    }
    CLEANUP(stream_deinit) struct stream stream = {.label = label};
    struct ascope_error *err = stream_open(&stream, filter, file, NULL, 0);
    *size = err ? 0 : stream_read(&stream, buffer, *size);
    return err ?: check_stream(&stream);
}

struct ascope_error *bytes_unpack(const void *packed, size_t packed_size, const char *label,
                                  void *buffer, size_t *size)
{
    CLEANUP(stream_deinit) struct stream stream = {.label = label};
    struct ascope_error *err =
        stream_open(&stream, filter_of(packed, packed_size), -1, packed, packed_size);
    *size = err ? 0 : stream_read(&stream, buffer, *size);
    return err;
}

static bool is_blank(const char *bytes, size_t size)
{
    return !*bytes && !memcmp(bytes, bytes + 1, size - 1);
}

/// Leaves holes for pages of zeros. Returns how much it stored, or -1.
static ssize_t write_sparse(int file, const char *bytes, size_t size, uint64_t offset)
{
    size_t stored = 0;
    for (size_t start = 0, end; start < size; start = end + PAGE_BYTES) {
        for (end = start; end < size && !is_blank(bytes + end, MIN(PAGE_BYTES, size - end));)
            end = MIN(end + PAGE_BYTES, size);
        errno = ENOSPC;
        if (end > start && pwrite(file, bytes + start, end - start, (off_t)(offset + start)) !=
                               (ssize_t)(end - start))
            return -1;
        stored += end - start;
    }
    return (ssize_t)stored;
}

static struct ascope_error *room_error(const char *label)
{
    return error_format(ASCOPE_SYSTEM, "set TMPDIR to a writable directory with room for it",
                        "cannot unpack %s in %s: %m", label, temporary_directory());
}

static struct ascope_error *copy_out(struct stream *stream, uint64_t packed_size, uint64_t most,
                                     int plain)
{
    AUTO_FREE char *block = malloc(BLOCK_BYTES);
    if (!block)
        return error_no_memory();
    // Filling the disk could harm the programs that run on this machine.
    struct statvfs disk;
    uint64_t room = fstatvfs(plain, &disk) || !disk.f_blocks
                        ? UINT64_MAX
                        : disk.f_bavail / 10 * 9 * disk.f_frsize;
    uint64_t allowance = FREE_ALLOWANCE + LARGEST_RATIO * packed_size;
    uint64_t done = 0, stored = 0;
    for (size_t size = BLOCK_BYTES; size == BLOCK_BYTES; done += size) {
        size = stream_read(stream, block, MIN(BLOCK_BYTES, most - done));
        ssize_t added = write_sparse(plain, block, size, done);
        if (added < 0 || (stored += added) > room)
            return room_error(stream->label);
        if (stored > allowance)
            return error_format(ASCOPE_BAD_INPUT, "if you trust it, decompress it yourself",
                                "%s unpacks to more than 1 GB and %d times its size, zeros aside",
                                stream->label, LARGEST_RATIO);
    }
    // The checksum comes at the end, after the little that may follow a core's last segment.
    for (int i = 0; i < TRAILING_BLOCKS && done == most && stream_read(stream, block, BLOCK_BYTES);)
        i++;
    return ftruncate(plain, (off_t)done) ? room_error(stream->label) : check_stream(stream);
}

struct ascope_error *file_unpack(int *file, const char *label, uint64_t most)
{
    int filter = filter_of_file(*file);
    struct stat status;
    if (filter == ARCHIVE_FILTER_NONE || fstat(*file, &status))
        return NULL;
    CLEANUP(stream_deinit) struct stream stream = {.label = label};
    struct ascope_error *err = stream_open(&stream, filter, *file, NULL, 0);
    if (err)
        return err;

    char path[PATH_MAX];
    AUTO_CLOSE int plain = mkostemp(temporary_name(path), O_CLOEXEC);
    if (plain < 0 || unlink(path))
        return room_error(label);
    if ((err = copy_out(&stream, status.st_size, most, plain)))
        return err;
    int packed = *file;
    *file = plain;
    plain = packed;
    return NULL;
}
