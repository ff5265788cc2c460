/// pprof's profile.proto, gzipped. It has a dozen fields of two wire types, written here directly.
#include "base/bytes.h"
#include "base/clock.h"
#include "base/text.h"
#include "export/weights.h"

#include <zlib.h>

// clang-format off
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, TIME = 9, DURATION, PERIOD_TYPE, PERIOD };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { ID = 1 };
enum { MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES, MAPPING_HAS_LINES };
enum { LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4 };
// clang-format on

typedef VECTOR(uint8_t) message;

struct encoder {
    message profile;
    struct word_map strings; ///< by address, to the index
    bool failed;
};

static void put_varint(struct encoder *encoder, message *bytes, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        encoder->failed |= !vector_push(bytes, number | 0x80);
    encoder->failed |= !vector_push(bytes, number);
}

static void put_number(struct encoder *encoder, message *bytes, unsigned field, uint64_t number)
{
    put_varint(encoder, bytes, field << 3);
    put_varint(encoder, bytes, number);
}

static void put_bytes(struct encoder *encoder, message *bytes, unsigned field, const void *data,
                      size_t size)
{
    put_varint(encoder, bytes, field << 3 | 2);
    put_varint(encoder, bytes, size);
    encoder->failed |= !vector_reserve(bytes, bytes->count + size);
    if (encoder->failed || !size)
        return;
    memcpy(bytes->items + bytes->count, data, size);
    bytes->count += size;
}

/// Leaves `inner` empty.
static void put_message(struct encoder *encoder, message *bytes, unsigned field, message *inner)
{
    put_bytes(encoder, bytes, field, inner->items, inner->count);
    inner->count = 0;
}

/// pprof prints its strings on terminals as they are, so they are escaped here.
static uint64_t string_index(struct encoder *encoder, const char *text)
{
    uint64_t index = text ? word_map_get(&encoder->strings, (uintptr_t)text) : 0;
    if (index || !text)
        return index;
    AUTO_FREE char *escaped = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&escaped, &size);
    if (memory)
        ascope_write_escaped(memory, text);
    index = encoder->strings.count + 1;
    encoder->failed |=
        !memory || fclose(memory) || !word_map_set(&encoder->strings, (uintptr_t)text, index);
    put_bytes(encoder, &encoder->profile, STRING, escaped, size);
    return index;
}

static void put_text(struct encoder *encoder, message *bytes, unsigned field, const char *text)
{
    put_number(encoder, bytes, field, string_index(encoder, text));
}

static void put_heading(struct encoder *encoder, const struct stack_profile *profile)
{
    static const char *const types[][2] = {[PROFILE_TASKS] = {"tasks", "count"},
                                           [PROFILE_WALL_TIME] = {"wall", "nanoseconds"},
                                           [PROFILE_CPU_TIME] = {"cpu", "nanoseconds"}};
    AUTO_VECTOR message part = {0};
    put_bytes(encoder, &encoder->profile, STRING, "", 0);
    // Parca and Pyroscope file a profile under both of its types.
    static const unsigned fields[] = {SAMPLE_TYPE, PERIOD_TYPE};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        put_text(encoder, &part, TYPE_NAME,
                 profile->is_like_go ? "goroutine" : types[profile->unit][0]);
        put_text(encoder, &part, TYPE_UNIT, types[profile->unit][1]);
        put_message(encoder, &encoder->profile, fields[i], &part);
    }
    put_number(encoder, &encoder->profile, PERIOD, 1);
    // With these, pprof does not look for the program to name its addresses.
    put_number(encoder, &part, ID, 1);
    put_text(encoder, &part, MAPPING_FILE, profile->program);
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_LINES; field++)
        put_number(encoder, &part, field, true);
    put_message(encoder, &encoder->profile, MAPPING, &part);
    put_number(encoder, &encoder->profile, TIME, clock_read(CLOCK_REALTIME) - profile->duration_ns);
    put_number(encoder, &encoder->profile, DURATION, profile->duration_ns);
}

static void put_site(struct encoder *encoder, const struct ascope_site *site, uint64_t id)
{
    AUTO_VECTOR message part = {0};
    AUTO_VECTOR message line = {0};
    put_number(encoder, &part, ID, id);
    put_text(encoder, &part, FUNCTION_NAME, site->function);
    put_text(encoder, &part, FUNCTION_FILE, site->file);
    put_message(encoder, &encoder->profile, FUNCTION, &part);
    put_number(encoder, &line, LINE_FUNCTION, id);
    put_number(encoder, &line, LINE_NUMBER, site->line);
    put_number(encoder, &part, ID, id);
    put_number(encoder, &part, LOCATION_MAPPING, 1);
    put_message(encoder, &part, LOCATION_LINE, &line);
    put_message(encoder, &encoder->profile, LOCATION, &part);
}

static void put_entry(struct encoder *encoder, const struct stack_profile *profile,
                      const struct profile_entry *entry)
{
    AUTO_VECTOR message sample = {0};
    AUTO_VECTOR message part = {0};
    uint32_t sites[DEEPEST_PROFILE_STACK];
    for (size_t i = 0, count = stack_profile_sites(profile, entry->node, sites); i < count; i++)
        put_varint(encoder, &part, sites[i] + 1);
    put_message(encoder, &sample, SAMPLE_LOCATION, &part);
    put_number(encoder, &sample, SAMPLE_VALUE, entry->weight);
    const char *labels[][2] = {{"state", entry->activity.state}, {"wait", entry->activity.wait}};
    for (size_t i = 0; i < COUNT_OF(labels) && labels[i][1]; i++) {
        put_text(encoder, &part, LABEL_KEY, labels[i][0]);
        put_text(encoder, &part, LABEL_TEXT, labels[i][1]);
        put_message(encoder, &sample, SAMPLE_LABEL, &part);
    }
    put_message(encoder, &encoder->profile, SAMPLE, &sample);
}

static bool write_gzipped(const message *bytes, FILE *out)
{
    enum { GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = bytes->items, .avail_in = bytes->count};
    if (bytes->count > UINT32_MAX || deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW,
                                                  MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    int status = Z_OK;
    while (status == Z_OK) {
        uint8_t buffer[1 << 14];
        stream.next_out = buffer;
        stream.avail_out = sizeof buffer;
        status = deflate(&stream, Z_FINISH);
        fwrite(buffer, 1, sizeof buffer - stream.avail_out, out);
    }
    deflateEnd(&stream);
    return status == Z_STREAM_END;
}

static bool pprof_write_profile(const struct stack_profile *profile, FILE *out)
{
    struct encoder encoder = {0};
    put_heading(&encoder, profile);
    VECTOR_EACH (site, &profile->sites)
        put_site(&encoder, site, site - profile->sites.items + 1);
    VECTOR_EACH (entry, &profile->entries)
        put_entry(&encoder, profile, entry);
    bool is_written = !encoder.failed && write_gzipped(&encoder.profile, out);
    free(encoder.profile.items);
    word_map_deinit(&encoder.strings);
    return is_written;
}

const struct ascope_format pprof_format = {"pprof", .write_profile = pprof_write_profile};
