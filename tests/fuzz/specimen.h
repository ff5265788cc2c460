/// A real core for a fuzzer to spoil, which the environment variable FUZZ_CORE names. Random bytes
/// would never get past the first check, so an input is a list of edits.
#ifndef TESTS_FUZZ_SPECIMEN_H
#define TESTS_FUZZ_SPECIMEN_H

#include "target/target.h"

#include <awaitscope/profile.h>
#include <awaitscope/report.h>
#include <sched.h>

enum { MOST_EDITS = 32 };

struct edit {
    uint8_t region;
    uint8_t manner;
    uint16_t small;
    uint32_t place;
    uint64_t value;
};

static inline size_t edits_parse(const uint8_t *data, size_t size, struct edit edits[MOST_EDITS])
{
    size_t count = MIN(size / sizeof *edits, MOST_EDITS);
    memcpy(edits, data, count * sizeof *edits);
    return count;
}

/// What an edit makes of a word. `other` is some other word of the specimen.
static inline uint64_t edit_apply(struct edit edit, uint64_t word, uint64_t other)
{
    uint64_t results[] = {word ^ (uint8_t)edit.value,
                          word ^ UINT64_C(1) << edit.small % 64,
                          word + (int8_t)edit.small * (uint64_t)WORD_SIZE,
                          word | UINT32_MAX,
                          other,
                          edit.small,
                          edit.value,
                          0,
                          -(uint64_t)edit.small};
    return results[edit.manner % COUNT_OF(results)];
}

static inline void require(bool condition, const char *complaint)
{
    if (!condition) {
        fprintf(stderr, "%s\n", complaint);
        abort();
    }
}

static inline void require_success(struct ascope_error *err)
{
    require(!err, err ? err->cause : NULL);
}

static inline const char *specimen_path(void)
{
    // A spoilt build id is no reason to ask a server.
    unsetenv("DEBUGINFOD_URLS");
    const char *path = getenv("FUZZ_CORE");
    require(path, "set FUZZ_CORE to the path of a core; see tests/fuzz/README.md");
    return path;
}

static inline struct ascope_target *specimen_open(void)
{
    struct ascope_target *target;
    require_success(ascope_target_open_core(specimen_path(), NULL, &target));
    return target;
}

/// Inputs must replay alike, and one job works in one order.
static inline void use_one_job(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
}

/// They ask for all that a capture can do.
static inline struct ascope_capture_options specimen_options(void)
{
    static struct ascope_profiles *profiles;
    if (!profiles)
        require_success(ascope_profiles_create(&profiles));
    return (struct ascope_capture_options){
        .profiles = profiles, .locals = true, .threads = true, .history = true, .causes = true};
}

static inline struct ascope_error *report_views(const struct ascope_snapshot *snapshot,
                                                const char *format_name, FILE *out)
{
    const struct ascope_format *format;
    struct ascope_error *err = ascope_format_find(format_name, &format);
    for (enum ascope_view view = ASCOPE_VIEW_DUMP; !err && view <= ASCOPE_VIEW_WHY; view++) {
        struct ascope_report_options options = {
            .view = view, .each_task = true, .locals = true, .history = true, .full = true};
        err = ascope_report(snapshot, format, &options, out);
    }
    return err;
}

/// Whatever the target holds, the text for a terminal has no control characters.
static inline void check_reports(const struct ascope_snapshot *snapshot)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    require(out, "out of memory");
    require_success(report_views(snapshot, "text", out));
    fflush(out);
    for (size_t i = 0; i < size; i++)
        require((uint8_t)text[i] >= ' ' || text[i] == '\n', "a control character was printed");
    require_success(report_views(snapshot, "json", out));
    fclose(out);
}

/// Opens, captures and reports a core. A refusal is as good as a report.
static inline void exercise_core(const char *core, const char *executable)
{
    struct ascope_target *target = NULL;
    struct ascope_snapshot *snapshot = NULL;
    struct ascope_capture_options options = specimen_options();
    struct ascope_error *err = ascope_target_open_core(core, executable, &target);
    if (!err && !(err = ascope_capture(target, &options, &snapshot)))
        check_reports(snapshot);
    ascope_error_destroy(err);
    ascope_snapshot_destroy(snapshot);
    ascope_target_destroy(target);
}

#endif
