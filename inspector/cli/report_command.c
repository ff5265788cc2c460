/// `dump` and `tree`.
#include "commands.h"
#include "output_file.h"
#include "progress.h"
#include "report_options.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct ascope_error *open_target(const struct report_request *request,
                                        struct ascope_target **target)
{
    // A core whose name is a number is given as ./123.
    const char *name = request->target;
    if (!*name || name[strspn(name, "0123456789")])
        return ascope_target_open_core(name, request->executable, target);
    unsigned long pid = strtoul(name, NULL, 10);
    return ascope_target_open_process(pid > INT_MAX ? INT_MAX : (int)pid, target);
}

static struct ascope_error *capture(const struct report_request *request,
                                    struct ascope_snapshot **snapshot)
{
    struct ascope_profiles *profiles = NULL;
    struct ascope_target *target = NULL;
    struct progress progress;
    progress_start(&progress, request->stop ? "copying memory" : "opening the target");

    struct ascope_error *err = ascope_profiles_create(&profiles);
    for (size_t i = 0; !err && i < request->profile_count; i++)
        err = ascope_profiles_add_file(profiles, request->profiles[i]);
    if (!err)
        err = open_target(request, &target);
    if (!err && request->stop)
        err = ascope_target_freeze(target);
    struct ascope_capture_options options = {.profiles = profiles,
                                             .locals = request->report.locals,
                                             .locals_task = request->report.filter.task,
                                             .threads = request->report.full,
                                             .progress = progress_update,
                                             .progress_context = &progress};
    if (!err)
        err = ascope_capture(target, &options, snapshot);

    progress_finish(&progress);
    ascope_target_destroy(target);
    ascope_profiles_destroy(profiles);
    return err;
}

static bool wants_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(refusal && *refusal) &&
           !(terminal && !strcmp(terminal, "dumb"));
}

static bool is_same_file(const char *path, const char *other)
{
    struct stat a, b;
    return path && other && !stat(path, &a) && !stat(other, &b) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool would_replace_input(const struct report_request *request)
{
    bool would = is_same_file(request->output, request->target) ||
                 is_same_file(request->output, request->executable);
    for (size_t i = 0; i < request->profile_count; i++)
        would |= is_same_file(request->output, request->profiles[i]);
    if (would)
        print_problem("",
                      &(struct ascope_error){ASCOPE_BAD_INPUT, "-o names a file that is being read",
                                             "give the output a name of its own"});
    return would;
}

static int write_report(struct report_request *request, const struct ascope_format *format,
                        const struct ascope_snapshot *snapshot)
{
    struct output_file output;
    if (!output_file_open(&output, request->output, request->report.locals))
        return EXIT_CANNOT;
    request->report.colour = wants_colour(output.stream);
    struct ascope_error *err = ascope_report(snapshot, format, &request->report, output.stream);
    bool is_written = output_file_close(&output, !err);
    for (size_t i = 0; i < snapshot->warning_count; i++)
        print_problem("warning: ", &snapshot->warnings[i]);
    return err ? fail(err) : is_written ? EXIT_SUCCESS : EXIT_CANNOT;
}

static int run_report(enum ascope_view view, const char *summary, int argc, char **argv)
{
    __attribute__((cleanup(report_request_deinit))) struct report_request request;
    report_request_init(&request, summary, argc, argv);
    request.report.view = view;
    if (would_replace_input(&request))
        return EXIT_CANNOT;

    const struct ascope_format *format;
    struct ascope_snapshot *snapshot = NULL;
    struct ascope_error *err = ascope_format_find(request.format, &format);
    if (err || (err = capture(&request, &snapshot)))
        return fail(err);
    int status = write_report(&request, format, snapshot);
    ascope_snapshot_destroy(snapshot);
    return status;
}

int run_dump(int argc, char **argv)
{
    return run_report(
        ASCOPE_VIEW_DUMP,
        "Print every task's backtrace, identical ones grouped, the largest group first.", argc,
        argv);
}

int run_tree(int argc, char **argv)
{
    return run_report(ASCOPE_VIEW_TREE,
                      "Print who awaits whom, from the roots down, with identical branches merged.",
                      argc, argv);
}
