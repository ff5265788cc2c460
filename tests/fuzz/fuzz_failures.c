/// A capture and its reports in which one of the engine's allocations fails, or all from one on, or
/// likewise its reads. The linker sends the engine's allocations here. Without memory, the result
/// is an error or else the whole report: never a part that passes for the whole.
#include "specimen.h"

#include <errno.h>
#include <execinfo.h>
#include <sanitizer/common_interface_defs.h>

enum { MOST_SITES = 1 << 14, SITE_DEPTH = 6 };

static struct fault {
    unsigned calls;
    unsigned first, count; ///< of the calls that fail
    /// The first call from each place. A few places make most calls, and would take most runs.
    struct site {
        uint64_t hash;
        unsigned call;
    } sites[MOST_SITES];
    size_t site_count;
} allocations, reads;

static struct target_operations core_operations, failing_operations;
static bool is_learning, is_explaining;

static void note_site(struct fault *fault)
{
    void *callers[SITE_DEPTH];
    uint64_t hash = 0;
    for (int i = backtrace(callers, SITE_DEPTH); i--;)
        hash = mix_hash(hash, (uintptr_t)callers[i]);
    for (size_t i = fault->site_count; i--;)
        if (fault->sites[i].hash == hash)
            return;
    if (fault->site_count < MOST_SITES)
        fault->sites[fault->site_count++] = (struct site){hash, fault->calls};
}

static bool fails(struct fault *fault)
{
    if (is_learning)
        note_site(fault);
    if (is_explaining && fault->count && fault->calls == fault->first)
        __sanitizer_print_stack_trace();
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

/// The reports or the error, but NULL for a lack of memory.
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
    if (err && err->code != ASCOPE_NO_MEMORY)
        fputs(err->cause, out);
    ascope_snapshot_destroy(snapshot);
    ascope_target_destroy(target);
    allocations.count = reads.count = 0;
    fclose(out);
    bool lacks_memory = err && err->code == ASCOPE_NO_MEMORY;
    ascope_error_destroy(err);
    if (!lacks_memory)
        return text;
    free(text);
    return NULL;
}

static char *whole;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    use_one_job();
    specimen_options();
    is_learning = true;
    whole = run();
    is_learning = false;
    require(whole && strstr(whole, "\"schema\""), whole ?: "out of memory");
    require(allocations.site_count && reads.site_count, "the engine's calls do not come here");
    fprintf(stderr, "%zu places allocate, and %zu read\n", allocations.site_count,
            reads.site_count);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct edit edits[MOST_EDITS];
    if (!edits_parse(data, size, edits))
        return 0;
    // Any change to the input chooses another place.
    uint64_t site = 0;
    for (size_t i = 0; i < size / sizeof *edits; i++)
        site += edits[i].place + edits[i].value;
    bool is_read = edits->region % 4 == 3;
    struct fault *fault = is_read ? &reads : &allocations;
    unsigned count = fault->count = edits->manner % 4 == 3 ? INT32_MAX : 1;
    fault->first = fault->sites[site % fault->site_count].call +
                   (edits->small % 4 == 3 ? edits->small / 64 : 0);
    AUTO_FREE char *text = run();
    if (!is_read && text && strcmp(text, whole) != 0) {
        is_explaining = true;
        fault->count = count;
        run();
        require(false, "that failed allocation changed the report, or was given another cause");
    }
    return 0;
}
