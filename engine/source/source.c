#include "base/clock.h"
#include "base/error.h"
#include "jvm/heap_dump.h"
#include "saved/files.h"
#include "snapshot/recapture.h"
#include "target/core.h"
#include "target/file_kinds.h"
#include "target/unpacking.h"

#include <limits.h>
#include <sys/stat.h>

/// Ends with an empty one. Any other file is taken for a core.
static const struct file_kind file_kinds[] = {
    {ascope_is_saved_snapshot, saved_read_file},
    {hprof_is_one, heap_dump_read_file},
    {0},
};

struct ascope_source {
    struct ascope_source_options options;
    struct ascope_profiles *profiles;
    char *name;
    int pid;                      ///< -1 for a file
    const struct file_kind *kind; ///< NULL where there is a target
    struct source_file file;
    struct recapture recapture; ///< with the target
    bool is_replaced;           ///< the target is a program that the process no longer runs
    uint64_t last_start, last_cost;
};

struct ascope_error *ascope_profiles_load(const char *const *paths,
                                          struct ascope_profiles **profiles)
{
    *profiles = NULL;
    struct ascope_error *err = ascope_profiles_create(profiles);
    for (; !err && paths && *paths; paths++)
        err = ascope_profiles_add_file(*profiles, *paths);
    if (err) {
        ascope_profiles_destroy(*profiles);
        *profiles = NULL;
    }
    return err;
}

static const struct file_kind *find_kind(const struct source_file *file)
{
    char start[FILE_START_SIZE];
    size_t size = sizeof start;
    // The reader of cores explains what is wrong with a file of no kind.
    struct ascope_error *err = file_peek(file->descriptor, file->path, start, &size);
    size = err ? 0 : size;
    ascope_error_destroy(err);
    for (const struct file_kind *kind = file_kinds; size > 0 && kind->is_one; kind++)
        if (kind->is_one(start, size))
            return kind;
    return NULL;
}

static void close_target(struct ascope_source *source)
{
    recapture_deinit(&source->recapture);
    ascope_target_destroy(source->recapture.target);
    source->recapture = (struct recapture){0};
}

static struct ascope_error *open_target(struct ascope_source *source)
{
    struct ascope_file_search search = {source->options.debug_folders, source->options.sysroot};
    struct ascope_target *target = NULL;
    struct ascope_error *err =
        source->pid >= 0 ? ascope_target_open_process(source->pid, &target)
                         : core_open(source->name, source->options.executable, &search, &target);
    if (err || (source->pid >= 0 && (err = ascope_target_set_search(target, &search)))) {
        ascope_target_destroy(target);
        return err;
    }
    close_target(source);
    source->is_replaced = false;
    recapture_init(&source->recapture, target, (struct ascope_capture_options){0});
    return NULL;
}

static struct ascope_error *open_by_name(struct ascope_source *source)
{
    // A file whose name is a number is given as ./123.
    const char *name = source->name;
    if (*name && !name[strspn(name, "0123456789")]) {
        source->pid = (int)MIN(strtoul(name, NULL, 10), (unsigned long)INT_MAX);
        return open_target(source);
    }
    struct stat status;
    if (!stat(name, &status) && S_ISFIFO(status.st_mode))
        return error_format(ASCOPE_BAD_INPUT, "copy what comes out of it to a file, and give that",
                            "%s is a pipe, and not a core or a snapshot in a file", name);
    source->file = (struct source_file){open_regular_file(name), name, &source->options};
    source->kind = find_kind(&source->file);
    return source->kind ? file_unpack(&source->file.descriptor, name, UINT64_MAX)
                        : open_target(source);
}

struct ascope_error *ascope_source_open(const char *name,
                                        const struct ascope_source_options *options,
                                        struct ascope_source **opened)
{
    struct ascope_source *source = malloc(sizeof *source);
    if (!source)
        return error_no_memory();
    *source = (struct ascope_source){.name = strdup(name), .pid = -1, .file.descriptor = -1};
    if (options)
        source->options = *options;
    struct ascope_error *err =
        source->name ? ascope_profiles_load(source->options.profile_paths, &source->profiles)
                     : error_no_memory();
    if (err || (err = open_by_name(source))) {
        ascope_source_destroy(source);
        return err;
    }
    *opened = source;
    return NULL;
}

void ascope_source_destroy(struct ascope_source *source)
{
    if (!source)
        return;
    close_target(source);
    close_pointee(&source->file.descriptor);
    ascope_profiles_destroy(source->profiles);
    free(source->name);
    free(source);
}

static struct ascope_error *capture_target(struct ascope_source *source,
                                           const struct ascope_capture_options *options,
                                           struct ascope_snapshot **snapshot)
{
    struct ascope_error *err = NULL;
    // A process that has been frozen is an image of one instant for good.
    if (ascope_source_is_live(source) &&
        (!source->recapture.target->motion || source->is_replaced) && (err = open_target(source)))
        return err;
    struct ascope_target *target = source->recapture.target;
    target->pause_ns = 0;
    target->search.progress = options->progress;
    target->search.progress_context = options->progress_context;
    if (source->options.stop && target->motion) {
        if ((err = ascope_target_freeze(target)))
            return err;
        // What the copy has put in the target's arena must outlast the capture.
        source->recapture.opened = target->arena;
    }
    source->recapture.options = *options;
    return heap_dump_advise(target, recapture_hand_over(&source->recapture, snapshot));
}

struct ascope_error *ascope_source_capture(struct ascope_source *source,
                                           const struct ascope_capture_options *options,
                                           struct ascope_snapshot **snapshot)
{
    struct ascope_capture_options own = options ? *options : (struct ascope_capture_options){0};
    own.profiles = source->profiles;
    own.keep_program = false;
    source->last_start = clock_now();
    uint64_t used = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    struct ascope_error *err = source->kind ? source->kind->read(&source->file, &own, snapshot)
                                            : capture_target(source, &own, snapshot);
    source->last_cost = clock_read(CLOCK_PROCESS_CPUTIME_ID) - used +
                        (source->kind ? 0 : source->recapture.target->pause_ns);
    if (!err && !(*snapshot)->is_saved) {
        (*snapshot)->has_causes = own.causes;
        (*snapshot)->has_threads = own.causes || own.threads;
        if (ascope_source_is_live(source))
            (*snapshot)->taken_at_ms = (int64_t)(clock_read(CLOCK_REALTIME) / MILLISECOND);
    }
    return err;
}

void ascope_source_follow_exec(struct ascope_source *source)
{
    struct ascope_target *target = source->recapture.target;
    struct ascope_error *gone =
        target && target->motion ? target->motion->check_alive(target) : NULL;
    source->is_replaced = gone;
    ascope_error_destroy(gone);
}

bool ascope_source_is_live(const struct ascope_source *source)
{
    return source->pid >= 0;
}

uint64_t ascope_source_cost_ns(const struct ascope_source *source)
{
    return source->last_cost;
}

uint64_t ascope_source_rest_ns(const struct ascope_source *source, double share)
{
    uint64_t due = source->last_start + (uint64_t)((double)source->last_cost / share);
    return due - MIN(due, clock_now());
}

struct ascope_target *ascope_source_target(const struct ascope_source *source)
{
    return source->recapture.target;
}

const struct ascope_profiles *ascope_source_profiles(const struct ascope_source *source)
{
    return source->profiles;
}
