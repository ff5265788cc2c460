/// Reads a snapshot file, and makes every kind of report from one that is accepted.
#include "base/vector.h"
#include "saved/format.h"
#include "saved/writer.h"

#include <awaitscope/comparison.h>
#include <awaitscope/metrics.h>
#include <stdlib.h>
#include <zstd.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

enum { LARGEST_BLOCK = 1 << 17, MOST_BLOCKS = 64 };

/// Returns the new size of the file, or 0.
static size_t mutate_block(uint8_t *file, size_t size, size_t most, size_t at, bool keeps_size)
{
    static uint8_t plain[LARGEST_BLOCK], packed[ZSTD_COMPRESSBOUND(LARGEST_BLOCK)];
    uint8_t *block = file + at + LENGTH_SIZE;
    size_t old = load_unsigned(file + at, LENGTH_SIZE);
    size_t length = ZSTD_decompress(plain, sizeof plain, block, old);
    if (ZSTD_isError(length) || !length)
        return 0;
    size_t mutated = LLVMFuzzerMutate(plain, length, keeps_size ? length : sizeof plain);
    length = ZSTD_compress(packed, sizeof packed, plain, keeps_size ? length : mutated, 1);
    if (ZSTD_isError(length) || size - old + length > most)
        return 0;
    memmove(block + length, block + old, file + size - (block + old));
    memcpy(block, packed, length);
    store_unsigned(file + at, LENGTH_SIZE, length);
    return size - old + length;
}

/// Random bytes would get past neither the checksum nor zstd, so most changes are made behind both.
size_t LLVMFuzzerCustomMutator(uint8_t *file, size_t size, size_t most, unsigned seed)
{
    size_t starts[MOST_BLOCKS], count = 0;
    for (size_t at = HEADER_SIZE; at + LENGTH_SIZE <= size && count < MOST_BLOCKS;) {
        starts[count] = at;
        at += LENGTH_SIZE + load_unsigned(file + at, LENGTH_SIZE);
        count += at <= size;
    }
    size_t mutated = count && rand_r(&seed) % 16
                         ? mutate_block(file, size, most, starts[rand_r(&seed) % count], seed % 8)
                         : 0;
    size = mutated ? mutated : LLVMFuzzerMutate(file, size, most);
    if (size >= HEADER_SIZE && (mutated || rand_r(&seed) % 2))
        saved_seal(file, size);
    return size;
}

static void write_reports(const struct ascope_snapshot *snapshot, unsigned choice, FILE *out)
{
    static const char *const names[] = {"text", "json", "folded", "pprof", "svg", "dot"};
    enum { FORMATS_WITH_VIEWS = 2 };
    struct ascope_report_options options = {
        .filter = {.without = (const char *[]){"stock"}, choice & 1},
        .each_task = choice & 2,
        .locals = choice & 2,
        .history = choice & 2,
        .full = choice & 4};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct ascope_format *format;
        if (ascope_format_find(names[i], &format))
            abort();
        for (options.view = 0; options.view <= ASCOPE_VIEW_PARKED; options.view++)
            if (i < FORMATS_WITH_VIEWS || options.view == ASCOPE_VIEW_WHY)
                ascope_error_destroy(ascope_report(snapshot, format, &options, out));
        ascope_error_destroy(ascope_report_changes(snapshot, snapshot, format, &options, out));
    }
    struct ascope_metrics *metrics;
    if (ascope_metrics_create(&metrics))
        abort();
    ascope_error_destroy(ascope_metrics_write(metrics, snapshot, 0, out));
    ascope_metrics_destroy(metrics);
}

/// Against an earlier snapshot with fewer tasks, all that there are many of has leaked.
static void seek_leaks(const struct ascope_snapshot *snapshot, FILE *out)
{
    struct ascope_snapshot earlier = *snapshot;
    earlier.task_count /= 4;
    struct ascope_trend *trend;
    const struct ascope_snapshot *diagnosed;
    const struct ascope_format *format;
    if (ascope_trend_create(&earlier, &trend) ||
        ascope_trend_diagnose(trend, snapshot, &diagnosed) || ascope_format_find("text", &format) ||
        ascope_report(diagnosed, format, &(struct ascope_report_options){ASCOPE_VIEW_WHY}, out))
        abort();
    ascope_trend_destroy(trend);
}

int LLVMFuzzerTestOneInput(const uint8_t *file, size_t size)
{
    // The checksum is as good as random, and so chooses the options.
    unsigned choice = size > CHECKSUM_AT ? file[CHECKSUM_AT] : 0;
    struct ascope_capture_options options = {.causes = choice & 8, .locals = true, .history = true};
    struct ascope_snapshot *snapshot = NULL;
    ascope_error_destroy(ascope_snapshot_read(file, size, "input", &options, &snapshot));
    if (!snapshot)
        return 0;
    FILE *out = fopen("/dev/null", "we");
    write_reports(snapshot, choice >> 4, out);
    seek_leaks(snapshot, out);
    ascope_error_destroy(
        ascope_snapshot_write(snapshot, (struct ascope_save_options){choice & 1}, out));
    fclose(out);
    ascope_snapshot_destroy(snapshot);
    return 0;
}
