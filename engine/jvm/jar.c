#include "jvm/jar.h"

#define ZLIB_CONST
#include <libiberty/hashtab.h>
#include <zlib.h>

/// Sizes of records, and offsets in them.
enum { END_SIZE = 22, END_DIRECTORY_SIZE = 12, LONGEST_COMMENT = 0xffff };
enum { WIDE_END_SIZE = 56, WIDE_END_DIRECTORY_SIZE = 40, WIDE_LOCATOR_SIZE = 20 };
enum { LOCAL_SIZE = 30, LOCAL_NAME_LENGTH = 26 };
enum { RECORD_METHOD = 10, RECORD_CHECKSUM = 16, RECORD_PACKED_SIZE = 20, RECORD_PLAIN_SIZE = 24 };
enum { RECORD_NAME_LENGTH = 28, RECORD_OFFSET = 42, RECORD_SIZE = 46 };

void jar_deinit(struct jar *jar)
{
    free(jar->entries.items);
    word_map_deinit(&jar->by_hash);
}

/// The key of the entry with this name, or else a free one.
static uint64_t find_key(const struct jar *jar, const char *name, size_t length)
{
    uint64_t key = (uint64_t)iterative_hash(name, length, 0) << 32;
    for (uint64_t known; (known = word_map_get(&jar->by_hash, key)); key++) {
        const struct jar_entry *entry = &jar->entries.items[known - 1];
        if (entry->name_length == length && !memcmp(entry->name, name, length))
            break;
    }
    return key;
}

static struct byte_reader packed_bytes(const struct jar_entry *entry)
{
    struct byte_reader file = entry->archive;
    read_bytes(&file, load_unsigned(entry->record + RECORD_OFFSET, 4));
    const uint8_t *header = read_bytes(&file, LOCAL_SIZE);
    if (header)
        read_bytes(&file, load_unsigned(header + LOCAL_NAME_LENGTH, 2) +
                              load_unsigned(header + LOCAL_NAME_LENGTH + 2, 2));
    return read_part(&file, load_unsigned(entry->record + RECORD_PACKED_SIZE, 4));
}

static bool cut_suffix(struct jar_entry *entry, const char *suffix)
{
    size_t length = strlen(suffix);
    bool has_it = entry->name_length > length &&
                  !memcmp(entry->name + entry->name_length - length, suffix, length);
    entry->name_length -= has_it ? length : 0;
    return has_it;
}

static void cut_prefix(struct jar_entry *entry, const char *prefix)
{
    size_t length = strlen(prefix);
    if (entry->name_length > length && !memcmp(entry->name, prefix, length)) {
        entry->name += length;
        entry->name_length -= length;
    }
}

static void add_class(struct jar *jar, struct jar_entry entry, struct arena *arena)
{
    cut_prefix(&entry, "BOOT-INF/classes/");
    cut_prefix(&entry, "WEB-INF/classes/");
    uint64_t key = find_key(jar, entry.name, entry.name_length);
    if (!word_map_get(&jar->by_hash, key))
        arena_check(arena, vector_push(&jar->entries, entry) &&
                               word_map_set(&jar->by_hash, key, jar->entries.count));
}

static bool add_archive(struct jar *jar, struct byte_reader file, bool may_nest,
                        struct arena *arena);

static void add_entries(struct jar *jar, struct byte_reader directory, struct byte_reader archive,
                        bool may_nest, struct arena *arena)
{
    // Jars that overlapped could make the work grow with the square of the file.
    size_t nested_left = may_nest ? archive.left : 0;
    for (const uint8_t *record;
         (record = read_bytes(&directory, RECORD_SIZE)) && !memcmp(record, "PK\1\2", 4);) {
        const uint8_t *lengths = record + RECORD_NAME_LENGTH;
        struct jar_entry entry = {record, (const char *)directory.at, load_unsigned(lengths, 2),
                                  archive};
        if (!read_bytes(&directory, entry.name_length + load_unsigned(lengths + 2, 2) +
                                        load_unsigned(lengths + 4, 2)))
            return;
        size_t size = load_unsigned(record + RECORD_PACKED_SIZE, 4);
        if (cut_suffix(&entry, ".class")) {
            add_class(jar, entry, arena);
        } else if (size < nested_left && cut_suffix(&entry, ".jar") &&
                   !load_unsigned(record + RECORD_METHOD, 2)) {
            nested_left -= size;
            add_archive(jar, packed_bytes(&entry), false, arena);
        }
    }
}

static bool add_archive(struct jar *jar, struct byte_reader file, bool may_nest,
                        struct arena *arena)
{
    size_t size = file.left;
    for (size_t back = END_SIZE; back <= MIN(size, END_SIZE + LONGEST_COMMENT); back++) {
        size_t end = size - back, wide = WIDE_END_SIZE + WIDE_LOCATOR_SIZE;
        if (memcmp(file.at + end, "PK\5\6", 4) != 0)
            continue;
        size_t width = end >= wide && !memcmp(file.at + end - wide, "PK\6\6", 4) ? 8 : 4;
        end -= width == 8 ? wide : 0;
        const uint8_t *numbers =
            file.at + end + (width == 8 ? WIDE_END_DIRECTORY_SIZE : END_DIRECTORY_SIZE);
        uint64_t length = load_unsigned(numbers, width),
                 offset = load_unsigned(numbers + width, width);
        if (length > end || offset > end - length)
            continue;
        // A launch script may stand before the archive.
        const uint8_t *directory = file.at + end - length;
        add_entries(jar, (struct byte_reader){directory, length},
                    (struct byte_reader){directory - offset, offset}, may_nest, arena);
        return true;
    }
    return false;
}

bool jar_add_file(struct jar *jar, struct byte_reader file, struct arena *arena)
{
    return add_archive(jar, file, true, arena);
}

void jar_add_directory(struct jar *jar, struct byte_reader directory, struct arena *arena)
{
    add_entries(jar, directory, (struct byte_reader){0}, false, arena);
}

const struct jar_entry *jar_find(const struct jar *jar, const char *class_name)
{
    uint64_t known = word_map_get(&jar->by_hash, find_key(jar, class_name, strlen(class_name)));
    return known ? &jar->entries.items[known - 1] : NULL;
}

uint32_t jar_entry_checksum(const struct jar_entry *entry)
{
    return load_unsigned(entry->record + RECORD_CHECKSUM, 4);
}

void *jar_entry_unpack(const struct jar_entry *entry, size_t *size)
{
    struct byte_reader packed = packed_bytes(entry);
    *size = load_unsigned(entry->record + RECORD_PLAIN_SIZE, 4);
    uint8_t *plain = packed.failed || *size > LARGEST_CLASS_FILE ? NULL : malloc(*size + 1);
    if (!plain)
        return NULL;
    z_stream stream = {packed.at, packed.left, .next_out = plain, .avail_out = *size};
    if (!load_unsigned(entry->record + RECORD_METHOD, 2)) {
        memcpy(plain, packed.at, stream.total_out = MIN(*size, stream.avail_in));
    } else if (inflateInit2(&stream, -MAX_WBITS) == Z_OK) {
        inflate(&stream, Z_FINISH);
        inflateEnd(&stream);
    }
    if (stream.total_out == *size && crc32(0, plain, *size) == jar_entry_checksum(entry))
        return plain;
    free(plain);
    return NULL;
}
