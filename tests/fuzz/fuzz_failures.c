/// A capture and its reports in which one of the engine's allocations fails, or all from one on, or
/// likewise its reads. The linker sends the engine's allocations here. Without memory, the result
/// is an error or else the whole report: never a part that passes for the whole.
#include "specimen.h"

#include <errno.h>
#include <stdatomic.h>

static struct fault {
    atomic_uint calls;
    unsigned first, count; ///< of the calls that fail
} allocations, reads;

static struct target_operations core_operations, failing_operations;

static bool fails(struct fault *fault)
{
    bool is_due = fault->calls++ - fault->first < fault->count;
    errno = is_due ? ENOMEM : errno;
    return is_due;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
#define WRAP(type, name, failure, parameters, ...)                                                 \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return fails(&allocations) ? failure : __real_##name(__VA_ARGS__);                         \
    }

WRAP(void *, malloc, NULL, (size_t size), size)
WRAP(void *, calloc, NULL, (size_t count, size_t size), count, size)
WRAP(void *, realloc, NULL, (void *block, size_t size), block, size)
WRAP(void *, reallocarray, NULL, (void *block, size_t count, size_t size), block, count, size)
WRAP(void *, aligned_alloc, NULL, (size_t alignment, size_t size), alignment, size)
WRAP(char *, strdup, NULL, (const char *text), text)
WRAP(char *, strndup, NULL, (const char *text, size_t size), text, size)
WRAP(int, vasprintf, -1, (char **text, const char *format, va_list rest), text, format, rest)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)

static void read_or_fail(struct ascope_target *target, const struct piece *pieces, size_t count)
{
    for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
        if (fails(&reads))
            *piece->failed = true;
        else
            core_operations.read(target, piece, 1);
    }
}

/// The reports, or NULL after an error.
static char *run(void)
{
    struct ascope_capture_options options = specimen_options();
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    allocations.calls = reads.calls = 0;
    struct ascope_target *target = NULL;
    struct ascope_snapshot *snapshot = NULL;
    struct ascope_error *err = ascope_target_open_core(specimen_path(), NULL, &target);
    if (!err) {
        failing_operations = core_operations = *target->operations;
        failing_operations.read = read_or_fail;
        target->operations = &failing_operations;
        err = ascope_capture(target, &options, &snapshot);
    }
    if (!err) {
        snapshot->read_ns = 0;
        err = report_views(snapshot, "text", out);
    }
    if (!err)
        err = report_views(snapshot, "json", out);
    require(!err || reads.count || err->code == ASCOPE_NO_MEMORY, err ? err->cause : NULL);
    ascope_snapshot_destroy(snapshot);
    ascope_target_destroy(target);
    allocations.count = reads.count = 0;
    fclose(out);
    if (!err)
        return text;
    ascope_error_destroy(err);
    free(text);
    return NULL;
}

static char *whole;
static unsigned allocation_count, read_count;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    whole = run();
    allocation_count = allocations.calls;
    read_count = reads.calls;
    require(whole && allocation_count && read_count, "the engine's calls do not come here");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t choice = 0;
    for (size_t i = 0; i < size; i++)
        choice = mix_hash(choice, data[i]);
    choice >>= 24;
    bool is_read = choice % 4 == 0;
    struct fault *fault = is_read ? &reads : &allocations;
    fault->first = choice / 16 % (is_read ? read_count : allocation_count);
    fault->count = choice / 4 % 4 ? 1 : INT32_MAX;
    AUTO_FREE char *text = run();
    require(is_read || !text || !strcmp(text, whole), "a failed allocation changed the report");
    return 0;
}
